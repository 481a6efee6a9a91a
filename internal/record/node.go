package record

import (
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// storedNode is a graph.Node in a file. It has no position, since an edit to
// one line moves every later node.
type storedNode struct {
	Address    graph.Address   `json:"address"`
	Device     int             `json:"device,omitempty"`
	Disabled   bool            `json:"disabled,omitempty"`
	Switchable bool            `json:"switchable,omitempty"`
	Stream     int             `json:"stream,omitempty"`
	Cost       float64         `json:"cost,omitempty"`
	Scope      graph.Address   `json:"scope,omitempty"`
	DependsOn  []graph.Address `json:"depends_on,omitempty"`

	// Again says that the op is that of the node before, as it often is for the instances of one block.
	Again bool `json:"again,omitempty"`
	storedOp
	Bodies [][]storedNode `json:"bodies,omitempty"`
}

// storedOp has one field set.
type storedOp struct {
	Kernel      *graph.Kernel      `json:"kernel,omitempty"`
	Memcpy      *graph.Memcpy      `json:"memcpy,omitempty"`
	Memset      *graph.Memset      `json:"memset,omitempty"`
	Gemm        *graph.Gemm        `json:"gemm,omitempty"`
	Host        *graph.Host        `json:"host,omitempty"`
	Barrier     *graph.Barrier     `json:"barrier,omitempty"`
	EventRecord *graph.EventRecord `json:"event_record,omitempty"`
	EventWait   *graph.EventWait   `json:"event_wait,omitempty"`
	Conditional *graph.Conditional `json:"conditional,omitempty"`
	Loop        *graph.Loop        `json:"loop,omitempty"`
}

type storedSetup struct {
	Address graph.Address `json:"address"`
	Nodes   []storedNode  `json:"nodes"`
}

// sameNode may miss that two nodes are equal, which only makes a record longer.
func sameNode(a, b *graph.Node) bool {
	return a.Op == b.Op && a.Address == b.Address && a.Device == b.Device && a.Disabled == b.Disabled &&
		a.Switchable == b.Switchable && a.Stream == b.Stream && a.Cost == b.Cost && a.Scope == b.Scope &&
		slices.Equal(a.DependsOn, b.DependsOn)
}

func sameSetup(a, b *graph.Setup) bool {
	return a.Address == b.Address && slices.EqualFunc(a.Nodes, b.Nodes, func(a, b graph.Node) bool { return sameNode(&a, &b) })
}

func storeSetup(setup *graph.Setup) storedSetup {
	return storedSetup{Address: setup.Address, Nodes: storeNodes(setup.Nodes)}
}

func storeNodes(nodes []graph.Node) []storedNode {
	stored := make([]storedNode, len(nodes))
	for i := range nodes {
		stored[i] = storeNode(&nodes[i])
	}
	return stored
}

func storeNode(n *graph.Node) storedNode {
	stored := storedNode{
		Address: n.Address, Device: n.Device, Disabled: n.Disabled, Switchable: n.Switchable,
		Stream: n.Stream, Cost: n.Cost, Scope: n.Scope, DependsOn: n.DependsOn,
	}
	switch op := n.Op.(type) {
	case *graph.Kernel:
		stored.Kernel = op
	case *graph.Memcpy:
		stored.Memcpy = op
	case *graph.Memset:
		stored.Memset = op
	case *graph.Gemm:
		stored.Gemm = op
	case *graph.Host:
		stored.Host = op
	case *graph.Barrier:
		stored.Barrier = op
	case *graph.EventRecord:
		stored.EventRecord = op
	case *graph.EventWait:
		stored.EventWait = op
	case *graph.Conditional:
		stored.Conditional = op
	case *graph.Loop:
		stored.Loop = op
	}
	for _, body := range n.Bodies() {
		stored.Bodies = append(stored.Bodies, storeNodes(body))
	}
	return stored
}

func loadNodes(stored []storedNode) ([]graph.Node, error) {
	nodes := make([]graph.Node, len(stored))
	for i, s := range stored {
		node := graph.Node{
			Address: s.Address, Op: s.op(), Device: s.Device, Disabled: s.Disabled, Switchable: s.Switchable,
			Stream: s.Stream, Cost: s.Cost, Scope: s.Scope, DependsOn: s.DependsOn,
		}
		bodies := node.Bodies()
		if node.Op == nil || len(bodies) != len(s.Bodies) {
			return nil, fmt.Errorf("node %s is incomplete", s.Address)
		}
		for j := range bodies {
			var err error
			if bodies[j], err = loadNodes(s.Bodies[j]); err != nil {
				return nil, err
			}
		}
		nodes[i] = node.WithBodies(bodies)
	}
	return nodes, nil
}

// elideRepeats leaves out each op that repeats the one before, and restoreRepeats puts it back.
func elideRepeats(edits []splice[storedNode]) []splice[storedNode] {
	for _, edit := range edits {
		for i := len(edit.Put) - 1; i > 0; i-- {
			if n := &edit.Put[i]; n.storedOp == edit.Put[i-1].storedOp {
				n.Again, n.storedOp = true, storedOp{}
			}
		}
	}
	return edits
}

func restoreRepeats(edits []splice[storedNode]) []splice[storedNode] {
	for _, edit := range edits {
		for i := 1; i < len(edit.Put); i++ {
			if edit.Put[i].Again {
				edit.Put[i].storedOp = edit.Put[i-1].storedOp
			}
		}
	}
	return edits
}

func (s *storedOp) op() graph.Op {
	switch {
	case s.Kernel != nil:
		return s.Kernel
	case s.Memcpy != nil:
		return s.Memcpy
	case s.Memset != nil:
		return s.Memset
	case s.Gemm != nil:
		return s.Gemm
	case s.Host != nil:
		return s.Host
	case s.Barrier != nil:
		return s.Barrier
	case s.EventRecord != nil:
		return s.EventRecord
	case s.EventWait != nil:
		return s.EventWait
	case s.Conditional != nil:
		return s.Conditional
	case s.Loop != nil:
		return s.Loop
	}
	return nil
}
