package apply

import (
	"errors"
	"time"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// instance is an instantiated graph, with all that lives as long as it does.
type instance struct {
	graph driver.Graph
	exec  driver.ExecGraph
	// nodes has an entry for each node that it was built from.
	nodes   []*builtNode
	scratch scratch
	// sinks are what idle copies and fills work on.
	sinks map[scratchKind]driver.Pointer
}

// builtNode is a node's part in an instance.
type builtNode struct {
	// slot is the node's turn when its list was first built. The driver pairs
	// two graphs by order, so a whole-graph update builds in the same one.
	slot int
	// handle is the node itself or, for one with bodies, the kernel that decides
	// it. again is the kernel that decides a loop after each pass.
	handle, again driver.Node
	// disabled is what the driver was last told.
	disabled  bool
	condition driver.Condition
	// scratch is a gemm's workspace, or a loop's count of passes.
	scratch driver.Pointer
	// overrun is where a loop reports that it met its limit.
	overrun hostByte
	bodies  [][]*builtNode
}

func (i *instance) destroy() error {
	var errs []error
	if i.exec != nil {
		errs = append(errs, i.exec.Destroy())
	}
	if i.graph != nil {
		errs = append(errs, i.graph.Destroy())
	}
	return errors.Join(append(errs, i.scratch.destroy())...)
}

// discardInstance leaves the applied graph to be instantiated again when it is next needed.
func (e *Engine) discardInstance() {
	if e.instance != nil {
		// Destroy releases whatever it returns, and a fault shows again at the next call.
		_ = e.instance.destroy()
		e.instance = nil
	}
}

// retireInstance is discardInstance, but puts off destroying a large graph,
// which takes milliseconds, until the result of the new one has been delivered.
func (e *Engine) retireInstance() {
	const large, delay = 256, 20 * time.Millisecond
	old := e.instance
	if old == nil || len(old.nodes) < large {
		e.discardInstance()
		return
	}
	e.instance = nil
	e.retired.Go(func() {
		time.Sleep(delay)
		_ = old.destroy() // as in discardInstance
	})
}

// ensureInstance instantiates the applied graph if a new process or a failed update left it without an instance.
func (e *Engine) ensureInstance() (err error) {
	if e.instance == nil {
		e.instance, err = e.applied.instantiate(e.applied.Optimized.Nodes)
	}
	return err
}

func (b *binding) instantiate(nodes []graph.Node) (*instance, error) {
	inst := &instance{scratch: scratch{devices: b.devices}, sinks: map[scratchKind]driver.Pointer{}}
	if err := b.build(inst, nodes); err != nil {
		return nil, errors.Join(err, inst.destroy())
	}
	return inst, nil
}

func (b *binding) build(inst *instance, nodes []graph.Node) (err error) {
	if inst.nodes, err = inst.lay(nodes); err != nil {
		return err
	}
	if err := eachBuilt(nodes, inst.nodes, inst.reserveOverrun); err != nil {
		return err
	}
	if inst.graph, err = b.devices[0].NewGraph(); err != nil {
		return err
	}
	if _, err := (builder{binding: b, inst: inst, first: true}).list(inst.graph, nodes, inst.nodes); err != nil {
		return err
	}
	if inst.exec, err = inst.graph.Instantiate(); err != nil {
		return err
	}
	if err := eachBuilt(nodes, inst.nodes, inst.matchDisabled); err != nil {
		return err
	}
	return inst.exec.Upload(b.streams[0])
}

// lay gives each node its slot and its scratch memory.
func (i *instance) lay(nodes []graph.Node) ([]*builtNode, error) {
	type workspace struct {
		device  int
		address driver.Pointer
	}
	// A workspace is handed down an edge, to one successor only, so that gemms that share one never run side by side.
	spare := map[int32][]workspace{}
	all := make([]builtNode, len(nodes))
	built := make([]*builtNode, len(nodes))
	for slot := range nodes {
		n, node := &nodes[slot], &all[slot]
		node.slot, built[slot] = slot, node
		var held []workspace
		for j := 0; j < len(n.Needs) && len(spare) > 0; j++ {
			held = append(held, spare[n.Needs[j].From]...)
			delete(spare, n.Needs[j].From)
		}
		var err error
		switch n.Op.(type) {
		case *graph.Gemm:
			for _, w := range held {
				if w.device == n.Device {
					node.scratch = w.address
				}
			}
			if node.scratch == 0 {
				node.scratch, err = i.scratch.reserve(n.Device, driver.GemmWorkspace)
				held = append(held, workspace{n.Device, node.scratch})
			}
		case *graph.Loop:
			node.scratch, err = i.scratch.reserve(n.Device, 8)
		}
		if err != nil {
			return nil, nodeError(n, err)
		}
		if held != nil {
			spare[int32(slot)] = held
		}
		for _, body := range n.Bodies() {
			inner, err := i.lay(body)
			if err != nil {
				return nil, err
			}
			node.bodies = append(node.bodies, inner)
		}
	}
	return built, nil
}

// reserveOverrun gives a loop that fails at its limit the byte to report that in.
func (i *instance) reserveOverrun(n *graph.Node, built *builtNode) error {
	if !failsAtLimit(n) || built.overrun.value != nil {
		return nil
	}
	address, bytes, err := i.scratch.reservePinned(1)
	if err != nil {
		return nodeError(n, err)
	}
	bytes[0], built.overrun = 0, hostByte{address, &bytes[0]}
	return nil
}

func (i *instance) matchDisabled(n *graph.Node, built *builtNode) error {
	if disabled(n) == built.disabled {
		return nil
	}
	if err := i.exec.SetEnabled(built.handle, built.disabled); err != nil {
		return nodeError(n, err)
	}
	built.disabled = !built.disabled
	return nil
}

// eachBuilt visits nodes, and those of their bodies, beside their parts in an instance.
func eachBuilt(nodes []graph.Node, built []*builtNode, visit func(*graph.Node, *builtNode) error) error {
	for i := range nodes {
		if err := visit(&nodes[i], built[i]); err != nil {
			return err
		}
		for j, body := range nodes[i].Bodies() {
			if err := eachBuilt(body, built[i].bodies[j], visit); err != nil {
				return err
			}
		}
	}
	return nil
}
