package config

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

const (
	defaultAlignment = 256
	// maxBufferBytes is past any machine's memory, and far from overflowing a sum of sizes.
	maxBufferBytes = 1 << 48
	maxAxes        = 32
	maxDevice      = 1023
)

// buffer is the value of a buffer, or of a view or a cast of one. It leaves out
// the initial contents, so that editing those reaches no node.
type buffer struct {
	region          graph.Region
	element         graph.Type
	shape           graph.Shape
	host, transient bool
}

func (*buffer) Noun() string { return "a buffer" }

func (b *buffer) String() string { return fmt.Sprint(b.region, b.element) }

func (b *buffer) Same(other value.Object) bool {
	o, ok := other.(*buffer)
	return ok && b.region == o.region && b.element == o.element && b.host == o.host && b.transient == o.transient && slices.Equal(b.shape, o.shape)
}

func (b *buffer) length() int64 { return b.region.Size / b.element.Size() }

func (b *buffer) attr(name string, t *task) (value.Value, error) {
	switch name {
	case "type":
		return value.OfString(b.element.String()), nil
	case "length":
		return value.OfInt(b.length()), nil
	case "bytes":
		return value.OfInt(b.region.Size), nil
	case "shape":
		extents := make([]value.Value, len(b.shape))
		for i, extent := range b.shape {
			extents[i] = value.OfInt(extent)
		}
		return value.OfList(extents), nil
	}
	if _, err := value.ParseNumber(name); err == nil {
		return value.Value{}, fmt.Errorf("%s is one buffer, with no count; for a part of it, write view(buffer, offset, length)", b.region.Buffer)
	}
	return value.Value{}, fmt.Errorf("a buffer has type, shape, length and bytes, but no %.100q.%s", name, t.Suggest(name, []string{"type", "shape", "length", "bytes"}))
}

func asBuffer(v value.Value) (*buffer, error) {
	if b, ok := v.Object().(*buffer); ok {
		return b, nil
	} else if items := v.Items(); len(items) > 0 && items[0].Kind() == value.Thing {
		return nil, fmt.Errorf("%w; pick one instance, as in buffer.x[0]", v.Mismatch("a buffer"))
	}
	return nil, v.Mismatch("a buffer")
}

// asLasting converts a buffer that is looked at outside a replay.
func asLasting(v value.Value) (*buffer, error) {
	b, err := asBuffer(v)
	if err == nil && b.transient {
		return nil, fmt.Errorf("%s is transient, so nothing outside a replay may see it", b.region.Buffer)
	}
	return b, err
}

// asOperand converts a buffer that a node uses.
func (t *task) asOperand(v value.Value) (*buffer, error) {
	if t.inSetup() {
		return asLasting(v)
	}
	return asBuffer(v)
}

func asType(v value.Value) (graph.Type, error) {
	name, err := v.AsString()
	if err != nil {
		return 0, err
	}
	return graph.ParseType(name)
}

func (t *task) buffers() value.Value {
	c := t.cell
	t.expand()
	earlier := finder[graph.Buffer]{items: c.buffers, address: func(b *graph.Buffer) graph.Address { return b.Address }}
	buffers, items := make([]graph.Buffer, len(c.instances)), make([]value.Value, len(c.instances))
	c.buffers, c.wants = nil, nil
	ok := t.eachInstance(func(i int) {
		b := &buffers[i]
		if t.buffer(b); t.failed {
			return
		}
		if old := earlier.find(i, b.Address); old != nil && reflect.DeepEqual(old, b) {
			*b = *old
		}
		items[i] = value.OfThing(&buffer{b.Region(), b.Type, b.Shape, b.Host, b.Transient})
	})
	if !ok {
		return value.Value{}
	}
	c.buffers = buffers
	return c.gather(items)
}

func (t *task) buffer(b *graph.Buffer) {
	*b = graph.Buffer{
		Address: t.instance.address, Type: optional(t, "type", 0, asType), Shape: t.shape(),
		Host: t.choice("memory", "device", "host") == "host", Transient: t.flag("transient"), External: t.flag("external"),
		Device: int(t.integer("device", 0, 0, maxDevice)), Alignment: t.integer("alignment", defaultAlignment, 1, graph.MaxAlignment),
	}
	if bits.OnesCount64(uint64(b.Alignment)) != 1 {
		t.refuse("alignment", "%d is not a power of two", b.Alignment)
	}
	if lifecycle := t.block.Nested("lifecycle"); lifecycle != nil {
		t.inside(lifecycle, func() { b.PreventDestroy = t.flag("prevent_destroy") })
	}
	origin := t.origin()
	isSymbol := t.has("symbol") || t.has("program")
	switch {
	case origin != "" && b.Transient:
		t.refuse(origin, "%s is transient, so it has no initial contents", b.Address)
	case origin != "" && b.External:
		t.refuse(origin, "%s is external, so its contents come from the embedding program", b.Address)
	case b.Transient && (b.External || b.PreventDestroy):
		t.refuse("transient", "a transient buffer keeps nothing, so it cannot be external or set prevent_destroy")
	case isSymbol && (b.Transient || b.External || b.Host):
		t.refuse("symbol", "a symbol lives with its code, so it cannot be transient, external or in host memory")
	case b.Type == 0 && origin != "file" && !t.failed:
		t.fail(t.block.Span, "Missing attribute type", `A buffer requires a type, such as "f32", unless its file supplies one.`)
	}
	if t.failed {
		return
	}
	if t.initialize(b, origin); isSymbol && !t.failed {
		t.symbol(b, origin == "")
	}
	if t.failed {
		return
	} else if b.Shape == nil {
		t.fail(t.block.Span, "Missing attribute shape", "A buffer requires a shape, such as [1024], unless values or a file supply one.")
	}
	b.Alignment = max(b.Alignment, b.Type.Size())
}

// shape is nil where it is not given. A bare number is one axis.
func (t *task) shape() graph.Shape {
	var shape graph.Shape
	if v, e := t.get("shape"); e == nil {
		return nil
	} else if v.Kind() == value.Number {
		shape = graph.Shape{t.integer("shape", 0, 0, math.MaxInt64)}
	} else {
		shape = elements(t, "shape", between(0, math.MaxInt64))
	}
	// An empty axis counts as one, since other axes are multiplied without it.
	size := float64(max(optional(t, "type", 0, asType).Size(), 1))
	for _, extent := range shape {
		size *= float64(max(extent, 1))
	}
	if len(shape) > maxAxes {
		t.refuse("shape", "the limit is %d axes", maxAxes)
	} else if size > maxBufferBytes {
		t.refuse("shape", "%s would take more memory than the limit for one buffer, 256 TiB", t.instance.address)
	}
	return shape
}

// symbol ties the buffer to a variable of a program.
func (t *task) symbol(b *graph.Buffer, fromCode bool) {
	p, name := optional(t, "program", nil, asProgram), t.text("symbol")
	if !t.failed && (p == nil || name == "") {
		t.refuse("symbol", "program and symbol go together")
	}
	if t.failed || !t.codeFor(want{p, name, true}) {
		return
	}
	variable, err := p.code.Variable(name)
	if !t.check("symbol", t.at("symbol"), err) {
		return
	}
	if b.Shape == nil && variable.Size > 0 {
		b.Shape = graph.Shape{variable.Size / b.Type.Size()}
	}
	if variable.Size > 0 && b.Bytes() != variable.Size {
		t.refuse("symbol", "the variable %s has %d bytes in the code, but %s %s takes %d", name, variable.Size, b.Type, b.Shape, b.Bytes())
	}
	b.Symbol = graph.Symbol{Program: p.loadable.ID, Name: variable.Symbol}
	if fromCode {
		b.Initial = graph.Contents{Values: variable.Initial, FromCode: variable.FromCode}
	}
}

// view is a part of a buffer, in elements.
func (b *buffer) view(offset, length int64) (*buffer, error) {
	if offset < 0 || length < 0 || offset > b.length() || length > b.length()-offset {
		return nil, fmt.Errorf("a view of %d elements from %d does not fit in the %d of %s", length, offset, b.length(), b.region.Buffer)
	}
	part := *b
	part.region.Offset += offset * b.element.Size()
	part.region.Size, part.shape = length*b.element.Size(), graph.Shape{length}
	return &part, nil
}

// cast is the same bytes as elements of another type.
func (b *buffer) cast(to graph.Type) (*buffer, error) {
	if b.region.Size%to.Size() != 0 || b.region.Offset%to.Size() != 0 {
		return nil, errors.New("the buffer does not start and end on whole elements of " + to.String())
	}
	same := *b
	if same.element = to; to.Size() != b.element.Size() {
		same.shape = graph.Shape{same.length()}
	}
	return &same, nil
}

func (t *task) inSetup() bool {
	s := t.cell.scope.list
	for s.listKind().IsNode() {
		s = s.outerList()
	}
	return s.listKind() == syntax.Setup
}
