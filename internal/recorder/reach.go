//go:build linux

package recorder

import (
	"bytes"
	"io"

	"github.com/gplan-dev/gplan/internal/calls"
)

// reach puts an allocation into the record with its contents, and then all that those point at.
func (w *window) reach(a *allocation) *tracked {
	if t := w.reached[a]; t != nil {
		return t
	}
	t, pointers := w.take(a)
	w.follow(pointers)
	return t
}

// follow reaches the targets of stored pointers.
func (w *window) follow(targets []*allocation) {
	for len(targets) > 0 {
		a := targets[0]
		targets = targets[1:]
		if w.reached[a] == nil {
			_, further := w.take(a)
			targets = append(targets, further...)
		}
		w.expose(w.reached[a])
	}
}

// expose notes that kernels have some memory's address, or can find it.
func (w *window) expose(t *tracked) {
	t.launched = true
	if t.hostVisible() && !t.exposed {
		t.exposed, w.exposed = true, append(w.exposed, t)
	}
}

// take records one allocation, and returns those that its contents point at.
func (w *window) take(a *allocation) (*tracked, []*allocation) {
	t := &tracked{allocation: a}
	w.reached[a] = t
	m := &calls.Memory{Address: a.start, Size: a.size, Kind: a.kind, Contents: calls.Bytes{Size: a.size, Zeros: true}}
	found := pointerScanner{memory: w.memory}
	var kept bytes.Buffer
	if !a.zeroed {
		m.Contents = w.store(func(to io.Writer) error {
			if a.hostVisible() || a.variable != nil {
				to = io.MultiWriter(to, &kept)
			}
			return w.memory.writeTo(io.MultiWriter(to, &found), a)
		})
	}
	if a.hostVisible() {
		t.shadow = kept.Bytes()
	}
	if a.variable != nil {
		m.Module, m.Symbol, m.Pristine = w.moduleNumber(a.module), a.variable.Symbol, a.variable.Pristine(kept.Bytes())
	}
	w.add(calls.Event{Memory: m})
	for _, beside := range []address{a.start - 1, a.end()} {
		if other := w.memory.find(beside); other != nil && a.kind == calls.Mapped && other.kind == calls.Mapped {
			found.targets = append(found.targets, other)
		}
	}
	return t, found.targets
}

// pointerScanner finds the allocations that aligned words point into. All but the last piece that it is given must be whole words.
type pointerScanner struct {
	memory  *memory
	targets []*allocation
}

func (s *pointerScanner) Write(piece []byte) (int, error) {
	for _, word := range calls.Addresses(piece) {
		if a := s.memory.find(word); a != nil && (len(s.targets) == 0 || a != s.targets[len(s.targets)-1]) {
			s.targets = append(s.targets, a)
		}
	}
	return len(piece), nil
}

// hostRead records that the host could read a part of host-visible memory.
func (w *window) hostRead(t *tracked, start, end int64) {
	c := linearCopy(0, t.start+address(start), end-start).copy
	c.To.Host, c.Data = true, w.storeBytes(t.shadow[start:end])
	w.add(calls.Event{Copy: c})
	w.copiedBack = true
}

// current reads host-visible memory.
func (w *window) current(t *tracked) []byte {
	contents := make([]byte, t.size)
	w.check(w.gpu.read(contents, t.start))
	return contents
}

// takeHostWrites records, as copies, what the host has written in place since the GPU last touched some memory.
func (w *window) takeHostWrites(t *tracked) {
	now := w.current(t)
	if w.err != nil {
		return
	}
	for _, run := range differences(t.shadow, now) {
		start, end := run[0], run[1]
		if t.changed {
			w.hostRead(t, start, end)
		}
		c := linearCopy(t.start+address(start), 0, end-start).copy
		c.From.Host, c.Data = true, w.storeUpload(now[start:end])
		w.add(calls.Event{Copy: c})
	}
	t.shadow = now
}

// storeUpload keeps bytes that go to the GPU, and reaches what they point at.
func (w *window) storeUpload(data []byte) calls.Bytes {
	found := pointerScanner{memory: w.memory}
	found.Write(data)
	w.follow(found.targets)
	return w.storeBytes(data)
}

// differences lists the runs in which two versions differ, as whole elements of four bytes, or of eight where
// those look like an address. Scattered changes make one run.
func differences(old, now []byte) (runs [][2]int64) {
	const block, mostRuns = 4096, 16
	for base := 0; base < len(now); base += block {
		limit := min(base+block, len(now))
		if bytes.Equal(old[base:limit], now[base:limit]) {
			continue
		}
		for i := base; i < limit; i += 4 {
			start, end := i, min(i+4, limit)
			if bytes.Equal(old[start:end], now[start:end]) {
				continue
			}
			for range calls.Addresses(now[i&^7 : min(i&^7+8, limit)]) {
				start, end = i&^7, i&^7+8
			}
			if last := len(runs) - 1; last >= 0 && (int64(start) <= runs[last][1]+4 || len(runs) > mostRuns) {
				runs[last][1] = int64(end)
			} else {
				runs = append(runs, [2]int64{int64(start), int64(end)})
			}
		}
	}
	if len(runs) > mostRuns {
		return [][2]int64{{runs[0][0] &^ 7, runs[mostRuns][1]}}
	}
	return runs
}

// hostWaited notes the results that the host can now read in place.
func (w *window) hostWaited() error {
	for _, t := range w.unread {
		w.add(calls.Event{Peek: t.start})
	}
	w.unread = nil
	return w.err
}
