package plan

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

// diffSetups decides which setups run, and which buffers are refilled so that
// they run from the same start as in a fresh build.
func (p *planner) diffSetups() {
	pairs, taken := p.pairSetups()
	r := p.newReruns()
	for i, setup := range p.new.Setups {
		if pair := pairs[i]; !pair.same || p.opts.Reset || p.replacesSetup(setup) || p.outdatesPointers(setup) ||
			slices.Contains(p.Prior.PendingSetups, p.old.Setups[pair.old].Address) {
			r.run(i)
		}
	}
	for b := range r.users {
		if p.fates[b].filled() && !p.fates[b].owed || r.reordered(b, pairs) {
			r.dirty = append(r.dirty, b)
		}
	}
	r.spread()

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
			p.keepWorkOf(setup)
		}
	}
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
		f, condition := &r.fates[b], r.Next.Buffers[b]
		// What it only reads has to start over too, if a later setup has changed that.
		if !r.writer(i, b) && (r.lastWriter[b] <= i || condition.Written || !condition.Prepared) {
			continue
		}
		if condition.Written {
			f.overwritten = true
		} else if condition.Prepared && !f.filled() {
			f.action = Refilled
		}
		r.dirty = append(r.dirty, b)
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

// keepWorkOf counts as written what an old setup made and the plan leaves, since the config can no longer reproduce it.
func (p *planner) keepWorkOf(old graph.Setup) {
	before := blueprint.Blueprint{Buffers: p.old.Buffers, Index: p.oldBuffers}
	for _, b := range before.Writes(old.Nodes) {
		address := p.old.Buffers[b].Address
		if to, ok := p.renamed[address]; ok {
			address = to
		}
		if i, ok := p.Index[address]; ok && p.Next.Buffers[i].Prepared && !p.fates[i].filled() {
			p.Next.Buffers[i].Written = true
		}
	}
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
	for n := range graph.Walk(setup.Nodes) {
		if p.replaces(n.Address) {
			return true
		}
	}
	return p.replaces(setup.Address)
}
