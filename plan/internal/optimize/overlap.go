package optimize

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/plan/internal/optimize/rewrite"
)

const (
	// minOverlapped is the fewest kernels in a row that gain enough to be worth compiling again.
	minOverlapped = 8
	// releaseThreads is the largest launch that lets the next start at once. After
	// a larger one, the waiting blocks would take the places of those with work to do.
	releaseThreads = 1 << 16
)

// overlap makes the edges along each unbranched row of kernels programmatic.
// Which edges those are depends on no grid and on no kernel's being enabled.
func (r *run) overlap() {
	if !slices.ContainsFunc(r.opts.Targets, overlaps) {
		return
	}
	l := r.lists[0]
	nodes, after := l.nodes, successors(l.nodes)
	// before links each kernel to the one before it in its row, and length is the row's so far.
	before, length := make([]int32, len(nodes)), make([]int32, len(nodes))
	codes := make([]*rewrite.Kernel, len(nodes))
	for i := range nodes {
		node := &nodes[i]
		before[i] = -1
		if op, ok := node.Op.(*graph.Kernel); !ok || op.Cooperative || op.Cluster != (graph.Dim3{}) || !overlaps(r.opts.target(node.Device)) {
			continue
		}
		length[i] = 1
		if len(node.Needs) == 1 {
			if from := node.Needs[0].From; length[from] > 0 && after[from] == 1 && nodes[from].Device == node.Device {
				before[i], length[i] = from, length[from]+1
			}
		}
	}
	for i := len(nodes) - 1; i >= 0; i-- {
		if before[i] >= 0 {
			length[before[i]] = length[i]
		}
		if length[i] >= minOverlapped {
			codes[i], _ = r.library.kernel(nodes[i].Op.(*graph.Kernel), r.opts.target(nodes[i].Device))
		}
	}
	// Going backward, the kernel before each is still as it was declared.
	edges, leads := make([]graph.Edge, len(nodes)), make([]bool, len(nodes))
	for i := len(nodes) - 1; i >= 0; i-- {
		var earlier graph.Access
		if from := before[i]; codes[i] != nil && from >= 0 && codes[from] != nil {
			edges[i], leads[from] = graph.Edge{From: from, Programmatic: true}, true
			nodes[i].Needs, earlier = edges[i:i+1:i+1], nodes[from].Op.Access()
		}
		if edges[i].Programmatic || leads[i] {
			r.prepare(&nodes[i], codes[i], earlier)
		}
	}
}

func overlaps(target graph.Target) bool {
	return target.Arch >= rewrite.OverlapArch && (target.PTXVersion == 0 || target.PTXVersion >= rewrite.OverlapVersion)
}

// prepare gives a kernel the code for programmatic edges, after a kernel with the given access.
func (r *run) prepare(node *graph.Node, code *rewrite.Kernel, earlier graph.Access) {
	op := *node.Op.(*graph.Kernel)
	if node.Idle() {
		// The driver would skip a disabled node's wait, and so lose the order.
		one := graph.Dim3{1, 1, 1}
		op = graph.Kernel{Entry: rewrite.WaitEntry, Function: op.Function, Grid: one, Block: one, Priority: op.Priority}
		op.Program = generate(r.library, &r.library.overlaps, overlapped{}, func() string { return rewrite.WaitPTX })
		node.Op, node.Disabled = &op, false
		return
	}
	how := rewrite.Overlap{Release: op.Grid.Count() <= releaseThreads/max(op.Block.Count(), 1)}
	for i, field := range code.Fields {
		for _, pointer := range op.Args[field.Param].Pointers {
			if !code.ReadOnly.Has(i) || !within(field, pointer.At, 8) {
				continue
			}
			// A cache line may hold both a view and what lies beside it.
			if earlier.Opaque || touches(earlier.Writes, pointer.To.Buffer) {
				how.Written |= 1 << i
			} else {
				how.Stable |= 1 << i
			}
		}
	}
	op.Program = generate(r.library, &r.library.overlaps, overlapped{code, how}, func() string { return code.Overlapped(how) })
	node.Op = &op
}
