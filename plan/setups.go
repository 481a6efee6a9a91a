package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gplan-dev/gplan/graph"
)

// diffSetups decides which setups run, and which buffers are refilled so that
// they run from the same start as in a fresh build.
func (p *planner) diffSetups() {
	pairs, taken := p.pairSetups()
	r := p.newReruns(pairs)
	unfinished := map[graph.Address]bool{}
	for _, address := range p.Prior.WithoutCode(func(program graph.Digest) bool { return p.new.Program(program) == nil }).PendingSetups {
		unfinished[address] = true
	}
	for i, setup := range p.new.Setups {
		if pair := pairs[i]; !pair.same || p.opts.Reset || p.replacesSetup(setup) || r.outdatesPointers(i) ||
			unfinished[p.old.Setups[pair.old].Address] {
			r.run(i)
		}
	}
	for b := range p.fates {
		// No unchanged setup can reach a new buffer, though an opaque one counts as its user.
		if f := &p.fates[b]; f.filled() && !f.owed && f.action != Created || r.reordered(b) {
			r.runUsers(b, 0)
		}
	}
	unchanged := make([]bool, len(taken))
	for _, pair := range pairs {
		if pair.same {
			unchanged[pair.old] = true
		}
	}
	for old, setup := range p.old.Setups {
		if !taken[old] {
			p.change(setup.Address, graph.Pos{}, Deleted, nil)
		}
		if !unchanged[old] {
			r.undo(setup)
		}
	}
	r.spread()

	p.Next.PendingSetups = nil
	for i, setup := range p.new.Setups {
		if r.runs[i] {
			p.Next.PendingSetups = append(p.Next.PendingSetups, setup.Address)
			p.change(setup.Address, setup.Pos, either(pairs[i].old < 0, Created, Updated), p.setupFields(pairs[i], setup))
		}
	}
}

// setupFields says how a setup differs from the old one in its place.
func (p *planner) setupFields(pair setupPair, setup graph.Setup) (fields []Field) {
	if pair.old < 0 || pair.same {
		return nil
	}
	old, new := slices.Collect(graph.Walk(p.old.Setups[pair.old].Nodes)), slices.Collect(graph.Walk(setup.Nodes))
	if len(old) != len(new) {
		return []Field{{Name: "nodes", Before: strconv.Itoa(len(old)), After: strconv.Itoa(len(new))}}
	}
	for i, n := range new {
		d := differ{planner: p, describe: true, byKernelCode: true}
		d.node(old[i], n)
		for _, field := range d.fields {
			field.Name = strings.TrimPrefix(string(n.Address), string(setup.Address)+".") + " " + field.Name
			fields = append(fields, field)
		}
	}
	return fields
}

// replacesSetup reports whether a setup, or one of its nodes, is to be replaced.
func (p *planner) replacesSetup(setup graph.Setup) bool {
	return slices.ContainsFunc(p.opts.Replace, func(a graph.Address) bool {
		// The address of a scope's first setup would pass for a block with the others as its instances.
		if a != setup.Address && slices.ContainsFunc(p.new.Setups, func(other graph.Setup) bool { return other.Address == a }) {
			return false
		}
		for n := range graph.Walk(setup.Nodes) {
			if a.Contains(n.Address) {
				return true
			}
		}
		return a.Contains(setup.Address)
	})
}
