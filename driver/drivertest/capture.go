package drivertest

import (
	"math"

	"github.com/gplan-dev/gplan/driver"
)

func captureCases() []testCase {
	return []testCase{
		{"EmptyCapture", func(r *rig) { r.yields(r.instantiate(r.capture(driver.CaptureGlobal)), 0) }},
		{"CaptureAddOne", captureAddOne},
		{"CaptureEveryKind", captureEveryKind},
		{"CaptureForks", captureForks},
		{"CaptureModes", captureModes},
		{"CaptureMisuse", captureMisuse},
	}
}

func captureAddOne(r *rig) {
	addOne := r.kernel(r.module, "add_one", pack(r.base))
	for _, mode := range []driver.CaptureMode{driver.CaptureGlobal, driver.CaptureThreadLocal, driver.CaptureRelaxed} {
		r.write(r.base, math.Float32bits(1))
		g := r.capture(mode, addOne)
		r.run()
		r.expect(r.base, math.Float32bits(1))
		r.replay(r.instantiate(g), 100)
		r.expect(r.base, math.Float32bits(101))
	}
}

func captureEveryKind(r *rig) {
	host, calls := r.arena(true).Address(), 0
	works := func(first uint32) []driver.Work {
		return []driver.Work{fill(r.base, first, 1), r.digit(2), driver.Memcpy{To: host, From: r.base, Size: 4}, driver.Host{Func: func() { calls++ }}}
	}
	g := r.capture(driver.CaptureThreadLocal, works(1)...)
	nodes, err := g.Nodes()
	r.ok(err)
	if len(nodes) != 4 || calls != 0 {
		r.Fatalf("the capture made %d nodes and %d calls", len(nodes), calls)
	}
	exec := r.instantiate(g)
	collectGarbage()
	r.yields(exec, 12)
	r.ok(exec.Update(r.capture(driver.CaptureThreadLocal, works(3)...)))
	r.yields(exec, 32)
	for i, work := range works(4) {
		r.ok(exec.Set(nodes[i], work))
	}
	r.yields(exec, 42)
	r.expect(host, 42)
	if calls != 3 {
		r.Errorf("3 replays made %d calls", calls)
	}
}

func captureForks(r *rig) {
	side, fork, join := r.newStream(), r.event(false), r.event(false)
	first, left, right := r.digit(1), r.step(r.base+4, 1, 5), r.digit(2)
	branch := func() {
		r.ok(r.stream.BeginCapture(driver.CaptureRelaxed))
		r.enqueue(r.stream, first, driver.Record{Event: fork}, left)
		r.enqueue(side, driver.Wait{Event: fork}, right, driver.Record{Event: join})
	}
	branch()
	r.enqueue(r.stream, driver.Wait{Event: join}, r.digit(3))
	g, err := r.stream.EndCapture()
	r.keep(g, err)
	if edges, err := g.Edges(); err != nil || len(edges) != 4 {
		r.Errorf("a diamond has the edges %v: %v", edges, err)
	}
	r.yields(r.instantiate(g), 123, 5)

	branch()
	_, err = r.stream.EndCapture()
	r.refused("a branch that never joins", err, "")
	r.enqueue(side, r.digit(4))
	r.ok(r.wait(side))
	r.expect(r.base, 1234)
}

// captureModes waits for another stream, which is an unsafe call, during a capture.
func captureModes(r *rig) {
	other := r.newStream()
	for _, c := range []struct {
		mode               driver.CaptureMode
		elsewhere, refused bool
	}{
		{driver.CaptureGlobal, false, true}, {driver.CaptureGlobal, true, true},
		{driver.CaptureThreadLocal, false, true}, {driver.CaptureThreadLocal, true, false},
		{driver.CaptureRelaxed, false, false}, {driver.CaptureRelaxed, true, false},
	} {
		r.ok(r.stream.BeginCapture(c.mode))
		r.write(r.base, 1) // safe in every mode
		result := make(chan error, 1)
		if c.elsewhere {
			go func() { result <- r.wait(other) }()
		} else {
			result <- r.wait(other)
		}
		waitErr := <-result
		g, err := r.stream.EndCapture()
		if err == nil {
			r.keep(g, nil)
		}
		if (waitErr != nil) != c.refused || (err != nil) != c.refused {
			r.Errorf("%+v: the wait gave %v, and the capture %v", c, waitErr, err)
		}
	}
}

func captureMisuse(r *rig) {
	_, err := r.stream.EndCapture()
	r.refused("ending no capture", err, "capture")
	digit := r.digit(1)
	r.ok(r.stream.BeginCapture(driver.CaptureRelaxed))
	r.refused("a second capture", r.stream.BeginCapture(driver.CaptureRelaxed), "")
	r.refused("waiting for a capturing stream", r.wait(r.stream), "captur")
	r.refused("adding to a ruined capture", r.stream.Enqueue(digit), "captur")
	_, err = r.stream.EndCapture()
	r.refused("ending a ruined capture", err, "captur")
	r.run(digit)
	r.expect(r.base, 1)
}
