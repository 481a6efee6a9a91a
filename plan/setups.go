package plan

import (
	"cmp"
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

// diffSetups decides which setups run, and which buffers are refilled so that
// they run from the same start as in a fresh build.
func (p *planner) diffSetups() {
	pairs, taken := p.pairSetups()
	r := p.newReruns()
	unfinished := p.Prior.WithoutCode(func(program graph.Digest) bool { return p.new.Program(program) == nil }).PendingSetups
	for i, setup := range p.new.Setups {
		if pair := pairs[i]; !pair.same || p.opts.Reset || p.replacesSetup(setup) || p.outdatesPointers(setup) ||
			slices.Contains(unfinished, p.old.Setups[pair.old].Address) {
			r.run(i)
		}
	}
	for b := range r.users {
		// No unchanged setup can reach a new buffer, though an opaque one counts as its user.
		if f := &p.fates[b]; f.filled() && !f.owed && f.action != Created || r.reordered(b, pairs) {
			r.dirty = append(r.dirty, b)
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
			p.change(setup.Address, setup.Pos, either(pairs[i].old < 0, Created, Updated), nil)
		}
	}
}

// reruns follows the effect of running one setup on the others.
type reruns struct {
	*planner
	runs []bool
	// writes holds the buffers that each setup writes, in ascending order.
	writes [][]int
	// users holds the setups that touch each buffer, and lastWriter the last that writes it.
	users      map[int][]int
	lastWriter map[int]int
	// dirty are the buffers whose users have yet to hear that they changed.
	dirty []int
}

func (p *planner) newReruns() *reruns {
	r := &reruns{planner: p, runs: make([]bool, len(p.new.Setups)), users: map[int][]int{}, lastWriter: map[int]int{}}
	for i, setup := range p.new.Setups {
		for _, b := range p.Touches(setup.Nodes) {
			r.users[b] = append(r.users[b], i)
		}
		r.writes = append(r.writes, p.Writes(setup.Nodes))
		for _, b := range r.writes[i] {
			r.lastWriter[b] = i
		}
	}
	return r
}

func (r *reruns) writer(setup, buffer int) bool {
	_, found := slices.BinarySearch(r.writes[setup], buffer)
	return found
}

// reordered reports whether a setup that writes a buffer has changed places with another that touches it.
func (r *reruns) reordered(buffer int, pairs []setupPair) bool {
	latest, latestWriter := -1, -1
	for _, i := range r.users[buffer] {
		old, writes := pairs[i].old, r.writer(i, buffer)
		if old >= 0 && old < either(writes, latest, latestWriter) {
			return true
		}
		if latest = max(latest, old); writes {
			latestWriter = max(latestWriter, old)
		}
	}
	return false
}

func (r *reruns) run(i int) {
	if r.runs[i] {
		return
	}
	r.runs[i] = true
	for _, b := range r.Touches(r.new.Setups[i].Nodes) {
		// What it only reads has to start over too, if a later setup has changed that.
		if condition := r.Next.Buffers[b]; r.writer(i, b) || r.lastWriter[b] > i && condition.Prepared && !condition.Written {
			r.startOver(b)
		}
	}
}

func (r *reruns) spread() {
	for ; len(r.dirty) > 0; r.dirty = r.dirty[1:] {
		for _, i := range r.users[r.dirty[0]] {
			r.run(i)
		}
		delete(r.users, r.dirty[0])
	}
}

// undo refills what an old setup changed, unless it has been written since.
func (r *reruns) undo(old graph.Setup) {
	before := blueprint.Blueprint{Buffers: r.old.Buffers, Index: r.oldBuffers}
	for _, b := range before.Writes(old.Nodes) {
		address := r.old.Buffers[b].Address
		if i, ok := r.Index[cmp.Or(r.renamed[address], address)]; ok && r.Next.Buffers[i].Prepared && !r.Next.Buffers[i].Written {
			r.startOver(i)
		}
	}
}

// startOver has a buffer's users run again: from its initial contents, or else over what is written there.
func (r *reruns) startOver(b int) {
	if f, condition := &r.fates[b], r.Next.Buffers[b]; condition.Written {
		f.overwritten = true
	} else if condition.Prepared && !f.filled() {
		f.action = Refilled
	}
	r.dirty = append(r.dirty, b)
}

// outdatesPointers reports whether a setup is given a buffer that it does not touch, and
// so can only be storing the address of, and that buffer gets another address.
func (p *planner) outdatesPointers(setup graph.Setup) bool {
	touched := p.Touches(setup.Nodes)
	for n := range graph.Walk(setup.Nodes) {
		kernel, ok := n.Op.(*graph.Kernel)
		for i := 0; ok && !n.Idle() && i < len(kernel.Args); i++ {
			for _, pointer := range kernel.Args[i].Pointers {
				if b, ok := p.Index[pointer.To.Buffer]; ok && !p.staysPut(b) && !slices.Contains(touched, b) {
					return true
				}
			}
		}
	}
	return false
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
