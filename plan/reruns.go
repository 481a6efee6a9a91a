package plan

import (
	"cmp"
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

// reruns follows the effect of running one setup on the others.
type reruns struct {
	*planner
	pairs []setupPair
	runs  []bool
	// touches and writes hold the buffers of each setup, in ascending order.
	touches, writes [][]int
	// users holds the setups that touch each buffer, less those that runUsers has taken off the end.
	users map[int][]int
	// lastWriter is the last unchanged setup that writes each buffer.
	lastWriter map[int]int
	// starting are the setups that are to run, and whose effects have yet to be followed.
	starting []int
}

func (p *planner) newReruns(pairs []setupPair) *reruns {
	r := &reruns{planner: p, pairs: pairs, runs: make([]bool, len(p.new.Setups)), users: map[int][]int{}, lastWriter: map[int]int{}}
	for i, setup := range p.new.Setups {
		r.touches, r.writes = append(r.touches, p.Touches(setup.Nodes)), append(r.writes, p.Writes(setup.Nodes))
		for _, b := range r.touches[i] {
			r.users[b] = append(r.users[b], i)
		}
		for _, b := range r.writes[i] {
			if pairs[i].same {
				r.lastWriter[b] = i
			}
		}
	}
	return r
}

func (r *reruns) writer(setup, buffer int) bool {
	_, found := slices.BinarySearch(r.writes[setup], buffer)
	return found
}

// reordered reports whether a setup that writes a buffer has changed places with another that touches it.
// It is asked before runUsers is, for that buffer.
func (r *reruns) reordered(buffer int) bool {
	latest, latestWriter := -1, -1
	for _, i := range r.users[buffer] {
		old, writes := r.pairs[i].old, r.writer(i, buffer)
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
	if !r.runs[i] {
		r.runs[i], r.starting = true, append(r.starting, i)
	}
}

// runUsers runs the setups that touch a buffer, from one on.
func (r *reruns) runUsers(b, first int) {
	for users := r.users[b]; len(users) > 0 && users[len(users)-1] >= first; r.users[b] = users {
		r.run(users[len(users)-1])
		users = users[:len(users)-1]
	}
}

// spread finds all that follows from running some setups.
func (r *reruns) spread() {
	for ; len(r.starting) > 0; r.starting = r.starting[1:] {
		i := r.starting[0]
		for _, b := range r.touches[i] {
			// A buffer starts over unless it is as a fresh build would have it at this setup's turn.
			last, changed := r.lastWriter[b]
			if condition := r.Next.Buffers[b]; changed && last >= i && condition.Prepared && !condition.Written {
				r.startOver(b)
			} else if r.writer(i, b) {
				r.fates[b].overwritten = condition.Written
				r.runUsers(b, i)
			}
		}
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

// startOver refills a buffer that only setups have changed, and runs its users again.
func (r *reruns) startOver(b int) {
	if f := &r.fates[b]; !f.filled() {
		f.action = Refilled
	}
	r.runUsers(b, 0)
}

// outdatesPointers reports whether a setup may have stored the address of a buffer that gets
// another: it is given the buffer, and either does not touch it or writes a table of u64.
func (r *reruns) outdatesPointers(setup int) bool {
	writesTable := slices.ContainsFunc(r.writes[setup], func(b int) bool { return r.new.Buffers[b].Type == graph.U64 })
	for n := range graph.Walk(r.new.Setups[setup].Nodes) {
		kernel, ok := n.Op.(*graph.Kernel)
		for i := 0; ok && !n.Idle() && i < len(kernel.Args); i++ {
			for _, pointer := range kernel.Args[i].Pointers {
				if b, ok := r.Index[pointer.To.Buffer]; ok && !r.staysPut(b) && (writesTable || !slices.Contains(r.touches[setup], b)) {
					return true
				}
			}
		}
	}
	return false
}
