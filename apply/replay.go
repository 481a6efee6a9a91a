package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/record"
)

// Replays describes a run of replays.
type Replays struct {
	// Count is the most to run. Feeds that end sooner stop the run without error.
	Count    int64
	Feeds    []Feed
	Collects []Collect
	// Debug runs the nodes one at a time, with no graph, so that a fault names its node.
	Debug bool
}

// Replay runs the applied graph count times, and returns how many replays finished.
// If ctx ends, it stops at a replay's boundary and returns the cause; see also Abandon.
func (e *Engine) Replay(ctx context.Context, count int64) (int64, error) {
	return e.ReplayWith(ctx, Replays{Count: count})
}

// ReplayWith is Replay with feeds and collectors, or node by node.
func (e *Engine) ReplayWith(ctx context.Context, replays Replays) (done int64, err error) {
	if err := e.ready(); err != nil || replays.Count <= 0 {
		return 0, err
	}
	if e.beginTrace(ctx, "gplan.replay") {
		defer e.endReplayTrace(replays.Debug, &done, &err)
	}
	defer e.noteFault(&err)
	r := &replayer{binding: e.applied, Replays: replays}
	if err := r.prepare(); err != nil {
		return 0, err
	}
	err = e.changing(r.writes, func(b *record.Buffer) { b.Written = true }, func() (bool, error) {
		err := r.replay(ctx)
		// Whatever went wrong, nothing may still run when the buffers are called whole.
		settled := r.settle()
		if settled == nil {
			settled = r.collectSymbols(r.writes)
		}
		if settled == nil && r.unrolled != nil {
			err = errors.Join(err, r.unrolled.destroy())
		}
		return settled == nil && !r.torn, cmp.Or(err, settled)
	})
	return r.finished, err
}

// replayer is one run of replays.
type replayer struct {
	*binding
	Replays
	survey
	// unrolled, once it is needed, runs factor replays in one launch.
	unrolled *instance
	factor   int64
	// before is the state's count of replays at the start.
	before, launched, finished int64
	// torn says that a replay stopped midway, though the device still works.
	torn bool
}

// survey is what a run has to know of the graph. A binding keeps it for the next run.
type survey struct {
	// writes are the buffers that the run may change.
	writes []int
	// counting holds the kernels with counters, and limited the loops that fail at their limits, in the instance of.
	counting []countingKernel
	limited  []limitedLoop
	of       *instance
}

type countingKernel struct {
	handle driver.Node
	op     *graph.Kernel
	work   driver.Kernel
}

type limitedLoop struct {
	node    *graph.Node
	overrun *byte
}

func (r *replayer) prepare() (err error) {
	r.before = r.state().Replays
	if r.Debug {
		r.writes = r.Writes(r.Next.Graph.Nodes)
	} else if r.survey, err = r.surveyInstance(); err != nil {
		return err
	}
	for _, feed := range r.Feeds {
		at, err := r.lasting(feed.Buffer)
		if err != nil {
			return err
		}
		if i, found := slices.BinarySearch(r.writes, at.index); !found && !at.buffer.External {
			r.writes = slices.Insert(slices.Clone(r.writes), i, at.index)
		}
	}
	return nil
}

func (b *binding) surveyInstance() (survey, error) {
	if err := b.ensureInstance(); err != nil || b.surveyed.of == b.instance {
		return b.surveyed, err
	}
	s := survey{writes: b.Writes(b.Next.Graph.Nodes), of: b.instance}
	err := eachBuilt(b.Optimized.Nodes, b.instance.nodes, func(n *graph.Node, built *builtNode) error {
		if failsAtLimit(n) {
			s.limited = append(s.limited, limitedLoop{n, built.overrun.value})
		}
		op, ok := n.Op.(*graph.Kernel)
		if !ok || n.Idle() || !slices.ContainsFunc(op.Args, func(arg graph.Arg) bool { return len(arg.Counters) > 0 }) {
			return nil
		}
		work, err := b.kernelWork(n, op)
		s.counting = append(s.counting, countingKernel{built.handle, op, work})
		return err
	})
	if err == nil {
		b.surveyed = s
	}
	return s, err
}

func (r *replayer) replay(ctx context.Context) error {
	if len(r.Feeds)+len(r.Collects) > 0 {
		return r.stream(ctx)
	}
	if r.Debug || len(r.limited) > 0 || r.Count == 1 {
		for r.launched < r.Count {
			if err := cmp.Or(context.Cause(ctx), r.check()); err != nil {
				return err
			}
			if err := r.launch(); err != nil {
				return err
			}
			if err := r.settle(); err != nil {
				return err
			}
		}
		return r.check()
	}
	r.factor = r.unrollFactor()
	return r.replayInBatches(ctx)
}

// launch queues one replay or, to debug, runs it.
func (r *replayer) launch() error {
	if r.opts.Checked {
		if err := r.poisonTransients(); err != nil {
			return err
		}
	}
	if r.Debug {
		if err := r.settle(); err != nil {
			return err
		}
		// Only Abandon stops a replay midway.
		if err := r.step(r.alive, r.Optimized.Nodes); err != nil {
			r.torn = true
			return err
		}
		r.launched++
		return nil
	}
	for _, kernel := range r.counting {
		setCounters(kernel.work, kernel.op, r.before+r.launched)
		if err := r.instance.exec.Set(kernel.handle, kernel.work); err != nil {
			return err
		}
	}
	if err := r.instance.exec.Launch(r.streams[0]); err != nil {
		return err
	}
	r.launched++
	return nil
}

// settle waits for every queued replay.
func (r *replayer) settle() error {
	if err := r.wait(r.streams[0]); err != nil {
		return err
	}
	r.reached(r.launched)
	return nil
}

// reached notes that so many replays are done. The keeper hears of it at the end of the run.
func (r *replayer) reached(count int64) {
	if count > r.finished {
		next := *r.state()
		r.finished, next.Replays = count, r.before+count
		r.current.Store(&next)
	}
}

// check reports what failed in the finished replays without harming the device.
func (r *replayer) check() error {
	errs := []error{r.takeHostFailure()}
	for _, loop := range r.limited {
		if *loop.overrun != 0 {
			*loop.overrun = 0
			errs = append(errs, overrunError(loop.node))
		}
	}
	return errors.Join(errs...)
}

// poisonTransients makes every float in them a NaN, and has the CPU device report a read of one that nothing wrote.
func (r *replayer) poisonTransients() error {
	for _, pool := range r.Pools {
		address := r.pools[pool].Address()
		err := r.streams[0].Enqueue(driver.Memset{To: address, Value: 0xff, ElementSize: 1, Count: pool.Size})
		if err == nil && !r.state().Target().Native {
			err = cpu.Poison(r.streams[0], address, pool.Size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
