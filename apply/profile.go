package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gplan-dev/gplan/graph"
)

// Profile is the times of one replay. Each is a median.
type Profile struct {
	// Graph is the host's time from launching the graph until it has finished,
	// and Plain the same for launching its nodes one by one.
	Graph, Plain time.Duration
	// Runs has an entry for each run of a kernel, copy, fill or gemm, in order.
	Runs []NodeRun
}

// NodeRun is one run of a node of the applied plan's optimized graph.
type NodeRun struct {
	Node graph.Address
	// Time is the device's, between two events, which add about 2 µs on a GPU.
	Time time.Duration
}

// Profile measures what the next replay would do, and leaves the buffers and the
// state as they were. It calls no host function and uses no external event.
// The plain launches are spread over so many streams, by the nodes' hints.
func (e *Engine) Profile(ctx context.Context, streams int) (profile Profile, err error) {
	if err := e.ready(); err != nil {
		return profile, err
	}
	defer e.noteFault(&err)
	err = e.applied.rehearse(func(r *rehearsal) (err error) {
		if profile.Runs, err = r.timeNodes(ctx); err != nil {
			return err
		}
		if profile.Plain, err = r.timePlain(ctx, max(streams, 1)); err != nil {
			return err
		}
		profile.Graph, err = r.timeGraph(ctx)
		return err
	})
	return profile, err
}

// sample does a measurement several times, each from the same data, and returns the results that count.
func sample[T any](ctx context.Context, r *rehearsal, measure func() (T, error)) ([]T, error) {
	const (
		mostRounds = 25
		budget     = 500 * time.Millisecond
	)
	var results []T
	for start := time.Now(); len(results) <= mostRounds; {
		if err := cmp.Or(context.Cause(ctx), r.rewind()); err != nil {
			return nil, err
		}
		result, err := measure()
		if err != nil {
			return nil, err
		}
		// The first round only warms up: it builds graphs and loads code.
		if results = append(results, result); len(results) == 1 {
			start = time.Now()
		} else if time.Since(start) > budget {
			break
		}
	}
	return results[1:], nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[(len(times)-1)/2]
}

// timeWhole is the median time of run, by the host's clock.
func (r *rehearsal) timeWhole(ctx context.Context, run func() error) (time.Duration, error) {
	times, err := sample(ctx, r, func() (time.Duration, error) {
		start := time.Now()
		err := run()
		return time.Since(start), err
	})
	if err != nil {
		return 0, err
	}
	return median(times), nil
}

func (r *rehearsal) timeGraph(ctx context.Context) (time.Duration, error) {
	inst, err := r.instantiate(r.Optimized.Nodes)
	if err != nil {
		return 0, err
	}
	r.cleanups = append(r.cleanups, inst.destroy)
	return r.timeWhole(ctx, func() error { return errors.Join(inst.exec.Launch(r.streams[0]), r.wait(r.streams[0])) })
}

// stretch is neighbours in a list that have no bodies, made ready to run again and again.
type stretch struct {
	nodes int
	run   func() error
}

// walker returns a function that runs one replay in stretches, deciding conditionals and
// loops on the host. Prepare makes the stretch that starts at a node, the first time that it is reached.
func (r *rehearsal) walker(ctx context.Context, prepare func(list []graph.Node, first int) (stretch, error)) func() error {
	prepared := map[*graph.Node]stretch{}
	s := &stepper{binding: r.binding, stretch: func(list []graph.Node, first int) (_ int, err error) {
		next, ok := prepared[&list[first]]
		if !ok {
			if next, err = prepare(list, first); err != nil {
				return 0, err
			}
			prepared[&list[first]] = next
		}
		return next.nodes, next.run()
	}}
	return func() error { return s.list(ctx, r.Optimized.Nodes) }
}

// straight is the nodes from first up to the next one with bodies, or the next that ends accepts.
func straight(list []graph.Node, first int, ends func(taken int, n *graph.Node) bool) []graph.Node {
	end := first + 1
	for end < len(list) && list[end].Bodies() == nil && !ends(end-first, &list[end]) {
		end++
	}
	return list[first:end]
}
