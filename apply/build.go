package apply

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// builder hands nodes to the driver: to a graph, or to the instance's setters.
type builder struct {
	*binding
	inst *instance
	// first says that the graph is the one to instantiate, whose handles name the nodes from then on.
	first bool
}

// list adds nodes to a graph in slot order, and returns the ones that no other follows.
//
// A conditional or a loop is given the device to itself, as if barriers stood on
// both sides: with other branches beside one, CUDA now and then fails the launch.
func (b builder) list(g driver.Graph, nodes []graph.Node, built []*builtNode) ([]driver.Dependency, error) {
	order := make([]int32, len(nodes))
	for i, node := range built {
		order[node.slot] = int32(i)
	}
	// These two are by slot. Gate is the latest slot with bodies, which all the later ones follow.
	ends, followed, gate := make([]driver.Node, len(nodes)), make([]bool, len(nodes)), -1
	loose := func(until int) (slots []graph.Edge) {
		for slot := max(gate, 0); slot < until; slot++ {
			if !followed[slot] {
				slots = append(slots, graph.Edge{From: int32(slot)})
			}
		}
		return slots
	}
	var after []driver.Dependency
	follow := func(slots []graph.Edge) []driver.Dependency {
		after = after[:0]
		for _, edge := range slots {
			after, followed[edge.From] = append(after, driver.Dependency{Node: ends[edge.From], Programmatic: edge.Programmatic}), true
		}
		return after
	}
	var needs []graph.Edge
	for slot, i := range order {
		needs = needs[:0]
		for _, edge := range nodes[i].Needs {
			if edge.From = int32(built[edge.From].slot); int(edge.From) > gate {
				needs = append(needs, edge)
			}
		}
		slices.SortFunc(needs, func(a, b graph.Edge) int { return cmp.Compare(a.From, b.From) })
		if built[i].bodies != nil {
			needs = loose(slot)
			gate = slot
		} else if len(needs) == 0 && gate >= 0 {
			needs = append(needs, graph.Edge{From: int32(gate)})
		}
		var err error
		if ends[slot], err = b.add(g, &nodes[i], built[i], follow(needs)); err != nil {
			return nil, err
		}
	}
	return follow(loose(len(nodes))), nil
}

// add adds a node, and returns what its successors wait for.
func (b builder) add(g driver.Graph, n *graph.Node, built *builtNode, after []driver.Dependency) (end driver.Node, err error) {
	if !b.first {
		built = new(*built)
	}
	bodies := n.Bodies()
	if bodies != nil {
		if built.condition, err = g.NewCondition(); err != nil {
			return 0, nodeError(n, err)
		}
	}
	err = b.withWork(n, built, func(work driver.Work) (err error) {
		built.handle, err = g.Add(work, after...)
		return err
	})
	if err != nil || bodies == nil {
		return built.handle, nodeError(n, err)
	}

	kind := driver.If
	if _, ok := n.Op.(*graph.Loop); ok {
		kind = driver.While
	} else if len(bodies) == 2 {
		kind = driver.IfElse
	}
	end, graphs, err := g.AddConditional(kind, built.condition, driver.Dependency{Node: built.handle})
	if err != nil {
		return 0, nodeError(n, err)
	}
	var last []driver.Dependency
	for i, body := range bodies {
		if last, err = b.list(graphs[i], body, built.bodies[i]); err != nil {
			return 0, err
		}
	}
	if kind == driver.While {
		var again driver.Work
		if again, err = b.decideWork(n, built, false); err == nil {
			built.again, err = graphs[0].Add(again, last...)
		}
	}
	return end, nodeError(n, err)
}

// set changes one node of the instance.
func (b builder) set(n *graph.Node, built *builtNode) error {
	err := b.withWork(n, built, func(work driver.Work) error { return b.inst.exec.Set(built.handle, work) })
	if _, ok := n.Op.(*graph.Loop); ok && err == nil {
		var again driver.Work
		if again, err = b.decideWork(n, built, false); err == nil {
			err = b.inst.exec.Set(built.again, again)
		}
	}
	if err != nil {
		return nodeError(n, err)
	}
	return b.inst.matchDisabled(n, built)
}

// withWork calls use with what a graph is given for a node's handle.
func (b builder) withWork(n *graph.Node, built *builtNode, use func(driver.Work) error) error {
	var work driver.Work
	var err error
	switch {
	case built.bodies != nil:
		work, err = b.decideWork(n, built, true)
	case n.Idle():
		work, err = b.idleWork(n)
	default:
		work, err = b.work(n, built.scratch)
	}
	if err != nil {
		return err
	}
	if _, ok := work.(driver.Gemm); !ok {
		return use(work)
	}
	stream := b.streams[n.Device]
	if err := stream.BeginCapture(driver.CaptureRelaxed); err != nil {
		return err
	}
	enqueued := stream.Enqueue(work)
	child, err := stream.EndCapture()
	if err != nil {
		return cmp.Or(enqueued, err)
	}
	if err = enqueued; err == nil {
		err = use(driver.Child{Graph: child})
	}
	return errors.Join(err, child.Destroy())
}
