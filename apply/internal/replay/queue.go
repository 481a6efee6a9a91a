package replay

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gplan-dev/gplan/apply/internal/device"
	"github.com/gplan-dev/gplan/apply/internal/instance"
	"github.com/gplan-dev/gplan/apply/internal/work"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// queue launches the graphs of one leg, and keeps count of them.
type queue struct {
	leg     *Leg
	scratch *device.Scratch
	result  Result
	// launchers has one for each graph, unless the nodes run one by one.
	launchers map[*Graph]*instance.Launcher
	// batches is nil where each launch has to finish before the next is queued.
	batches *batches
	// reporter is nil if the leg has no flags. With a gate, the leg has one graph, and its launcher is of a guarded copy.
	reporter *reporter
	gate     *work.Gate
	unrolled unrolled
	// lockstep is nil for a leg with no other ranks.
	lockstep *lockstep
	// oneByOne says that the host has something to do before each launch.
	oneByOne bool
}

// prepare decides how to launch.
func (q *queue) prepare() (err error) {
	l := q.leg
	q.reporter, err = newReporter(l.Flags, l.Sequence.Graphs[0].Maker, q.scratch)
	if err != nil || l.Debug {
		q.oneByOne = true
		return err
	}
	q.oneByOne = l.BeforeLaunch != nil
	inTurn := l.Count == 1 && l.Sequence.PerReplay == 1
	for _, g := range l.Sequence.Graphs {
		launcher, err := g.Launcher()
		if err != nil {
			return err
		}
		q.launchers[g] = launcher
		q.oneByOne = q.oneByOne || launcher.HasCounters()
		// Nothing may run after a loop has failed at its limit.
		inTurn = inTurn || launcher.MayOverrun()
	}
	if inTurn {
		return nil
	}
	// The host looks at the flags after each frame in any case. A rank has to launch the same graphs as the others.
	repeatable := !q.oneByOne && l.Job == nil && len(l.Sequence.Graphs) == 1 && (l.Frames == nil || l.Frames.Every > 1)
	if repeatable && q.reporter != nil && l.Sequence.PerReplay == 1 {
		if err := q.guard(l.Sequence.Graphs[0]); err != nil {
			return err
		}
	} else if repeatable && q.reporter == nil && l.Unroll {
		q.unrolled.factor = unrollFactor(l.Sequence.Graphs[0], l.Sequence.launchesIn(l.Count))
	}
	q.batches, err = newBatches(q)
	return err
}

// guard puts a copy of a graph behind a gate, if a conditional's body can hold it.
func (q *queue) guard(g *Graph) error {
	if slices.ContainsFunc(g.Nodes, func(n graph.Node) bool { return work.KindOf(&n).ReachesOutside || n.Device != 0 }) {
		return nil
	}
	gate, err := work.NewGate(q.leg.Group, q.scratch, q.leg.Flags)
	if err != nil {
		return err
	}
	guarded, err := instance.NewGuarded(g.Maker, g.Nodes, gate)
	if _, fault := errors.AsType[*driver.Fault](err); fault {
		return err
	} else if err != nil {
		return nil // the graph itself has an instance, so it is the body that the driver refuses
	}
	q.scratch.Own(guarded)
	q.gate = gate
	q.launchers[g], err = guarded.Launcher()
	return err
}

// launchUpTo launches until there have been so many launches, which are those of whole replays.
// If there is a reason to stop sooner, it finishes the replay first, and returns that reason.
func (q *queue) launchUpTo(ctx context.Context, end int64, between <-chan func()) (reason error) {
	if q.lockstep != nil {
		return q.lockstep.launchUpTo(ctx, end)
	}
	for q.result.Launched < end {
		if reason == nil {
			reason = q.reasonToStop(ctx, between)
			if reason != nil {
				end = tensor.RoundUp(q.result.Launched, q.leg.Sequence.PerReplay)
				continue
			}
		}
		if err := q.launchSome(end - q.result.Launched); err != nil {
			return err
		}
	}
	return reason
}

// launchSome launches at most so many times, and waits where the next launch depends on the outcome.
func (q *queue) launchSome(most int64) error {
	if q.batches == nil {
		return q.launchAndWait()
	}
	if q.reporter == nil || q.gate != nil {
		return q.batches.launchSome(most)
	}
	perReplay := q.leg.Sequence.PerReplay
	if err := q.batches.launchSome(perReplay - q.result.Launched%perReplay); err != nil || q.result.Launched%perReplay != 0 {
		return err
	}
	return q.waitForAll()
}

func (q *queue) launchAndWait() error {
	if err := q.launch(1); err != nil {
		return err
	}
	if err := q.waitForAll(); err != nil {
		return err
	}
	if err := q.takeOverruns(); err != nil {
		return errors.Join(q.takeFailures(), err)
	}
	return nil
}

func (q *queue) reasonToStop(ctx context.Context, between <-chan func()) error {
	if q.result.Flagged != [2]bool{} {
		return errEnded
	}
	if err := cmp.Or(context.Cause(ctx), q.takeFailures()); err != nil {
		return err
	}
	// A leg makes some headway before it gives way, however many are waiting.
	if between != nil && q.result.Launched > 0 {
		select {
		case q.result.Pause = <-between:
			return errEnded
		default:
		}
	}
	return nil
}

// launch queues the next so many launches of the sequence or, to debug, runs them.
func (q *queue) launch(count int64) error {
	for end := q.result.Launched + count; q.result.Launched < end; {
		g, inRow := q.leg.Sequence.next(q.result.Launched)
		var err error
		if q.oneByOne {
			err = q.launchOne(g)
		} else {
			err = q.launchRow(g, min(inRow, end-q.result.Launched))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *queue) launchOne(g *Graph) (err error) {
	if err := q.leg.checkCounters(q.result.Launched); err != nil {
		return err
	}
	replays := g.Before + q.leg.Sequence.Share(g, q.result.Launched)
	if q.leg.BeforeLaunch != nil {
		if err := q.leg.BeforeLaunch(); err != nil {
			return err
		}
	}
	if q.leg.Debug {
		err = q.step(g)
	} else {
		err = q.launchers[g].Launch(replays)
	}
	if err == nil {
		q.result.Launched++
	}
	return err
}

func (q *queue) step(g *Graph) error {
	if err := q.leg.Group.Wait(q.leg.Group.Main()); err != nil {
		return err
	}
	err := g.Step()
	q.result.StoppedMidway = err != nil
	return err
}

// launchRow queues one graph so many times. A batch only grows long enough to unroll if its replays are short.
func (q *queue) launchRow(g *Graph, times int64) error {
	if q.gate != nil {
		if err := q.gate.Allow(uint32(times)); err != nil {
			return err
		}
		made, err := q.launchers[g].Repeat(1)
		q.result.Launched += made * times
		return err
	}
	made, err := q.unrolled.launch(g, times, q.scratch)
	q.result.Launched += made
	if err != nil {
		return err
	}
	made, err = q.launchers[g].Repeat(times - made)
	q.result.Launched += made
	return err
}

// waitForAll waits for every queued launch, and looks at the flags if that ends a replay.
func (q *queue) waitForAll() (err error) {
	if q.reporter != nil && q.result.Launched > q.result.Finished && q.result.Launched%q.leg.Sequence.PerReplay == 0 {
		q.result.Flagged, err = q.reporter.await()
	} else {
		err = q.leg.Group.Wait(q.leg.Group.Main())
	}
	if err != nil {
		q.result.Flagged = [2]bool{}
		return err
	}
	if q.gate != nil {
		passed, err := q.gate.Passed()
		if err != nil {
			return err
		}
		q.result.Launched = passed
	}
	q.noteFinished(q.result.Launched)
	return nil
}

// drain is waitForAll for the end of the leg, when the last report has to be over too.
func (q *queue) drain() error {
	if err := q.waitForAll(); err != nil || q.reporter == nil {
		return err
	}
	return q.leg.Group.Wait(q.leg.Group.Main())
}

// noteDone notes that the device is past so many launches. It returns errEnded if the gate has shut before that.
func (q *queue) noteDone(launches int64) error {
	if q.gate != nil {
		if passed, err := q.gate.Passed(); err != nil || passed < launches {
			return cmp.Or(err, errEnded)
		}
	}
	q.noteFinished(launches)
	return nil
}

func (q *queue) noteFinished(launches int64) {
	if launches > q.result.Finished {
		q.result.Finished = launches
		q.leg.Reached(launches)
	}
}

// takeFailures reports what failed in the finished replays without harming the device.
func (q *queue) takeFailures() error {
	return errors.Join(q.leg.Sequence.Graphs[0].Maker.Outside.TakeFailure(), q.takeOverruns())
}

func (q *queue) takeOverruns() (err error) {
	for _, g := range q.leg.Sequence.Graphs {
		if launcher := q.launchers[g]; launcher != nil && launcher.MayOverrun() {
			err = errors.Join(err, launcher.TakeOverruns())
		}
	}
	return err
}
