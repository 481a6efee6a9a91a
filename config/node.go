package config

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// common is the attributes that every node takes, and that a group hands down to its own.
type common struct {
	after          []graph.Address
	device, stream int
	cost           float64
}

// common reads those attributes, over what the scope hands down.
func (t *task) common() common {
	c := t.cell.scope.common
	if own := t.dependencies(); len(own) > 0 {
		c.after = sortedAddresses(append(own, c.after...))
	}
	if t.cell.kind != syntax.Module { // whose other attributes are its variables
		c.device = int(t.integer("device", int64(c.device), 0, maxDevice))
		c.stream = 1 + int(t.integer("stream", int64(c.stream-1), 0, math.MaxInt32))
		c.cost = optional(t, "cost", c.cost, nonNegative)
	}
	return c
}

func (s *scope) inherit(c common) {
	if !reflect.DeepEqual(c, s.common) {
		s.common = c
		s.handed.version++
	}
}

// handDown computes the body of a group or a module.
func (t *task) handDown() {
	t.cell.outer = nil
	t.read(&t.scope.handed)
	next := 0
	t.eachInstance(func(i int) {
		t.cell.children[i].inherit(t.common())
		next++
	})
	for _, child := range t.cell.children[next:] { // which a mistake cut off
		child.inherit(common{})
	}
}

// nodes computes the body of any other node. A conditional or a loop still lacks its lists.
func (t *task) nodes() {
	c := t.cell
	t.read(&t.scope.handed)
	earlier := finder[graph.Node]{items: c.nodes, address: func(n *graph.Node) graph.Address { return n.Address }}
	c.nodes, c.outer, c.wants = nil, nil, nil
	alike := !c.kind.HoldsBody() && !slices.ContainsFunc(t.block.Attrs, func(a syntax.Attr) bool { return a.Expr.PerInstance })
	nodes := make([]graph.Node, len(c.instances))
	var first graph.Node
	ok := t.eachInstance(func(i int) {
		node := &nodes[i]
		if i == 0 || !alike {
			first = t.node(i)
		}
		*node = first
		node.Address = t.instance.address
		if old := earlier.find(i, node.Address); old != nil && !t.failed {
			keepUnchanged(node, old)
		}
	})
	if ok {
		c.nodes = nodes
	}
}

// keepUnchanged makes node share what it has in common with the old one, which the planner then skips.
func keepUnchanged(node, old *graph.Node) {
	if slices.Equal(node.DependsOn, old.DependsOn) {
		node.DependsOn = old.DependsOn
	}
	if k, ok := node.Op.(*graph.Kernel); ok { // most edits change an argument, which is quick to see
		if !slices.EqualFunc(k.Args, old.Op.(*graph.Kernel).Args, func(a, b graph.Arg) bool { return bytes.Equal(a.Bytes, b.Bytes) }) {
			return
		}
	} else if g, ok := node.Op.(*graph.Gemm); ok { // minus zero is deeply equal to zero
		if was := old.Op.(*graph.Gemm); math.Signbit(g.Alpha) != math.Signbit(was.Alpha) || math.Signbit(g.Beta) != math.Signbit(was.Beta) {
			return
		}
	}
	if reflect.DeepEqual(node.Op, old.Op) {
		node.Op = old.Op
	}
}

func (t *task) node(i int) graph.Node {
	c := t.cell
	common := t.common()
	node := graph.Node{Scope: c.scope.nodeScope(), DependsOn: common.after, Device: common.device, Stream: common.stream, Cost: common.cost}
	if c.kind <= syntax.Memset && !c.kind.HoldsBody() {
		v, _ := t.get("enabled")
		node.Switchable = v.Kind() != value.Null
		node.Disabled = node.Switchable && v.Valid() && !t.flag("enabled")
	}
	if c.scope.listKind().IsNode() && (c.kind == syntax.Host || c.kind >= syntax.EventRecord) {
		t.fail(t.block.Span, "Unsupported node in a body", "The body of a %s runs on the device, so it cannot hold the %s node %s.",
			c.scope.list.owner.decl.Block.Type, t.block.Type, c.address)
	}
	switch c.kind {
	case syntax.Kernel:
		node.Op = t.kernel()
	case syntax.Memcpy:
		node.Op = t.memcpy()
	case syntax.Memset:
		node.Op = t.memset()
	case syntax.Gemm:
		node.Op = t.gemm()
	case syntax.Host:
		node.Op = t.host()
	case syntax.Barrier:
		node.Op = &graph.Barrier{}
	case syntax.EventRecord:
		node.Op = &graph.EventRecord{External: optional(t, "event", "", t.asEventName)}
	case syntax.EventWait:
		node.Op = required(t, "event", t.asWait)
	case syntax.Conditional:
		node.Op = &graph.Conditional{Condition: required(t, "condition", t.asFlag), HasElse: t.block.Nested("else") != nil}
	case syntax.Loop:
		node.Op = t.loop(c.children[i])
	}
	if c.kind.HoldsBody() {
		for _, body := range c.scopesOf(i) {
			body.inherit(common.forBody())
		}
	}
	return node
}

func (c common) forBody() common { return common{device: c.device} }

func (t *task) memcpy() graph.Op {
	from, to := required(t, "from", t.asOperand), required(t, "to", t.asOperand)
	switch {
	case t.failed:
		return nil
	case from.region.Size != to.region.Size:
		t.refuse("to", "it has %d bytes, but from has %d; view() takes a part of a buffer", to.region.Size, from.region.Size)
	case from.region.Overlaps(to.region):
		t.refuse("to", "it overlaps from")
	}
	return &graph.Memcpy{From: from.region, To: to.region}
}

func (t *task) memset() graph.Op {
	to := required(t, "to", t.asOperand)
	if to == nil {
		t.get("value")
		return nil
	}
	return &graph.Memset{To: to.region, Type: to.element, Value: t.element("value", to.element)}
}

func (t *task) host() graph.Op {
	h := &graph.Host{Function: required(t, "function", value.Value.AsString), File: optional(t, "file", "", t.path)}
	h.Args = append(h.Args, elements(t, "args", func(v value.Value) (graph.HostArg, error) {
		b, err := t.asOperand(v)
		if err != nil {
			return graph.HostArg{}, err
		} else if !b.host {
			err = fmt.Errorf(`%s is on the device; copy it to a buffer with memory = "host"`, b.region.Buffer)
		}
		return graph.HostArg{Region: b.region, Type: b.element}, err
	})...)
	switch builtIn := []string{graph.HostPrint, graph.HostAppend}; {
	case t.failed:
	case h.Function == graph.HostAppend && h.File == "":
		t.fail(t.block.Span, "Missing attribute file", "The function append requires the file to add to.")
	case h.Function != graph.HostAppend && h.File != "":
		t.refuse("file", "only the function append takes a file")
	case !slices.Contains(builtIn, h.Function):
		t.warn(t.at("function"), "Unknown host function", "%.100q is not print or append, so only a Go program that registers it can run this graph.%s",
			h.Function, syntax.Suggest(h.Function, slices.Values(builtIn)))
	}
	return h
}

// asEventName converts the name of an event that an embedding program supplies.
func (t *task) asEventName(v value.Value) (string, error) {
	name, _ := v.AsString()
	if v.Kind() != value.String || name == "" {
		return "", v.Mismatch("the name of an event")
	} else if t.inSetup() {
		return "", errors.New("setup cannot use the events of an embedding program")
	}
	return name, nil
}

func (t *task) asWait(v value.Value) (*graph.EventWait, error) {
	r, isRef := v.Object().(ref)
	switch {
	case v.Kind() == value.String:
		name, err := t.asEventName(v)
		return &graph.EventWait{External: name}, err
	case !isRef || r.cell.kind != syntax.EventRecord:
		return nil, v.Mismatch("one event_record, or the name of an event")
	case r.cell.scope.list != t.cell.scope.list:
		return nil, errAcrossSetup
	}
	return &graph.EventWait{Record: r.address}, nil
}

// asFlag converts what a conditional or a loop reads or counts in.
func (t *task) asFlag(v value.Value) (graph.Region, error) {
	b, err := t.asOperand(v)
	if err != nil {
		return graph.Region{}, err
	} else if b.element.Float() || b.length() != 1 {
		err = fmt.Errorf("one integer is required, but %s is %s %s", b.region.Buffer, b.element, b.shape)
	}
	return b.region, err
}

// loop reads its attributes inside its body, so that they can name the buffers there.
func (t *task) loop(body *scope) graph.Op {
	repeating := t.Repeating
	t.scope, t.Repeating = body, false
	l := &graph.Loop{
		While: optional(t, "while", graph.Region{}, t.asFlag), Index: optional(t, "index", graph.Region{}, t.asFlag),
		MaxIterations: required(t, "max_iterations", between(0, math.MaxInt64)), FailAtLimit: t.choice("on_limit", "stop", "error") == "error",
	}
	switch {
	case t.failed:
	case l.FailAtLimit && l.While.Size == 0:
		t.refuse("on_limit", "without while, every replay would reach the limit")
	case l.While.Overlaps(l.Index):
		t.refuse("index", "it must be another element than while")
	case l.Index.Size > 0:
		index := required(t, "index", asBuffer)
		if _, fits := smallBits(index.element, max(l.MaxIterations-1, 0)); !fits {
			t.refuse("index", "%s cannot count %d passes", index.element, l.MaxIterations)
		}
	}
	t.scope, t.Repeating = t.cell.scope, repeating
	return l
}
