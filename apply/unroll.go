package apply

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

const (
	// Launching a graph costs as much as running a few small nodes, so a graph
	// of up to smallGraph nodes gains from being repeated to about unrolledNodes.
	smallGraph    = 16
	unrolledNodes = 128
	// unrollFrom is the fewest launches of the unrolled graph that repay building it.
	unrollFrom = 8
)

// unrollFactor is how many replays to put in one launch. It is 1 unless the
// graph is small, the run is long, and nothing has to happen between replays.
func (r *replayer) unrollFactor() int64 {
	nodes := r.Optimized.Nodes
	if len(nodes) == 0 || len(nodes) > smallGraph || r.state().Unoptimized || r.opts.Checked || len(r.counting) > 0 {
		return 1
	}
	for i := range nodes {
		switch nodes[i].Op.(type) {
		case *graph.Kernel, *graph.Memcpy, *graph.Memset, *graph.Barrier:
		default:
			return 1
		}
	}
	if factor := int64(unrolledNodes / len(nodes)); r.Count >= unrollFrom*factor {
		return factor
	}
	return 1
}

// unrolled repeats a list, each time after the whole of the time before.
func unrolled(nodes []graph.Node, times int64) []graph.Node {
	followed := make([]bool, len(nodes))
	for i := range nodes {
		for _, edge := range nodes[i].Needs {
			followed[edge.From] = true
		}
	}
	all := slices.Repeat(nodes, int(times))
	for i := len(nodes); i < len(all); i++ {
		start, needs := int32(i-i%len(nodes)), slices.Clone(all[i].Needs)
		for j := range needs {
			needs[j].From += start
		}
		for j := range nodes {
			if len(all[i].Needs) == 0 && !followed[j] {
				needs = append(needs, graph.Edge{From: start - int32(len(nodes)-j)})
			}
		}
		all[i].Needs = needs
	}
	return all
}
