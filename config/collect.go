package config

import (
	"cmp"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/order"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// collector refreshes every cell, and copies their results into a new graph.
// This is the part of a load that grows with the workspace whatever the edit.
type collector struct {
	*pass
	graph    *graph.Graph
	programs []*program
	wants    map[want]bool
	lastWant want
	symbols  map[graph.Symbol]graph.Region
	// outputs and moves go with the graph's.
	outputs, moves []*cell
}

// nodeList is a list of nodes in written order.
type nodeList struct {
	nodes []graph.Node
	// dependents are the cells whose nodes may have to move, by their first node.
	dependents []dependent
	// unlisted are what nodes follow besides their DependsOn.
	unlisted map[int][]graph.Address
	// outer are the dependencies on other lists.
	outer []dependency
}

type dependent struct {
	first int
	cell  *cell
}

func (p *pass) collect() *collector {
	c := &collector{pass: p, graph: &graph.Graph{}, wants: map[want]bool{}, symbols: map[graph.Symbol]graph.Region{}}
	if p.survey(p.root); p.budget.Exhausted() {
		return c
	}
	const headroom = 16
	c.graph.Buffers = make([]graph.Buffer, 0, p.bufferCount+headroom)
	list := nodeList{nodes: make([]graph.Node, 0, max(p.nodeCount+headroom, p.instances))}
	c.scope(p.root, &list)
	c.graph.Nodes, c.graph.Buffers = slices.Clip(c.inOrder(&list)), slices.Clip(c.graph.Buffers)
	c.checkOutputs()
	c.checkMoves()
	p.nodeCount, p.bufferCount = len(c.graph.Nodes), len(c.graph.Buffers)
	return c
}

// survey expands count and for_each before any node is evaluated, so that too many are refused quickly.
func (p *pass) survey(s *scope) {
	if !s.expands {
		return
	}
	for _, c := range s.cells {
		if c != nil && (c.repeats || c.kind.HoldsBody()) && !p.budget.Exhausted() {
			p.refresh(&c.head)
			for _, child := range c.children {
				p.survey(child)
			}
		}
	}
}

func (p *pass) fail(problem syntax.Problem) { p.problems = append(p.problems, problem) }

func (c *collector) scope(s *scope, list *nodeList) {
	for _, decl := range s.duplicates {
		c.fail(decl.Place.Errorf("Duplicate "+decl.Key, "%s is already declared, on %s.", decl.Key, s.named[decl.Key].place))
	}
	for _, cell := range s.cells {
		if cell == nil {
			continue
		}
		if c.refresh(&cell.body); c.budget.Exhausted() {
			return
		}
		for _, w := range cell.wants {
			if w != c.lastWant {
				c.wants[w], c.lastWant = true, w
			}
		}
		switch list.outer = append(list.outer, cell.outer...); {
		case cell.kind > syntax.Setup:
			c.nodes(cell, list)
		case cell.kind == syntax.Setup && len(cell.children) > 0:
			nodes, _ := c.body(cell.children[0])
			c.graph.Setups = append(c.graph.Setups, graph.Setup{Address: cell.address, Pos: cell.pos(), Nodes: nodes})
		case cell.kind == syntax.Buffer:
			c.buffers(cell)
		case cell.kind == syntax.Program:
			c.program(cell.value)
		case cell.results != nil:
			c.results(cell)
		}
	}
}

func (c *collector) program(v value.Value) {
	if p, ok := v.Object().(*program); ok {
		c.programs = append(c.programs, p)
	}
	for _, item := range v.Items() {
		c.program(item)
	}
}

func (c *collector) buffers(cell *cell) {
	first, pos := len(c.graph.Buffers), cell.pos()
	c.graph.Buffers = append(c.graph.Buffers, cell.buffers...)
	for i := range cell.buffers {
		b := &c.graph.Buffers[first+i]
		if b.Pos = pos; b.Symbol.Name == "" {
			continue
		}
		if other, taken := c.symbols[b.Symbol]; taken {
			c.fail(cell.at("symbol").Errorf("Invalid symbol", "%s is already this variable.", other.Buffer))
		} else {
			c.symbols[b.Symbol] = b.Region()
		}
	}
}

func (c *collector) results(cell *cell) {
	switch cell.kind {
	case syntax.Output:
		output := cell.results.output
		output.Pos = cell.pos()
		c.graph.Outputs, c.outputs = append(c.graph.Outputs, output), append(c.outputs, cell)
	case syntax.Moved:
		c.graph.Moves, c.moves = append(c.graph.Moves, cell.results.move), append(c.moves, cell)
	}
	for _, check := range cell.results.checks {
		check.Pos = cell.pos()
		c.graph.Checks = append(c.graph.Checks, check)
	}
}

// nodes adds the instances of a node, a group or a module to a list.
func (c *collector) nodes(cell *cell, list *nodeList) {
	first := len(list.nodes)
	var starts []int
	if !cell.kind.IsNode() {
		for _, child := range cell.children {
			starts = append(starts, len(list.nodes)-first)
			c.scope(child, list)
		}
	} else if cell.nodes == nil {
		for _, child := range cell.children { // for the mistakes in it
			c.body(child)
		}
	}
	pos, mayMove := cell.pos(), cell.kind == syntax.EventWait
	list.nodes = append(list.nodes, cell.nodes...)
	for i := range cell.nodes {
		node := &list.nodes[first+i]
		if node.Pos = pos; cell.sorted {
			starts = append(starts, i)
		}
		if cell.kind.HoldsBody() {
			c.fillBodies(cell, i, node, list)
		}
		mayMove = mayMove || len(node.DependsOn) > 0
		// With a DependsOn, a record would no longer wait for the earlier nodes of its group.
		if cell.kind == syntax.EventRecord && cell.decl.Block.Attr("depends_on") == nil && node.DependsOn != nil {
			if list.unlisted == nil {
				list.unlisted = map[int][]graph.Address{}
			}
			list.unlisted[first+i], node.DependsOn = node.DependsOn, nil
		}
	}
	if mayMove {
		list.dependents = append(list.dependents, dependent{first, cell})
	}
	if !cell.sorted {
		return
	}
	if a, b, found := order.Conflicting(list.nodes[first:], starts); found {
		c.fail(cell.at("for_each").Warnf("Instances run in the order of their keys", "%s and %s conflict, so their order matters, and it is that "+
			"of their sorted keys. Give for_each a list to choose it.", cell.instances[a].address, cell.instances[b].address))
	}
}

// body collects a scope that is a list of its own. The slice is the last one while its nodes are.
func (c *collector) body(s *scope) (nodes []graph.Node, outer []dependency) {
	list := nodeList{nodes: make([]graph.Node, 0, len(s.nodes))}
	c.scope(s, &list)
	if nodes = c.inOrder(&list); !slices.EqualFunc(nodes, s.nodes, sameNode) {
		s.nodes = nodes
	}
	if len(s.nodes) == 0 {
		s.nodes = nil
	}
	return s.nodes, list.outer
}

func sameNode(a, b graph.Node) bool {
	return a.Op == b.Op && a.Address == b.Address && a.Pos == b.Pos && a.Device == b.Device && a.Disabled == b.Disabled && a.Switchable == b.Switchable &&
		a.Stream == b.Stream && a.Cost == b.Cost && a.Scope == b.Scope && slices.Equal(a.DependsOn, b.DependsOn)
}

// fillBodies completes a conditional or a loop with its lists, their device, and what they depend on outside it.
func (c *collector) fillBodies(cell *cell, instance int, node *graph.Node, list *nodeList) {
	scopes := cell.scopesOf(instance)
	if len(scopes) != len(node.Bodies()) {
		return // the then block is missing
	}
	bodies := make([][]graph.Node, len(scopes))
	settled := cell.decl.Block.Attr("device") != nil
	var lifted []graph.Address
	for i, s := range scopes {
		var outer []dependency
		bodies[i], outer = c.body(s)
		for _, d := range outer {
			if d.list == cell.scope.list {
				lifted = append(lifted, d.address)
			} else {
				list.outer = append(list.outer, d)
			}
		}
		for j := range bodies[i] {
			if inner := &bodies[i][j]; !settled {
				node.Device, settled = inner.Device, true
			} else if inner.Device != node.Device {
				c.fail(cell.place.Errorf("Several devices in a body", "A %s uses one device, here %d, but %s (%s) is on device %d.",
					cell.decl.Block.Type, node.Device, inner.Address, inner.Pos, inner.Device))
				break
			}
		}
	}
	if lifted != nil {
		node.DependsOn = sortedAddresses(append(lifted, node.DependsOn...))
	}
	first := scopes[0]
	same := func(a, b []graph.Node) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
	if first.whole == nil || first.whole.bare != node.Op || !slices.EqualFunc(first.whole.node.Bodies(), bodies, same) {
		first.whole = &filled{node.Op, node.WithBodies(bodies)}
	}
	node.Op = first.whole.node.Op
}

// inOrder moves the nodes that depend on later ones.
func (c *collector) inOrder(list *nodeList) []graph.Node {
	if list.dependents == nil || c.budget.Exhausted() {
		return list.nodes
	}
	nodes, errs := order.Resolve(list.nodes, func(i int) []graph.Address {
		node := &list.nodes[i]
		if wait, ok := node.Op.(*graph.EventWait); ok && wait.Record != "" {
			return append(slices.Clip(node.DependsOn), wait.Record)
		} else if node.DependsOn == nil {
			return list.unlisted[i]
		}
		return node.DependsOn
	})
	for _, err := range errs {
		after, _ := slices.BinarySearchFunc(list.dependents, err.Node+1, func(d dependent, node int) int { return cmp.Compare(d.first, node) })
		c.fail(list.dependents[after-1].cell.at("depends_on").Errorf(err.Summary, "%s", eval.Sentence(err.Err)))
	}
	return nodes
}

// finish completes the graph of a load's last pass, and leaves the collector as it was.
func (c *collector) finish() (*graph.Graph, []syntax.Problem) {
	g, problems := *c.graph, slices.Clone(c.problems)
	listed := map[graph.Digest]bool{}
	for _, p := range c.programs {
		if c.noteFiles(p); p.code == nil {
			problems = append(problems, c.codeProblems(p, p.err)...)
		} else if !listed[p.loadable.ID] {
			listed[p.loadable.ID] = true
			g.Programs = append(g.Programs, p.loadable)
		}
	}
	return &g, problems
}
