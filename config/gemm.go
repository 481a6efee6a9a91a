package config

import (
	"math"

	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// operand is a matrix of a gemm, by the name of its attribute.
type operand struct {
	name string
	*buffer
	transposed bool
}

// extent is the operand's rows (axis 0) or columns (axis 1) after any
// transposing, or zero where it is not a matrix or a batch of them.
func (o operand) extent(axis int) int64 {
	if o.transposed {
		axis = 1 - axis
	}
	if rank := len(o.shape); rank == 2 || rank == 3 {
		return o.shape[rank-2+axis]
	}
	return 0
}

func (o operand) batch() int64 {
	if len(o.shape) == 3 {
		return o.shape[0]
	}
	return 0
}

func (t *task) gemm() graph.Op {
	a := operand{"a", required(t, "a", t.asOperand), t.flag("transpose_a")}
	b := operand{"b", required(t, "b", t.asOperand), t.flag("transpose_b")}
	c := operand{"c", required(t, "c", t.asOperand), false}
	g := &graph.Gemm{Alpha: optional(t, "alpha", 1, value.Value.AsFloat), Beta: optional(t, "beta", 0, value.Value.AsFloat), TF32: t.flag("tf32")}
	if t.failed {
		return g
	}
	switch {
	case !a.element.Float():
		t.refuse("a", "a gemm multiplies f16, bf16, f32 or f64, not %s", a.element)
	case b.element != a.element:
		t.refuse("b", "its type is %s, but that of a is %s", b.element, a.element)
	case c.element != a.element && (c.element != graph.F32 || a.element == graph.F64):
		t.refuse("c", "its type is %s, but a product of %s is of that type, or of f32 from a 16-bit one", c.element, a.element)
	case c.region.Overlaps(a.region) || c.region.Overlaps(b.region):
		t.refuse("c", "it overlaps a or b, which are read while it is written")
	}
	if a.element != graph.F64 && max(math.Abs(g.Alpha), math.Abs(g.Beta)) > math.MaxFloat32 {
		t.refuse("alpha", "alpha and beta must be within the range of f32")
	}
	g.M, g.N = t.dimension("m", 0, a.extent(0), c.extent(0)), t.dimension("n", 0, b.extent(1), c.extent(1))
	g.K, g.Batch = t.dimension("k", 0, a.extent(1), b.extent(0)), t.dimension("batch", 1, a.batch(), b.batch(), c.batch())
	if !t.failed {
		g.A, g.B, g.C = t.matrix(a, g.M, g.K, g.Batch), t.matrix(b, g.K, g.N, g.Batch), t.matrix(c, g.M, g.N, g.Batch)
	}
	if !t.failed && g.Batch > 1 && g.C.Stride < g.N {
		t.refuse("stride_c", "the products of the batch would overwrite each other")
	}
	return g
}

// dimension is an attribute, or else what the operands that tell it agree on, or else the fallback.
func (t *task) dimension(name string, fallback int64, told ...int64) int64 {
	if t.has(name) {
		return t.integer(name, 1, 1, math.MaxInt32)
	}
	var size int64
	for _, extent := range told {
		if size != 0 && extent != 0 && extent != size {
			t.fail(t.block.Span, "Mismatched shapes for "+name, "By one matrix %s is %d, and by another %d.", name, size, extent)
		}
		size = max(size, extent)
	}
	if size = max(size, fallback); size == 0 || size > math.MaxInt32 {
		t.fail(t.block.Span, "Missing attribute "+name, "%s is from 1 to %d, and is inferred only from buffers with two axes, or three for a batch.", name, math.MaxInt32)
	}
	return size
}

// matrix lays out an operand that has so many rows and columns after any transposing.
func (t *task) matrix(o operand, rows, columns, batch int64) graph.Matrix {
	if o.transposed {
		rows, columns = columns, rows
	}
	m := graph.Matrix{Region: o.region, Type: o.element, Transpose: o.transposed, Leading: t.integer("ld"+o.name, columns, columns, math.MaxInt32)}
	m.Stride = t.integer("stride_"+o.name, rows*m.Leading, 0, maxBufferBytes)
	if reach := float64(batch-1)*float64(m.Stride) + float64(rows-1)*float64(m.Leading) + float64(columns); reach > float64(o.length()) {
		t.refuse(o.name, "it has %d elements, but a batch of %d matrices of %d by %d reaches %.0f", o.length(), batch, rows, columns, reach)
	}
	return m
}
