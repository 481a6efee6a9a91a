package plan

import (
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// pairing ties the nodes of a new list to those of an old one.
type pairing struct {
	old, new []graph.Node
	// olds has an index into old for each new node, or else -1.
	olds  []int
	taken []bool
	// unpaired counts the new nodes that are left.
	unpaired int
}

// pairNodes pairs by address, then by equal content.
func (p *planner) pairNodes(old, new []graph.Node) *pairing {
	m := &pairing{old: old, new: new, olds: make([]int, len(new)), taken: make([]bool, len(old)), unpaired: len(new)}
	for i := range m.olds {
		m.olds[i] = -1
	}
	// Most edits leave both ends of a list alone, and those need no index.
	for i := 0; i < min(len(old), len(new)) && old[i].Address == new[i].Address; i++ {
		m.tie(i, i)
	}
	for o, n := len(old)-1, len(new)-1; min(o, n) >= 0 && !m.taken[o] && m.olds[n] < 0 && old[o].Address == new[n].Address; o, n = o-1, n-1 {
		m.tie(o, n)
	}
	address := func(n *graph.Node) graph.Address { return n.Address }
	pairBy(m, address, address)
	if len(p.new.Moves) > 0 && m.unpaired > 0 {
		declared := make(map[graph.Address]bool, len(new))
		for i := range new {
			declared[new[i].Address] = true
		}
		moves := newMoves(p.new.Moves)
		pairBy(m, func(n *graph.Node) graph.Address {
			return moves.follow(n.Address, func(a graph.Address) bool { return declared[a] })
		}, address)
	}
	pairBy(m, func(n *graph.Node) string { return contentKey(n, p.renamed) }, func(n *graph.Node) string { return contentKey(n, nil) })
	return m
}

func (m *pairing) tie(old, new int) {
	m.olds[new], m.taken[old] = old, true
	m.unpaired--
}

// pairBy pairs the nodes that are left and have equal keys, in written order.
func pairBy[Key comparable](m *pairing, oldKey, newKey func(*graph.Node) Key) {
	if m.unpaired == 0 || !slices.Contains(m.taken, false) {
		return
	}
	waiting := map[Key][]int{}
	for i, taken := range m.taken {
		if !taken {
			key := oldKey(&m.old[i])
			waiting[key] = append(waiting[key], i)
		}
	}
	for i, old := range m.olds {
		if old >= 0 {
			continue
		}
		if key := newKey(&m.new[i]); len(waiting[key]) > 0 {
			m.tie(waiting[key][0], i)
			waiting[key] = waiting[key][1:]
		}
	}
}

// contentKey is equal for nodes that do the same, and seldom for others. It
// only guides pairing: a pair is still compared in full.
func contentKey(n *graph.Node, renamed map[graph.Address]graph.Address) string {
	if kernel, ok := n.Op.(*graph.Kernel); ok {
		return string(kernel.Program[:]) + workKey(n, renamed)
	}
	return workKey(n, renamed)
}

// workKey is contentKey without a kernel's code.
func workKey(n *graph.Node, renamed map[graph.Address]graph.Address) string {
	key := []byte(n.Op.Kind())
	region := func(r graph.Region) {
		if to, ok := renamed[r.Buffer]; ok {
			r.Buffer = to
		}
		key = fmt.Append(key, r)
	}
	switch op := n.Op.(type) {
	case *graph.Kernel:
		key = fmt.Append(key, op.Entry, op.Grid, op.Block)
		for _, arg := range op.Args {
			key = append(key, arg.Bytes...)
			for _, pointer := range arg.Pointers {
				region(pointer.To)
			}
			for _, counter := range arg.Counters {
				key = fmt.Append(key, counter.Start, counter.Step)
			}
		}
		return string(key)
	case *graph.Memset:
		key = append(key, op.Value...)
	}
	access := n.Op.Access()
	for _, r := range slices.Concat(access.Reads, access.Writes) {
		region(r)
	}
	return string(key)
}
