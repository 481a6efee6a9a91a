package work

import (
	"cmp"
	"fmt"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// kinds has a row for each kind of node, by the name that its op gives. Generated ops have none, since the planner makes kernels of them.
var kinds = map[string]*Kind{
	"kernel":       &kernelKind,
	"memcpy":       &memcpyKind,
	"memset":       &memsetKind,
	"gemm":         &gemmKind,
	"fft":          &fftKind,
	"spmv":         &spmvKind,
	"allreduce":    &allReduceKind,
	"allgather":    &allGatherKind,
	"broadcast":    &broadcastKind,
	"exchange":     &exchangeKind,
	"host":         &hostKind,
	"barrier":      &barrierKind,
	"event_record": &eventRecordKind,
	"event_wait":   &eventWaitKind,
	"conditional":  &conditionalKind,
	"loop":         &loopKind,
	"switch":       &switchKind,
}

// Kind is what the engine has to know of one kind of node.
type Kind struct {
	// work is what the driver is given for a node. For one with bodies, that is the kernel that sets its condition.
	work func(m *Maker, n *graph.Node, extras Extras) (driver.Work, error)
	// idle, for a kind whose nodes can be idle, is valid work without effect that an update can turn into the real work.
	idle func(m *Maker, n *graph.Node, sinks *Sinks) (driver.Work, error)

	// AddConditional, for a kind with bodies, adds the CUDA node that runs them, and returns a graph for each.
	AddConditional func(g driver.Graph, n *graph.Node, condition driver.Condition, after driver.Dependency) (driver.Node, []driver.Graph, error)
	// Repeats says that its one body runs again for as long as the condition is set, and so ends by deciding that again.
	Repeats bool
	// walk, for a kind with bodies, makes the same decisions on the host.
	walk func(m *Maker, n *graph.Node, runBody func([]graph.Node) error) error

	// Private is the bytes of device memory that a node in a graph needs to itself.
	Private int64
	// captured says that only a stream takes the work, so that it gets into a graph by capture.
	captured bool
	// ReachesOutside says that a node has effects beyond the devices' memory.
	ReachesOutside bool
	// unrolls answers Maker.Unrolls. It is nil for a kind whose nodes never do.
	unrolls func(m *Maker, n *graph.Node) bool
}

// Unrolls reports whether a node may stand many times in one graph, to run several replays in one launch, and gains from that.
// A memset, a copy to or from the host, or a collective with nothing to do makes such a graph slower than a launch for each replay.
func (m *Maker) Unrolls(n *graph.Node) bool {
	unrolls := KindOf(n).unrolls
	return unrolls != nil && unrolls(m, n)
}

func always(*Maker, *graph.Node) bool { return true }

// unknownKind stands for a kind that has no row.
var unknownKind = Kind{
	work: func(_ *Maker, n *graph.Node, _ Extras) (driver.Work, error) {
		return nil, fmt.Errorf("the engine cannot run a %s node", n.Op.Kind())
	},
}

// KindOf finds the kind of a node.
func KindOf(n *graph.Node) *Kind {
	// A build asks several times for each node. Most are kernels, and this test is quicker than the map.
	if _, ok := n.Op.(*graph.Kernel); ok {
		return &kernelKind
	}
	return cmp.Or(kinds[n.Op.Kind()], &unknownKind)
}
