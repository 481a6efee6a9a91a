package plan

import (
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

// decide compares the optimized graph with the instantiated one, and picks the strategy.
func (p *planner) decide() {
	if p.Prior.Graph == nil {
		p.Strategy = Create
		return
	}
	p.Pairs = p.pairInstantiated(p.oldOptimized.Graph.Nodes, p.Optimized.Nodes)
	if p.Strategy == Rebuild && p.Prior.Unoptimized != p.opts.Unoptimized {
		p.Reasons = nil
		p.rebuild("graph", graph.Pos{}, "the optimizer is turned "+either(p.opts.Unoptimized, "off", "on"))
	}
	if p.opts.Method == AlwaysRebuild {
		p.rebuild("graph", graph.Pos{}, "a rebuild was asked for")
	}
	for _, address := range p.opts.Replace {
		for n := range graph.Walk(p.new.Nodes) {
			if address.Contains(n.Address) {
				p.rebuild(n.Address, n.Pos, "is to be replaced")
			}
		}
	}
	p.reloadStaleVariables()
	p.warnOfLostVariables()
	if p.Strategy == Rebuild {
		p.Pairs = nil
	}
}

// pairInstantiated raises the strategy to what it takes to turn one list into the other.
func (p *planner) pairInstantiated(old, new []graph.Node) []blueprint.Pair {
	m := p.pairNodes(old, new)
	// Unrelated nodes of one kind can stand in for each other, if the edges then agree.
	related := *m
	if m.unpaired > 0 {
		related.olds, related.taken = slices.Clone(m.olds), slices.Clone(m.taken)
		kind := func(n *graph.Node) string { return n.Op.Kind() }
		pairBy(m, kind, kind)
	}
	if m.unpaired > 0 || len(old) != len(new) || related.unpaired > 0 && !m.sameEdges() {
		p.explainUnpaired(&related)
		m = &related
	} else {
		p.explainEdges(m)
	}

	pairs := make([]blueprint.Pair, len(new))
	for i, o := range m.olds {
		if o < 0 {
			continue
		}
		a, b := &old[o], &new[i]
		d := differ{planner: p, placed: true}
		d.node(a, b)
		pairs[i] = blueprint.Pair{Old: o, Changed: d.effect == inPlace}
		if d.effect == rebuilds {
			p.rebuild(b.Address, b.Pos, fmt.Sprintf("%s changes from %s to %s, which cannot be done in place", d.cause.Name, d.cause.Before, d.cause.After))
			continue
		}
		if d.effect == inPlace && p.Strategy == None {
			p.Strategy = Update
		}
		for j, body := range b.Bodies() {
			pairs[i].Bodies = append(pairs[i].Bodies, p.pairInstantiated(a.Bodies()[j], body))
		}
	}
	return pairs
}

func (m *pairing) sameEdges() bool {
	for i := range m.new {
		if gained, lost := m.edgeChanges(i); len(gained)+len(lost) > 0 {
			return false
		}
	}
	return true
}

// edgeChanges returns the edges into a new node that its old one lacked, and the reverse.
func (m *pairing) edgeChanges(i int) (gained, lost []graph.Edge) {
	was, is := m.old[m.olds[i]].Needs, m.new[i].Needs
	inOld := func(e graph.Edge) graph.Edge {
		e.From = int32(m.olds[e.From])
		return e
	}
	if slices.EqualFunc(was, is, func(a, b graph.Edge) bool { return a == inOld(b) }) {
		return nil, nil
	}
	unmatched := make(map[graph.Edge]bool, len(was))
	for _, e := range was {
		unmatched[e] = true
	}
	for _, e := range is {
		if !unmatched[inOld(e)] {
			gained = append(gained, e)
		}
		delete(unmatched, inOld(e))
	}
	return gained, slices.DeleteFunc(slices.Clone(was), func(e graph.Edge) bool { return !unmatched[e] })
}

func (p *planner) explainEdges(m *pairing) {
	for i := range m.new {
		gained, lost := m.edgeChanges(i)
		switch n := &m.new[i]; {
		case len(gained) > 0 && len(lost) > 0 && m.olds[gained[0].From] == int(lost[0].From):
			p.rebuild(n.Address, n.Pos, fmt.Sprintf("%s its launch with %s", either(gained[0].Programmatic, "now overlaps", "no longer overlaps"), m.new[gained[0].From].Address))
		case len(gained) > 0:
			p.rebuild(n.Address, n.Pos, fmt.Sprintf("now runs directly after %s", m.new[gained[0].From].Address))
		case len(lost) > 0:
			p.rebuild(n.Address, n.Pos, fmt.Sprintf("no longer runs directly after %s", m.old[lost[0].From].Address))
		}
	}
}

// explainUnpaired names the nodes that come and go. The edges that they bring are no further reason.
func (p *planner) explainUnpaired(m *pairing) {
	fused := func(nodes []graph.Node) map[graph.Address]graph.Address {
		into := map[graph.Address]graph.Address{}
		for i := range nodes {
			for _, source := range nodes[i].Sources {
				into[source] = nodes[i].Address
			}
		}
		return into
	}
	wasFused, isFused := fused(m.old), fused(m.new)
	for i, old := range m.olds {
		if old >= 0 {
			continue
		}
		if n := &m.new[i]; wasFused[n.Address] != "" {
			p.rebuild(n.Address, n.Pos, fmt.Sprintf("is no longer fused with %s", wasFused[n.Address]))
		} else {
			p.rebuild(n.Address, n.Pos, "is a new node")
		}
	}
	for i, taken := range m.taken {
		if taken {
			continue
		}
		if address := m.old[i].Address; isFused[address] != "" {
			p.rebuild(address, graph.Pos{}, fmt.Sprintf("is now fused with %s", isFused[address]))
		} else {
			p.rebuild(address, graph.Pos{}, "is removed")
		}
	}
}
