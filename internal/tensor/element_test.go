package tensor

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/big"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

func bigFloat(text string) *big.Float {
	x, _, err := big.ParseFloat(text, 0, 512, big.ToNearestEven)
	return must(x, err)
}

func TestEncodeAndParse(t *testing.T) {
	for _, c := range []struct {
		typ          graph.Type
		number, want string
		reason       error
	}{
		{graph.U64, "18446744073709551615", "18446744073709551615", nil},
		{graph.U64, "18446744073709551616", "", ErrRange},
		{graph.I64, "-9223372036854775808", "-9223372036854775808", nil},
		{graph.I64, "9223372036854775808", "", ErrRange},
		{graph.I64, "9007199254740993.0", "9007199254740993", nil},
		{graph.I64, "9007199254740993.5", "", ErrFraction},
		{graph.I8, "-128", "-128", nil},
		{graph.I8, "-129", "", ErrRange},
		{graph.U8, "-1", "", ErrRange},
		{graph.U8, "-0", "0", nil},
		{graph.U32, "3.5", "", ErrFraction},
		{graph.I32, "1e3", "1000", nil},
		{graph.F32, "0.1", "0.1", nil},
		{graph.F32, "-0", "-0", nil},
		{graph.F32, "2147483648", "2147483648", nil},
		{graph.F32, "1e39", "", ErrRange},
		{graph.F32, "1e-400", "0", nil},
		{graph.F32, "1.00000005960464477539062500001", "1.0000001", nil},
		{graph.F64, "1e100000", "", ErrRange},
		{graph.F16, "65519", "65504", nil},
		{graph.F16, "65520", "", ErrRange},
		{graph.BF16, "3.14159", "3.14", nil},
	} {
		encoded, err := Encode(c.typ, bigFloat(c.number))
		parsed, parseErr := Parse(c.typ, c.number)
		if !errors.Is(err, c.reason) || !errors.Is(parseErr, c.reason) || !bytes.Equal(encoded, parsed) || err == nil && Text(c.typ, encoded) != c.want {
			t.Errorf("%s %s: Encode gives %x, %v and Parse %x, %v; want %s, %v", c.typ, c.number, encoded, err, parsed, parseErr, c.want, c.reason)
		}
	}
	if _, err := Encode(graph.F32, new(big.Float).SetInf(false)); !errors.Is(err, ErrRange) {
		t.Errorf("an infinity from arithmetic gives %v", err)
	}
}

func TestEvery16BitFloat(t *testing.T) {
	for _, typ := range []graph.Type{graph.F16, graph.BF16} {
		for bits := uint64(0); finite(fromBits(typ, bits+1)); bits++ {
			element := le.AppendUint16(nil, uint16(bits))
			if back := must(Parse(typ, Text(typ, element))); !bytes.Equal(back, element) {
				t.Fatalf("%s %#x comes back from text as %x", typ, bits, back)
			}
			middle := (fromBits(typ, bits) + fromBits(typ, bits+1)) / 2
			got := [3]uint64{floatBits(typ, math.Nextafter(middle, 0)), floatBits(typ, middle), floatBits(typ, math.Nextafter(middle, math.Inf(1)))}
			if want := [3]uint64{bits, bits + bits&1, bits + 1}; got != want {
				t.Fatalf("%s around %v rounds to %#x, want %#x", typ, middle, got, want)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	for typ := graph.F16; typ.Float(); typ++ {
		if got, want := string(AppendJSON(nil, typ, pack(typ, "1.5 nan inf -inf -0"))), `1.5,"nan","inf","-inf",-0.0`; got != want {
			t.Errorf("%s: got %s, want %s", typ, got, want)
		}
	}
}

func TestAlwaysConverts(t *testing.T) {
	for from := graph.F16; from <= graph.U64; from++ {
		size := int(from.Size())
		extremes := append(bytes.Repeat([]byte{0xff}, 2*size-1), 0x7f)
		if from.Float() {
			_, highest := finiteRange(from)
			storeBits(from, extremes, floatBits(from, highest))
		}
		for to := graph.F16; to <= graph.U64; to++ {
			if err := convert(make([]byte, 2*to.Size()), to, extremes, from, 0); alwaysConverts(from, to) && err != nil {
				t.Error(err)
			}
		}
	}
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		typ              graph.Type
		actual, expected string
		rtol, atol       float64
		differing        int64
		maxError         float64
	}{
		{graph.F32, "0 inf", "-0 inf", 0, 0, 0, 0},
		{graph.F32, "nan 1", "nan 1", 1, 1, 1, math.NaN()},
		{graph.F32, "1 -inf", "inf inf", 1, 1, 2, math.Inf(1)},
		{graph.F16, "101 103", "100 100", 0.01, 1, 1, 3},
		{graph.U64, "18446744073709551615 1", "18446744073709551614 1", 0, 0, 1, 1},
		{graph.I64, "-9223372036854775808 -1", "9223372036854775807 1", 0, 2, 1, 1 << 64},
	} {
		got := must(Compare(inMemory(pack(c.typ, c.actual)), inMemory(pack(c.typ, c.expected)), c.typ, graph.Shape{2}, c.rtol, c.atol))
		if got.Differing != c.differing || cmp.Compare(got.MaxError, c.maxError) != 0 {
			t.Errorf("%v: got %+v", c, got)
		}
	}
	actual := make([]byte, 5<<20)
	actual[len(actual)-2] = 7
	got := must(Compare(inMemory(actual), inMemory(make([]byte, len(actual))), graph.U8, graph.Shape{5 << 10, 1 << 10}, 0, 0))
	if first := got.First[0]; first.Index.String() != "[5119, 1022]" || first.Actual != "7" || first.Expected != "0" {
		t.Errorf("got %+v", got)
	}
}
