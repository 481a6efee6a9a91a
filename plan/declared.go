package plan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
	"github.com/gplan-dev/gplan/internal/phrase"
)

// diffDeclaredNodes lists the changes to the nodes as the config has them, and
// carries each counter's starting point over into the new graph.
func (p *planner) diffDeclaredNodes() {
	if nodes, stamped := p.diffDeclared(p.old.Nodes, p.new.Nodes); stamped {
		g := *p.new
		g.Nodes = nodes
		p.new = &g
	}
}

// diffDeclared returns new, or a copy of it if a counter had to be stamped.
func (p *planner) diffDeclared(old, new []graph.Node) (nodes []graph.Node, stamped bool) {
	m := p.pairNodes(old, new)
	for i, taken := range m.taken {
		if !taken {
			p.abandonCounters(old[i : i+1])
		}
	}
	nodes = new
	stamp := func(i int, n graph.Node) {
		if !stamped {
			nodes, stamped = slices.Clone(new), true
		}
		nodes[i] = n
	}
	for i := range new {
		b := &new[i]
		var a *graph.Node
		if m.olds[i] < 0 {
			p.change(b.Address, b.Pos, Created, nil)
		} else {
			a = &old[m.olds[i]]
			p.listNodeChange(a, b)
		}
		if kernel := blueprint.StampCounters(b, func(arg int, c graph.Counter) int64 { return p.counterSince(a, arg, c) }); kernel != nil {
			n := *b
			n.Op = kernel
			stamp(i, n)
		}
		bodies, inner := b.Bodies(), false
		var oldBodies [][]graph.Node
		if a != nil {
			oldBodies = a.Bodies()
		}
		for j := range bodies {
			var oldBody []graph.Node
			if j < len(oldBodies) {
				oldBody = oldBodies[j]
			}
			body, stamped := p.diffDeclared(oldBody, bodies[j])
			bodies[j], inner = body, inner || stamped
		}
		for _, body := range oldBodies[min(len(bodies), len(oldBodies)):] {
			p.listDeleted(body)
		}
		if inner {
			stamp(i, b.WithBodies(bodies))
		}
	}
	for i, taken := range m.taken {
		if !taken {
			p.listDeleted(old[i : i+1])
		}
	}
	return nodes, stamped
}

func (p *planner) listDeleted(nodes []graph.Node) {
	for n := range graph.Walk(nodes) {
		p.change(n.Address, graph.Pos{}, Deleted, nil)
	}
}

// nodePair is all that the differ looks at.
type nodePair struct {
	oldOp, newOp             graph.Op
	oldDevice, newDevice     int
	oldDisabled, newDisabled bool
}

func (p *planner) listNodeChange(a, b *graph.Node) {
	d := differ{planner: p, describe: true}
	compare(&d, cosmetic, "address", a.Address, b.Address)
	moved := len(d.fields)
	// The instances of a block often share their ops, and so the text of a change.
	if pair := (nodePair{a.Op, b.Op, a.Device, b.Device, a.Disabled, b.Disabled}); moved == 0 && pair == p.described {
		d.fields = p.description
	} else if d.node(a, b); moved == 0 {
		p.described, p.description = pair, d.fields
	}
	switch {
	case p.replaces(b.Address):
		p.change(b.Address, b.Pos, Replaced, d.fields)
	case len(d.fields) > moved:
		p.change(b.Address, b.Pos, Updated, d.fields)
	case moved > 0:
		p.change(b.Address, b.Pos, Moved, d.fields)
	}
}

// diffOutputs leaves out what only follows from a change to the output's buffer.
func (p *planner) diffOutputs() {
	old := make(map[string]*graph.Output, len(p.old.Outputs))
	for i := range p.old.Outputs {
		old[p.old.Outputs[i].Name] = &p.old.Outputs[i]
	}
	for _, b := range p.new.Outputs {
		address, a := graph.Address("output."+b.Name), old[b.Name]
		if delete(old, b.Name); a == nil {
			p.change(address, b.Pos, Created, nil)
			continue
		}
		d := differ{planner: p, describe: true}
		before, after := outputText(a, p.oldBuffer), outputText(&b, p.Buffer)
		if !bytes.Equal(a.Value, b.Value) || before != after && !(d.sameStart(a.Region, b.Region) && a.Region.Size == b.Region.Size) {
			d.differs(cosmetic, "value", before, after)
		}
		compare(&d, cosmetic, "file", cmp.Or(a.File, phrase.Absent), cmp.Or(b.File, phrase.Absent))
		if len(d.fields) > 0 {
			p.change(address, b.Pos, Updated, d.fields)
		}
	}
	for _, a := range p.old.Outputs {
		if old[a.Name] != nil {
			p.change(graph.Address("output."+a.Name), graph.Pos{}, Deleted, nil)
		}
	}
}

func outputText(o *graph.Output, find phrase.Lookup) string {
	if o.Value != nil {
		return string(o.Value)
	}
	return phrase.Region(o.Region, find)
}
