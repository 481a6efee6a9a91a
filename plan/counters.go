package plan

import (
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

// counterNumbers is all that a config says of a counter.
type counterNumbers struct{ start, step int64 }

func numbersOf(c graph.Counter) counterNumbers { return counterNumbers{c.Start, c.Step} }

// abandonCounters offers those of nodes that are gone to new nodes, which may be the same ones renamed and edited.
func (p *planner) abandonCounters(gone []graph.Node) {
	for n := range graph.Walk(gone) {
		for _, counter := range blueprint.Counters(n) {
			p.abandoned[numbersOf(counter)] = append(p.abandoned[numbersOf(counter)], counter.Since)
		}
	}
}

// counterSince has a counter go on from one with the same numbers: of the old node, by
// preference in the same place, or where that node is nil, the next that was abandoned.
func (p *planner) counterSince(old *graph.Node, arg int, counter graph.Counter) int64 {
	if p.opts.Reset {
		return 0
	}
	since := p.Prior.Replays
	if old == nil {
		if offered := p.abandoned[numbersOf(counter)]; len(offered) > 0 {
			since, p.abandoned[numbersOf(counter)] = offered[0], offered[1:]
		}
		return since
	}
	for i, was := range blueprint.Counters(old) {
		if numbersOf(was) != numbersOf(counter) {
			continue
		}
		if since = was.Since; i == arg && was.At == counter.At {
			break
		}
	}
	return since
}
