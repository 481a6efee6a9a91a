package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
)

// arguments checks the values of args against a kernel's signature, and packs them.
func (t *task) arguments(given value.Value, code *compiler.Kernel) []graph.Arg {
	values, params := given.Items(), code.Params
	if code.Unchecked && params == nil {
		params = slices.Repeat([]compiler.Param{{Kind: compiler.Bytes}}, len(values))
	}
	if len(values) != len(params) {
		t.fail(t.at("args"), "Wrong number of arguments", "%s takes %d, but args has %d.%s", code.Name, len(params), len(values), signature(params))
		return nil
	}
	size := 0
	for _, param := range params {
		size += param.Size
	}
	if len(values) == 0 || !t.Spend(t.at("args"), int64(size+eval.StepsPerElement*len(values))/2) {
		return nil
	}
	args, room := make([]graph.Arg, len(values)), make([]byte, size)
	for i, v := range values {
		size := params[i].Size
		args[i], room = t.argument(code, &params[i], i, v, room[:size:size]), room[size:]
	}
	return args
}

// argument packs the value for a parameter into bytes, which are zeros of its size.
func (t *task) argument(code *compiler.Kernel, param *compiler.Param, i int, v value.Value, bytes []byte) graph.Arg {
	arg := graph.Arg{Bytes: bytes}
	if err := t.pack(&arg, param, v); err != nil {
		t.fail(t.block.Attr("args").Expr.Element(i), fmt.Sprintf("Invalid argument args[%d]", i),
			"%s takes %s there. %s", code.Name, describeParam(*param), eval.Sentence(err))
	}
	return arg
}

func describeParam(param compiler.Param) string {
	switch {
	case param.Source != "":
		return param.Source
	case param.Kind == compiler.Pointer:
		return "a pointer"
	case param.Kind == compiler.Word:
		return "a pointer or a 64-bit integer"
	case param.Type != 0 && !param.AnySign:
		return param.Type.String()
	case param.Kind == compiler.Scalar:
		return fmt.Sprintf("a %d-bit integer", 8*param.Size)
	case param.Size == 0:
		return "bytes"
	}
	return fmt.Sprintf("%d bytes", param.Size)
}

func signature(params []compiler.Param) (text string) {
	for i, param := range params {
		if text += ", "; i == 0 {
			text = " They are: "
		}
		if text += describeParam(param); i == len(params)-1 {
			text += "."
		}
	}
	return text
}

func (t *task) pack(arg *graph.Arg, param *compiler.Param, v value.Value) error {
	b, isBuffer := v.Object().(*buffer)
	switch isPointer := isBuffer || v.Kind() == value.Null; {
	case param.Kind == compiler.Bytes:
		return t.packRecord(arg, param, v)
	case param.Kind == compiler.Pointer && !isPointer:
		_, err := asBuffer(v)
		return err
	case param.Kind == compiler.Pointer && isBuffer && !pointsAt(param, b.element):
		return fmt.Errorf("this is %s as %s, not %s; to pass its bytes as they are, write cast(%[1]s, %[3]q)", b.region.Buffer, b.element, param.Type)
	case param.Kind == compiler.Scalar && isPointer:
		return v.Mismatch("a number")
	case isPointer:
		return t.place(arg, member{0, v})
	}
	v, err := typeFor(param, v)
	if err != nil {
		return err
	}
	return t.place(arg, member{0, v})
}

// pointsAt reports whether a pointer takes buffers of a type.
func pointsAt(param *compiler.Param, element graph.Type) bool {
	return param.Type == 0 || param.Type == element || param.AnySign && param.Type.Size() == element.Size()
}

// typeFor gives a number or a counter the type of a parameter.
func typeFor(param *compiler.Param, v value.Value) (value.Value, error) {
	of := cmp.Or(param.Type, integerType(param.Size, false))
	anySign := param.AnySign || param.Type == 0
	suits := func(given graph.Type) bool {
		return given == of || given.Size() == of.Size() && (param.Type == 0 || !given.Float() && !of.Float() && anySign)
	}
	switch thing := v.Object().(type) {
	case scalar:
		if suits(thing.of) {
			return v, nil
		} else if thing.of.Float() || of.Float() || thing.of.Size() != of.Size() {
			return v, errors.New("this is " + thing.Noun())
		}
	case counter:
		if thing.of != 0 && !suits(thing.of) {
			return v, errors.New("this is a counter of type " + thing.of.String())
		} else if thing.of == 0 && anySign && !of.Float() && min(thing.start, thing.step) < 0 {
			of = integerType(param.Size, true)
		}
		thing.of = cmp.Or(thing.of, of)
		return value.OfThing(thing), thing.fits()
	}
	if v.Kind() == value.Number && anySign && !of.Float() {
		if err := v.Whole(); err != nil && param.Type == 0 {
			return v, fmt.Errorf("%w. If the parameter is a float, say so, as in f%d(%s)", err, 8*param.Size, v.Brief())
		} else if value.Compare(v, value.OfInt(0)) < 0 {
			of = integerType(param.Size, true)
		} else {
			of = integerType(param.Size, false)
		}
	}
	s := scalar{of: of}
	if _, err := appendElement(s.bytes[:0], of, v); err != nil {
		return v, err
	} else if param.Bool && s.bytes[0] > 1 {
		return v, errors.New("true or false is required")
	}
	return value.OfThing(s), nil
}

func (c counter) fits() error {
	if c.of.Float() {
		return errors.New("a counter is an integer")
	}
	_, err := appendElement(nil, c.of, value.OfInt(c.start))
	if limit := int64(1) << (8 * c.of.Size()); err == nil && limit > 0 && (c.step >= limit || c.step <= -limit) {
		err = fmt.Errorf("the step %d is out of range for %s", c.step, c.of)
	}
	return err
}

func (t *task) packRecord(arg *graph.Arg, param *compiler.Param, v value.Value) error {
	r, err := asRecord(v)
	if err != nil {
		return err
	}
	// A struct declared with a larger alignment than its members' has more padding at its end.
	padded := *r
	if _, isStruct := v.Object().(*record); isStruct {
		padded.pad(max(param.Align, 1))
	}
	if param.Size == 0 {
		arg.Bytes = make([]byte, r.size)
		t.Spend(t.at("args"), int64(r.size))
	} else if padded.size != param.Size {
		return fmt.Errorf("this has %d bytes, not %d", r.size, param.Size)
	} else if r.looseVector && param.Align > r.alignment {
		return fmt.Errorf("the code aligns it to %d bytes, which none of these members asks for; if an inner struct is a vector such as float4, "+
			"write out the padding before it, as in i32(0), and if not, list its members without a struct of their own", param.Align)
	}
	for _, m := range r.members {
		if err := t.place(arg, m); err != nil {
			return err
		}
	}
	if _, isStruct := v.Object().(*record); isStruct {
		arg.Type = 0
	}
	return nil
}

// place writes a member into an argument.
func (t *task) place(arg *graph.Arg, m member) error {
	switch thing := m.value.Object().(type) {
	case scalar:
		arg.Type = thing.of
		copy(arg.Bytes[m.at:], thing.bytes[:thing.of.Size()])
	case counter:
		if t.inSetup() {
			return errors.New("setup runs outside replays, so it has no counters")
		}
		arg.Type, arg.Counters = thing.of, append(arg.Counters, graph.Counter{At: m.at, Type: thing.of, Start: thing.start, Step: thing.step})
	case *buffer:
		if _, err := t.asOperand(m.value); err != nil {
			return err
		}
		arg.Pointers = append(arg.Pointers, graph.Pointer{At: m.at, To: thing.region})
	}
	return nil
}
