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
func (b builder) list(g driver.Graph, nodes []graph.Node, built []*builtNode) ([]driver.Dependency, error) {
	order := make([]int32, len(nodes))
	for i, node := range built {
		order[node.slot] = int32(i)
	}
	ends, followed := make([]driver.Node, len(nodes)), make([]bool, len(nodes))
	var needs []graph.Edge
	var after []driver.Dependency
	for _, i := range order {
		needs, after = append(needs[:0], nodes[i].Needs...), after[:0]
		slices.SortFunc(needs, func(a, b graph.Edge) int { return cmp.Compare(built[a.From].slot, built[b.From].slot) })
		for _, edge := range needs {
			after, followed[edge.From] = append(after, driver.Dependency{Node: ends[edge.From], Programmatic: edge.Programmatic}), true
		}
		var err error
		if ends[i], err = b.add(g, &nodes[i], built[i], after); err != nil {
			return nil, err
		}
	}
	var last []driver.Dependency
	for _, i := range order {
		if !followed[i] {
			last = append(last, driver.Dependency{Node: ends[i]})
		}
	}
	return last, nil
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
		if kind != driver.While && !slices.ContainsFunc(body, func(n graph.Node) bool { return n.Op.Kind() != "barrier" }) {
			if err := b.addNothing(graphs[i], n.Device); err != nil {
				return 0, nodeError(n, err)
			}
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
