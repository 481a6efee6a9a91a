//go:build linux

package recorder

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/gplan-dev/gplan/internal/calls"
)

// node is a node of an instantiated graph, with what a launch has it do.
type node struct {
	handle   address
	work     []work
	disabled bool
	// index is the same for the two nodes that an update pairs.
	index int
	// children are the nodes of a child graph.
	children []*node
}

// flatten lists the work of some nodes.
func flatten(nodes []*node) (list []work) {
	for _, n := range nodes {
		if !n.disabled {
			list = append(append(list, n.work...), flatten(n.children)...)
		}
	}
	return list
}

func findNode(nodes []*node, handle address) *node {
	for _, n := range nodes {
		if n.handle == handle {
			return n
		} else if inner := findNode(n.children, handle); inner != nil {
			return inner
		}
	}
	return nil
}

// list calls a function that fills an array of handles, once for their number and once for them.
func (g *gpu) list(call func(handles []address, count *int) error) ([]address, error) {
	var count int
	if err := call(nil, &count); err != nil || count == 0 {
		return nil, err
	}
	handles := make([]address, count)
	return handles, call(handles, &count)
}

// graphReader fills in nodes, from what the driver says of a graph or from a node's new parameters.
type graphReader struct {
	gpu  *gpu
	work *workReader
}

// readGraph lists a graph's nodes, each after those that it depends on. It must be read now, since the program may change or destroy it.
func (r *graphReader) readGraph(graph address) []*node {
	handles, err := r.gpu.list(func(handles []address, count *int) error {
		return r.gpu.call("cuGraphGetNodes", uintptr(graph), uintptr(unsafe.Pointer(unsafe.SliceData(handles))), uintptr(unsafe.Pointer(count)))
	})
	dependencies := map[address][]address{}
	var nodes []*node
	var visit func(handle address)
	visit = func(handle address) {
		if _, visited := dependencies[handle]; visited {
			return
		}
		earlier, listErr := r.gpu.list(func(handles []address, count *int) error {
			var edges []uint64 // each is a CUgraphEdgeData
			if handles != nil {
				edges = make([]uint64, len(handles))
			}
			return r.gpu.call("cuGraphNodeGetDependencies_v2", uintptr(handle), uintptr(unsafe.Pointer(unsafe.SliceData(handles))),
				uintptr(unsafe.Pointer(unsafe.SliceData(edges))), uintptr(unsafe.Pointer(count)))
		})
		dependencies[handle] = earlier
		for _, other := range earlier {
			visit(other)
		}
		n := &node{handle: handle}
		nodes, err = append(nodes, n), cmp.Or(err, listErr, r.readNode(n))
	}
	for _, handle := range handles {
		visit(handle)
	}
	if err != nil {
		return []*node{{work: []work{{refusal: err}}}}
	}
	index := pairingOrder(handles, dependencies)
	for _, n := range nodes {
		n.index = index[n.handle]
	}
	return nodes
}

// pairingOrder numbers a graph's nodes as cuGraphExecUpdate pairs them: back from each exit node in turn,
// along the edges in their order. The order in which the other nodes were made plays no part.
func pairingOrder(handles []address, dependencies map[address][]address) map[address]int {
	followed := map[address]bool{}
	for _, earlier := range dependencies {
		for _, handle := range earlier {
			followed[handle] = true
		}
	}
	index := map[address]int{}
	var visit func(handle address)
	visit = func(handle address) {
		if _, numbered := index[handle]; !numbered {
			index[handle] = len(index)
			for _, other := range dependencies[handle] {
				visit(other)
			}
		}
	}
	for _, handle := range handles {
		if !followed[handle] {
			visit(handle)
		}
	}
	return index
}

func (r *graphReader) readNode(n *node) error {
	driver := &r.gpu.library
	kind, err := ask[uint32](driver, "cuGraphNodeGetType", n.handle)
	if err != nil {
		return err
	}
	switch kind {
	case nodeKernel:
		return r.readKernelNode(n)
	case nodeMemcpy:
		c, err := ask[copy3D](driver, "cuGraphMemcpyNodeGetParams", n.handle)
		n.work = []work{r.work.boxCopy(&c)}
		return err
	case nodeMemset:
		m, err := ask[memsetNode](driver, "cuGraphMemsetNodeGetParams", n.handle)
		n.setFill(&m)
		return err
	case nodeChild:
		child, err := ask[address](driver, "cuGraphChildGraphNodeGetGraph", n.handle)
		n.children = r.readGraph(child)
		return err
	case nodeAlloc:
		a, err := ask[allocNode](driver, "cuGraphMemAllocNodeGetParams", n.handle)
		n.work = []work{{alloc: &allocation{start: a.address, size: a.size, kind: calls.Device}}}
		return err
	case nodeFree:
		freed, err := ask[address](driver, "cuGraphMemFreeNodeGetParams", n.handle)
		n.work = []work{{free: freed}}
		return err
	case nodeHost:
		n.work = []work{{host: true}}
		return nil
	case nodeEmpty, nodeWait, nodeRecord:
		return nil
	default:
		return fmt.Errorf("the graph has a conditional, semaphore or batch node (of type %d), whose work cannot be read back", kind)
	}
}

func (r *graphReader) readKernelNode(n *node) error {
	k, err := ask[kernelNode](&r.gpu.library, "cuGraphKernelNodeGetParams_v2", n.handle)
	if err != nil {
		return err
	}
	r.setLaunch(n, &k)
	for _, id := range []uint32{attributeCooperative, attributeCluster} {
		var value attributeValue
		err = cmp.Or(err, r.gpu.call("cuGraphKernelNodeGetAttribute", uintptr(n.handle), uintptr(id), uintptr(unsafe.Pointer(&value))))
		n.work[0].setAttribute(id, value)
	}
	return err
}

// setLaunch keeps the node's attributes, as CUDA does.
func (r *graphReader) setLaunch(n *node, k *kernelNode) {
	handle := k.function
	if handle == 0 {
		handle = k.kernel
	}
	w := r.work.launch(handle, k.launchShape, k.args, k.extra)
	if len(n.work) > 0 && n.work[0].launch != nil {
		w.launch.Cluster, w.launch.Cooperative = n.work[0].launch.Cluster, n.work[0].launch.Cooperative
	}
	n.work = []work{w}
}

func (n *node) setFill(m *memsetNode) {
	n.work = []work{fill(m.to, m.pitch, uint64(m.value), int64(m.elementSize), m.width, m.height)}
}

// adopt gives nodes the work of those in another graph of the same shape. They keep their handles, and stay disabled.
func adopt(nodes, from []*node) {
	if len(nodes) == 1 && len(from) > 1 {
		return // that node stands for a graph that could not be read, and stays refused
	}
	from = slices.SortedFunc(slices.Values(from), func(a, b *node) int { return a.index - b.index })
	for _, n := range nodes {
		other := from[min(n.index, len(from)-1)] // a graph that could not be read is one node
		n.work = other.work
		if len(other.children) > 0 {
			adopt(n.children, other.children)
		}
	}
}

func (r *graphReader) setKernelNode(n *node, value address) { r.setLaunch(n, at[kernelNode](value)) }
func (r *graphReader) setMemsetNode(n *node, value address) { n.setFill(at[memsetNode](value)) }
func (r *graphReader) setChildNode(n *node, value address)  { adopt(n.children, r.readGraph(value)) }
func (r *graphReader) setEnabled(n *node, value address)    { n.disabled = uint32(value) == 0 }
func (r *graphReader) setMemcpyNode(n *node, value address) {
	n.work = []work{r.work.boxCopy(at[copy3D](value))}
}

// setAnyNode has nothing to note for the other kinds, which keep their meaning or were refused when they were read.
func (r *graphReader) setAnyNode(n *node, value address) {
	p := at[nodeParams](value)
	if union := unsafe.Pointer(&p.union); p.kind == nodeKernel {
		r.setLaunch(n, (*kernelNode)(union))
	} else if p.kind == nodeMemcpy {
		n.work = []work{r.work.boxCopy(&(*memcpyNode)(union).copy)}
	} else if p.kind == nodeMemset {
		n.setFill((*memsetNode)(union))
	} else if p.kind == nodeChild {
		r.setChildNode(n, p.union[0])
	}
}
