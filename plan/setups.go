package plan

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/ptx"
)

// diffSetups decides which setups run, and which buffers are refilled so that
// they run from the same start as in a fresh build.
func (p *planner) diffSetups() {
	p.Next.PendingSetups, p.parsed = nil, map[*graph.Program]*ptx.Module{}
	setups := p.new.Setups
	moves, olds := newMoves(p.new.Moves), map[graph.Address]*graph.Setup{}
	declared := map[graph.Address]bool{}
	for _, setup := range setups {
		declared[setup.Address] = true
	}
	for i := range p.old.Setups {
		old := &p.old.Setups[i]
		address := old.Address
		if !declared[address] {
			address = moves.follow(address, func(a graph.Address) bool { return declared[a] })
		}
		if olds[address] = old; !declared[address] {
			p.change(old.Address, graph.Pos{}, Deleted, nil)
		}
	}

	runs := make([]bool, len(setups))
	// users holds the setups that touch each buffer, and dirty the buffers whose users have yet to hear that they changed.
	users := map[int][]int{}
	var dirty []int
	run := func(i int) {
		if runs[i] {
			return
		}
		runs[i] = true
		for _, b := range p.Writes(setups[i].Nodes) {
			if f, condition := &p.fates[b], p.Next.Buffers[b]; condition.Written {
				f.overwritten = true
			} else if condition.Prepared && !f.filled() {
				f.action = Refilled
			}
			dirty = append(dirty, b)
		}
	}
	for i, setup := range setups {
		for _, b := range p.Touches(setup.Nodes) {
			users[b] = append(users[b], i)
			if p.fates[b].filled() && !p.fates[b].owed {
				dirty = append(dirty, b)
			}
		}
		old := olds[setup.Address]
		if old == nil || p.opts.Reset || p.reruns(setup) || slices.Contains(p.Prior.PendingSetups, old.Address) || !p.sameSteps(old.Nodes, setup.Nodes) {
			run(i)
		}
	}
	for ; len(dirty) > 0; dirty = dirty[1:] {
		for _, i := range users[dirty[0]] {
			run(i)
		}
		delete(users, dirty[0])
	}

	for i, setup := range setups {
		if !runs[i] {
			continue
		}
		action := Updated
		if olds[setup.Address] == nil {
			action = Created
		}
		p.Next.PendingSetups = append(p.Next.PendingSetups, setup.Address)
		p.change(setup.Address, setup.Pos, action, nil)
	}
}

// reruns reports whether a setup, or one of its nodes, is to be replaced.
func (p *planner) reruns(setup graph.Setup) bool {
	for n := range graph.Walk(setup.Nodes) {
		if p.replaces(n.Address) {
			return true
		}
	}
	return p.replaces(setup.Address)
}

// sameSteps reports whether two lists do the same in the same order. Unlike a
// replayed kernel, one of a setup is unchanged by an edit elsewhere in its
// source, since running it again could discard data.
func (p *planner) sameSteps(old, new []graph.Node) bool {
	return slices.EqualFunc(old, new, func(a, b graph.Node) bool {
		d := differ{planner: p, byKernelCode: true}
		d.node(&a, &b)
		return d.effect == cosmetic && slices.EqualFunc(a.Bodies(), b.Bodies(), p.sameSteps)
	})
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
