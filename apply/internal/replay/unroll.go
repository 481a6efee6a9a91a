package replay

import (
	"slices"

	"github.com/gplan-dev/gplan/apply/internal/device"
	"github.com/gplan-dev/gplan/apply/internal/instance"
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

// unrolled runs several replays of a small graph in one launch.
type unrolled struct {
	// factor is how many, or 0 for a graph that is not unrolled.
	factor int64
	// launcher is nil until it is needed.
	launcher *instance.Launcher
}

// launch queues as many of so many replays as fill whole launches, and returns their number.
func (u *unrolled) launch(g *Graph, replays int64, scratch *device.Scratch) (int64, error) {
	if u.factor == 0 || replays < u.factor {
		return 0, nil
	}
	if u.launcher == nil {
		launcher, err := instance.NewIn(scratch, g.Maker, repeated(g.Nodes, u.factor))
		if err != nil {
			return 0, err
		}
		u.launcher = launcher
	}
	made, err := u.launcher.Repeat(replays / u.factor)
	return made * u.factor, err
}

// unrollFactor is how many replays of a graph to put in one launch, in a run of so many.
// It is 0 unless the graph is small, the run is long, and every node gains.
func unrollFactor(g *Graph, replays int64) int64 {
	if len(g.Nodes) == 0 || len(g.Nodes) > smallGraph {
		return 0
	}
	factor := int64(unrolledNodes / len(g.Nodes))
	if replays < unrollFrom*factor {
		return 0
	}
	for i := range g.Nodes {
		if !g.Maker.Unrolls(&g.Nodes[i]) {
			return 0
		}
	}
	return factor
}

// repeated repeats a list, each time after the whole of the time before.
func repeated(nodes []graph.Node, times int64) []graph.Node {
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
