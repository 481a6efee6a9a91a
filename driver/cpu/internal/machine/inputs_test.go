package machine

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
)

// A case's first edgeCount² threads get every pair of edge values, and the rest get random ones.
const (
	edgeCount    = 48
	caseThreads  = 3072
	blockThreads = 128
)

func integerEdges(width uint) []uint64 {
	top := uint64(1) << (width - 1)
	edges := []uint64{0, 1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 257, top, top - 1, top + 1,
		0x7fff, 0x8000, 0xffff, 65519, 65520, 1 << 23, 1<<24 - 1, 1<<24 + 1, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<53 + 1,
		0x5555555555555555, 0x80ff7f01_80ff7f01, 1<<62 + 1<<38 + 1}
	for _, n := range []uint64{1, 2, 3, 32, 128, 129, 32769, 1<<31 + 1} {
		edges = append(edges, -n)
	}
	return edges
}

func floatEdges(f format) []uint64 {
	normal, one := uint64(1)<<f.fraction, f.round(1, nearestEven)
	positive := []uint64{0, 1, normal - 1, normal, one - 1, one, one + 1, f.infinity() - 1, f.infinity()}
	for _, x := range []float64{0.5, 1.5, 2.5, 128.5, 0x1p31, 0x1p63, 0x1p-25} {
		positive = append(positive, f.round(x, nearestEven))
	}
	edges := []uint64{f.sign() - 1, f.infinity() | f.quietBit() | f.sign() | 5, f.infinity() | 3, normal + 1, normal / 2}
	for _, x := range positive {
		edges = append(edges, x, x|f.sign())
	}
	for _, x := range []float64{3, 1.0 / 3, 255.5, 464, 65504, 65520, 0x1p32, 0x1p64, 0x1p-126 - 0x1p-151, 1 + 0x1p-11, 0x1p127} {
		edges = append(edges, f.round(x, nearestEven))
	}
	return edges
}

// randomValue favours values that are close enough in size to interact.
func randomValue(t dataType, random *rand.PCG) uint64 {
	x, choice := random.Uint64(), random.Uint64()
	if !t.isFloat() {
		return x >> (choice % 64 * (choice >> 8 & 1))
	}
	f := t.format
	x &^= lowBits(uint(choice>>16) % uint(f.fraction) * uint(choice>>8&1))
	switch rest := x &^ f.infinity(); choice % 8 {
	case 0, 1:
		return x
	case 2:
		return rest | choice>>32%3<<f.fraction
	default:
		return rest | (uint64(f.bias())-6+choice>>32%16)<<f.fraction
	}
}

// column is one input of every thread.
func column(index int, typeName string) []uint64 {
	t, _ := typeNamed(strings.Replace(typeName, "small", "u32", 1))
	if t.width <= 8 {
		t = dataType{width: 16}
	}
	edges := integerEdges(t.width)
	if t.isFloat() {
		edges = floatEdges(t.format)
	}
	random := rand.NewPCG(uint64(index), uint64(t.width))
	values := make([]uint64, caseThreads)
	for i := range values {
		switch {
		case i >= edgeCount*edgeCount:
			values[i] = randomValue(t, random)
		case index < 2:
			values[i] = edges[i/int(math.Pow(edgeCount, float64(index)))%edgeCount]
		default:
			values[i] = edges[random.Uint64()%edgeCount]
		}
		if t.pair {
			values[i] = values[i]&0xffff | randomValue(t, random)<<16
		}
		if typeName == "small" && values[i] > 255 {
			values[i] %= 70
		}
	}
	return values
}

// inputs lays out four words for each thread.
func inputs(types [4]string) []byte {
	data := make([]byte, caseThreads*32)
	for index, name := range types {
		for i, value := range column(index, name) {
			binary.LittleEndian.PutUint64(data[32*i+8*index:], value)
		}
	}
	return data
}
