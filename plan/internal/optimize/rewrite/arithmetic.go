package rewrite

import (
	"cmp"
	mathbits "math/bits"

	"github.com/gplan-dev/gplan/internal/ptx"
)

// extend widens the low bits that a type has.
func extend(value uint64, t ptx.Type) uint64 {
	unused := 64 - 8*min(max(t.Size(), 1), 8)
	if signed(t) {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

// execute gives the result of an instruction on integers, if its operands are known.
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
