package rewrite

import (
	"cmp"
	mathbits "math/bits"
	"strings"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/ptx"
)

// Launch is what a kernel's threads are given.
type Launch struct {
	Grid, Block graph.Dim3
	// Values are those of the kernel's Fields.
	Values []uint64
}

// Touch is bytes that one thread loads or stores.
type Touch struct {
	Address, Size uint64
	Write         bool
}

// maxTouches bounds a trace, and so the passes of a loop that it follows.
const maxTouches = 32

// Trace lists the first accesses of one thread, numbered block by block, whose
// addresses follow from the launch alone. It follows the path that takes no
// branch on data, and then the one that takes each such branch that goes forward.
func (k *Kernel) Trace(launch Launch, thread uint64) []Touch {
	t := tracer{Launch: launch, thread: thread, registers: make([]traced, len(k.Function.Registers))}
	touches := t.follow(k, false)
	if t.forked {
		clear(t.registers)
		touches = append(touches, t.follow(k, true)...)
	}
	return touches
}

func (t *tracer) follow(k *Kernel, takeForks bool) (touches []Touch) {
	body := k.Function.Body
	for at, steps := 0, 0; at < len(body) && steps < 8*len(body) && len(touches) < maxTouches; at, steps = at+1, steps+1 {
		in, note := &body[at], &k.notes[at]
		guard := traced{1, true}
		if in.Guard != nil {
			if guard = t.registers[in.Guard.Index]; guard.known && (guard.bits != 0) == in.GuardNegated {
				continue
			}
		}
		switch {
		case in.Opcode == "bra" && len(in.Operands) == 1:
			to := k.labels[in.Operands[0].Label]
			fork := !guard.known && to > at
			if t.forked = t.forked || fork; guard.known || fork && takeForks {
				at = to
			}
		case (in.Opcode == "ret" || in.Opcode == "exit") && guard.known:
			return touches
		case note.global:
			address, data := addressAndData(in)
			if address.Register != nil && t.registers[address.Register.Index].known {
				start := t.registers[address.Register.Index].bits + uint64(address.Value)
				touches = append(touches, Touch{start, uint64(typeOf(in).Size() * len(elements(data))), in.Opcode == "st"})
			}
		}
		for i, result := range results(in) {
			var value traced
			if i < len(note.fields) {
				value = traced{extend(t.Values[note.fields[i]], typeOf(in)), guard.known && integer(typeOf(in))}
			} else if guard.known && in.Operands[0].Kind == ptx.RegisterOperand {
				value = t.execute(in)
			}
			if result.Register != nil {
				t.registers[result.Register.Index] = value
			}
		}
	}
	return touches
}

// tracer follows the integer arithmetic of one thread.
type tracer struct {
	Launch
	thread    uint64
	registers []traced
	// forked says that the thread met a forward branch on data.
	forked bool
}

type traced struct {
	bits  uint64
	known bool
}

func (t *tracer) operand(o ptx.Operand) traced {
	switch o.Kind {
	case ptx.RegisterOperand:
		if !o.Negated && o.Name == "" {
			return t.registers[o.Register.Index]
		}
	case ptx.IntegerOperand:
		return traced{uint64(o.Value), true}
	case ptx.SpecialOperand:
		return t.special(o.Name)
	}
	return traced{}
}

func (t *tracer) special(register string) traced {
	name, letter, _ := strings.Cut(register, ".")
	axis := strings.Index("xyz", letter)
	shape, position := t.Block, t.thread%t.Block.Count()
	if strings.HasSuffix(name, "ctaid") {
		shape, position = t.Grid, t.thread/t.Block.Count()
	}
	switch {
	case letter == "" || axis < 0:
		return traced{position % 32, name == "%laneid"}
	case strings.HasPrefix(name, "%n"):
		return traced{uint64(shape[axis]), true}
	}
	for _, extent := range shape[:axis] {
		position /= uint64(extent)
	}
	return traced{position % uint64(shape[axis]), true}
}

// extend widens the low bits that a type has.
func extend(value uint64, t ptx.Type) uint64 {
	unused := 64 - 8*min(max(t.Size(), 1), 8)
	if signed(t) {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

func (t *tracer) execute(in *ptx.Instruction) traced {
	kind := typeOf(in)
	if !integer(kind) && kind != "pred" || len(in.Operands) > 5 || in.Has("sat") {
		return traced{}
	}
	var x [4]uint64
	for i, o := range in.Operands[1:] {
		value := t.operand(o)
		if !value.known {
			return traced{}
		}
		x[i] = value.bits
	}
	a, b := extend(x[0], kind), extend(x[1], kind)
	order := cmp.Compare(a, b)
	if signed(kind) {
		order = cmp.Compare(int64(a), int64(b))
	}
	pick := func(first bool, a, b uint64) traced {
		if first {
			return traced{a, true}
		}
		return traced{b, true}
	}
	switch in.Opcode {
	case "mov", "cvta":
		return traced{a, true}
	case "cvt":
		return traced{a, integer(ptx.Type(in.Modifiers[0]))}
	case "add":
		return traced{a + b, true}
	case "sub":
		return traced{a - b, true}
	case "neg":
		return traced{-a, true}
	case "abs":
		return pick(int64(a) < 0, -a, a)
	case "mul", "mad":
		if in.Has("hi") {
			return traced{highProduct(a, b, kind) + x[2], true}
		}
		return traced{a*b + x[2], true}
	case "brev":
		return traced{mathbits.Reverse64(a) >> (64 - 8*kind.Size()), true}
	case "bfe":
		return traced{a >> uint8(x[1]) & (1<<uint8(x[2]) - 1), !signed(kind)}
	case "bfi":
		field := (uint64(1)<<uint8(x[3]) - 1) << uint8(x[2])
		return traced{b&^field | a<<uint8(x[2])&field, true}
	case "div", "rem":
		if b == 0 {
			return traced{}
		} else if signed(kind) {
			return pick(in.Opcode == "div", uint64(int64(a)/int64(b)), uint64(int64(a)%int64(b)))
		}
		return pick(in.Opcode == "div", a/b, a%b)
	case "min", "max":
		return pick(order < 0 == (in.Opcode == "min"), a, b)
	case "shl":
		return traced{a << uint32(x[1]), true}
	case "shr":
		return pick(signed(kind), uint64(int64(a)>>uint32(x[1])), a>>uint32(x[1]))
	case "and":
		return traced{a & b, true}
	case "or":
		return traced{a | b, true}
	case "xor":
		return pick(kind == "pred", (a^b)&1, a^b)
	case "not":
		return pick(kind == "pred", ^a&1, ^a)
	case "selp":
		return pick(x[2] != 0, a, b)
	case "setp":
		if len(in.Operands) == 3 {
			return pick(holds(in.Modifiers[0], order), 1, 0)
		}
	}
	return traced{}
}

// highProduct is the upper half of the product of two extended values. Compilers divide by a constant with it.
func highProduct(a, b uint64, t ptx.Type) uint64 {
	if t.Size() < 8 {
		return a * b >> (8 * t.Size())
	}
	high, _ := mathbits.Mul64(a, b)
	if signed(t) {
		high -= a>>63*b + b>>63*a
	}
	return high
}

func holds(comparison string, order int) bool {
	switch comparison {
	case "eq":
		return order == 0
	case "lt", "lo":
		return order < 0
	case "le", "ls":
		return order <= 0
	case "gt", "hi":
		return order > 0
	case "ge", "hs":
		return order >= 0
	}
	return order != 0
}
