package graph

import "fmt"

// maxEdges bounds one list's edges, of which there can be as many as pairs of nodes.
const maxEdges = 5_000_000

// Edges infers the incoming edges of each node of one list, by ascending From.
//
// A node follows the earlier nodes that it conflicts with, depends on or shares
// a stream with, and those that a barrier or an event puts before it. Every node
// counts as enabled. No edge is implied by others, so the edges depend only on
// that order, and not on how independent nodes are listed.
func Edges(nodes []Node) ([][]Edge, error) {
	order := newOrder(len(nodes))
	memory := newMemory(nodes)
	declared := newDeclared(nodes, memory.opaque)
	for i := range nodes {
		at := int32(i)
		memory.require(at, order)
		declared.require(at, order)
		if order.settle(); len(order.edges) > maxEdges {
			return nil, fmt.Errorf("%s: at %s the graph passes the limit of %d edges, as many nodes each follow many others; put a barrier between the two sets", nodes[i].Pos, nodes[i].Address, maxEdges)
		}
		memory.record(at)
		declared.record(at)
	}
	needs := make([][]Edge, len(nodes))
	for i := range needs {
		if from, to := order.start[i], order.start[i+1]; from < to {
			needs[i] = order.edges[from:to:to]
		}
	}
	return needs, nil
}

// declared tracks the order that does not come from bytes: depends_on, streams,
// barriers and events. An opaque node acts as a barrier of the whole list.
type declared struct {
	nodes  []Node
	opaque []bool
	// named holds, for each address that a node waits for, the nodes so far that it contains.
	named map[Address]*nodeSet
	// scopes holds each scope that has a barrier or an event.
	scopes  map[Address]*scope
	streams map[int]int32
}

type scope struct {
	members nodeSet
	// gate is the latest node that holds back the rest of the scope.
	gate int32
}

func newDeclared(nodes []Node, opaque []bool) *declared {
	d := &declared{nodes, opaque, map[Address]*nodeSet{}, map[Address]*scope{}, map[int]int32{}}
	name := func(address Address) {
		if d.named[address] == nil {
			d.named[address] = &nodeSet{}
		}
	}
	for i := range nodes {
		for _, address := range nodes[i].DependsOn {
			name(address)
		}
		if wait, ok := nodes[i].Op.(*EventWait); ok && wait.Record != "" {
			name(wait.Record)
		}
		if within, gathers, holds := d.role(int32(i)); (gathers || holds) && d.scopes[within] == nil {
			d.scopes[within] = &scope{gate: none}
		}
	}
	return d
}

// role says whether a node waits for the earlier nodes of a scope, and whether
// it holds back the later ones.
func (d *declared) role(at int32) (within Address, gathers, holds bool) {
	if d.opaque[at] {
		return "", true, true
	}
	node := &d.nodes[at]
	switch node.Op.(type) {
	case *Barrier:
		gathers, holds = true, true
	case *EventRecord:
		gathers = len(node.DependsOn) == 0
	case *EventWait:
		holds = true
	}
	return node.Scope, gathers, holds
}

func (d *declared) require(at int32, order *order) {
	node := &d.nodes[at]
	for _, address := range node.DependsOn {
		order.afterAll(d.named[address])
	}
	if wait, ok := node.Op.(*EventWait); ok && wait.Record != "" {
		order.afterAll(d.named[wait.Record])
	}
	if last, ok := d.streams[node.Stream]; ok {
		order.after(last)
	}
	eachContaining(d.scopes, node.Scope, func(s *scope) { order.after(s.gate) })
	if within, gathers, _ := d.role(at); gathers {
		order.afterAll(&d.scopes[within].members)
	}
}

func (d *declared) record(at int32) {
	node := &d.nodes[at]
	if node.Stream != 0 {
		d.streams[node.Stream] = at
	}
	within, gathers, holds := d.role(at)
	if gathers {
		d.scopes[within].members.clear()
	}
	if holds {
		d.scopes[within].gate = at
	}
	eachContaining(d.scopes, node.Scope, func(s *scope) { s.members.add(at) })
	eachContaining(d.named, node.Address, func(set *nodeSet) { set.add(at) })
}

// eachContaining visits the entries whose key is empty or contains an address.
func eachContaining[T any](entries map[Address]*T, address Address, visit func(*T)) {
	if len(entries) == 0 {
		return
	}
	for end := 0; end <= len(address); end++ {
		if end == 0 || end == len(address) || address[end] == '.' || address[end] == '[' {
			if entry := entries[address[:end]]; entry != nil {
				visit(entry)
			}
		}
	}
}
