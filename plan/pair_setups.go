package plan

import (
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/ptx"
)

// setupPair is the old setup that a new one follows from.
type setupPair struct {
	// old indexes the old graph's setups, and is negative for a new one.
	old  int
	same bool
}

// pairSetups pairs by equal steps before it goes by address alone: setups have no
// labels, so adding or removing one changes the addresses of those after it.
func (p *planner) pairSetups() (pairs []setupPair, taken []bool) {
	olds, news := p.old.Setups, p.new.Setups
	pairs, taken = slices.Repeat([]setupPair{{old: -1}}, len(news)), make([]bool, len(olds))
	tie := func(old, new int, same bool) { pairs[new], taken[old] = setupPair{old, same}, true }
	p.parsed = map[*graph.Program]*ptx.Module{}

	declared := make(map[graph.Address]int, len(news))
	for i := range news {
		declared[news[i].Address] = i
	}
	isDeclared := func(address graph.Address) bool { _, ok := declared[address]; return ok }
	// namesakes holds the new setup at each old one's address, if there is one.
	moves, namesakes := newMoves(p.new.Moves), map[int]int{}
	waiting := map[string][]int{}
	for old := range olds {
		address := olds[old].Address
		if !isDeclared(address) {
			address = moves.follow(address, isDeclared)
		}
		i, ok := declared[address]
		if ok && pairs[i].old < 0 && p.sameSteps(olds[old].Nodes, news[i].Nodes) {
			tie(old, i, true)
			continue
		} else if ok {
			namesakes[old] = i
		}
		key := stepsKey(olds[old].Nodes, p.renamed)
		waiting[key] = append(waiting[key], old)
	}
	for i := range news {
		if pairs[i].old >= 0 || len(waiting) == 0 {
			continue
		}
		if key := stepsKey(news[i].Nodes, nil); len(waiting[key]) > 0 && p.sameSteps(olds[waiting[key][0]].Nodes, news[i].Nodes) {
			tie(waiting[key][0], i, true)
			waiting[key] = waiting[key][1:]
		}
	}
	for old := range olds {
		if i, ok := namesakes[old]; ok && !taken[old] && pairs[i].old < 0 {
			tie(old, i, false)
		}
	}
	return pairs, taken
}

func stepsKey(nodes []graph.Node, renamed map[graph.Address]graph.Address) string {
	var key strings.Builder
	for n := range graph.Walk(nodes) {
		key.WriteString(workKey(n, renamed))
	}
	return key.String()
}

// sameSteps reports whether two lists do the same, in the same order where that matters.
func (p *planner) sameSteps(old, new []graph.Node) bool {
	if len(old) != len(new) || slices.EqualFunc(old, new, p.sameStep) {
		return len(old) == len(new)
	}
	m := p.pairNodes(old, new)
	if m.unpaired > 0 || slices.IsSorted(m.olds) {
		return false
	}
	for i, o := range m.olds {
		if !p.sameStep(old[o], new[i]) {
			return false
		}
	}
	m.old, m.new = withEdges(old), withEdges(new)
	return m.old != nil && m.new != nil && m.sameEdges()
}

// sameStep takes an edit elsewhere in a kernel's source as no change, as it would
// not for a replayed one, since running a setup again could discard data.
func (p *planner) sameStep(a, b graph.Node) bool {
	d := differ{planner: p, byKernelCode: true}
	d.node(&a, &b)
	return d.effect == cosmetic && slices.EqualFunc(a.Bodies(), b.Bodies(), p.sameSteps)
}

// withEdges returns nil for a list with too many, which the optimizer then reports.
func withEdges(nodes []graph.Node) []graph.Node {
	needs, err := graph.Edges(nodes)
	if err != nil {
		return nil
	}
	nodes = slices.Clone(nodes)
	for i := range nodes {
		nodes[i].Needs = needs[i]
	}
	return nodes
}

// sameKernelCode reports whether one entry is the same in two programs.
func (p *planner) sameKernelCode(a, b *graph.Kernel) bool {
	entry := func(program *graph.Program) *ptx.Function {
		if p.parsed[program] == nil {
			module, err := ptx.Parse(program.PTX)
			if err != nil {
				return nil
			}
			p.parsed[program] = module
		}
		return p.parsed[program].Function(a.Entry)
	}
	before, after := entry(p.old.Program(a.Program)), entry(p.new.Program(b.Program))
	return before != nil && ptx.Equivalent(before, after)
}
