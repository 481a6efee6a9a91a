package machine

import (
	"strconv"
	"strings"

	"github.com/gplan-dev/gplan/internal/ptx"
)

// dataType is an instruction's type.
type dataType struct {
	name ptx.Type
	// width is the bits of one element. A pair, like f16x2, has two.
	width  uint
	pair   bool
	signed bool
	// format is zero for anything but a float.
	format format
}

var (
	b32 = dataType{name: "b32", width: 32}
	b64 = dataType{name: "b64", width: 64}
)

func typeNamed(name string) (dataType, bool) {
	element, pair := strings.CutSuffix(name, "x2")
	t := dataType{name: ptx.Type(name), pair: pair}
	switch element {
	case "pred":
		t.width = 1
	case "b8", "b16", "b32", "b64", "b128", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64":
		width, _ := strconv.Atoi(element[1:])
		t.width, t.signed = uint(width), element[0] == 's'
	case "f16":
		t.format = half
	case "bf16":
		t.format = bfloat
	case "f32":
		t.format = single
	case "f64":
		t.format = double
	case "e4m3":
		t.format = e4m3
	case "e5m2":
		t.format = e5m2
	default:
		return dataType{}, false
	}
	if t.isFloat() {
		t.width = t.format.width()
	}
	return t, !pair || t.width == 16 || t.width == 8 && t.isFloat()
}

func (t dataType) isFloat() bool     { return t.format != format{} }
func (t dataType) isInteger() bool   { return !t.isFloat() && t.width >= 8 && t.width <= 64 }
func (t dataType) isPredicate() bool { return t.width == 1 }

// size is in bytes.
func (t dataType) size() uint64 { return uint64(t.width) / 8 << bit(t.pair) }

// extension widens an integer to 64 bits without a branch.
type extension struct{ mask, sign uint64 }

func (t dataType) extension() extension {
	return extension{lowBits(t.width), bit(t.signed) << (t.width - 1)}
}

func (e extension) of(x uint64) uint64 { return x&e.mask ^ e.sign - e.sign }

// rank orders integers of the type as unsigned numbers.
func (e extension) rank(x uint64) uint64 { return x&e.mask ^ e.sign }

// clamp saturates to a type of up to 32 bits.
func (e extension) clamp(x int64) uint64 {
	return uint64(min(max(x, -int64(e.sign)), int64(e.mask-e.sign)))
}

// each applies f to each element, if the type is a pair.
func (t dataType) each(f laneFunc) laneFunc {
	if !t.pair {
		return f
	}
	return func(a, b, c uint64) uint64 { return f(a, b, c)&0xffff | f(a>>16, b>>16, c>>16)<<16 }
}
