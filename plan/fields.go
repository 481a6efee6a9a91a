package plan

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/phrase"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// effect is what a difference takes, from least to most.
type effect uint8

const (
	cosmetic effect = iota
	inPlace
	rebuilds
)

// differ compares two nodes, field by field.
type differ struct {
	*planner
	// describe collects the fields that differ.
	describe bool
	// placed also counts a buffer's new device address as a difference.
	placed bool
	// byKernelCode compares a kernel's own code, not its whole program.
	byKernelCode bool

	effect effect
	fields []Field
	// cause is the first field that rebuilds.
	cause Field
}

func (d *differ) differs(e effect, name, before, after string) {
	field := Field{Name: name, Before: before, After: after}
	if e == rebuilds && d.effect < rebuilds {
		d.cause = field
	}
	if d.effect = max(d.effect, e); d.describe {
		d.fields = append(d.fields, field)
	}
}

func compare[T comparable](d *differ, e effect, name string, before, after T) {
	if before != after {
		d.differs(e, name, fmt.Sprint(before), fmt.Sprint(after))
	}
}

// node is the one table of what an instantiated graph accepts in place. Bodies
// are compared by the caller. A test edits every field of every op, so that
// none can be left out.
func (d *differ) node(a, b *graph.Node) {
	compare(d, rebuilds, "device", a.Device, b.Device)
	compare(d, inPlace, "enabled", !a.Disabled, !b.Disabled)
	if a.Op == b.Op && len(d.renamed) == 0 && len(d.relocated) == 0 {
		return
	}
	if a.Op.Kind() != b.Op.Kind() {
		d.differs(rebuilds, "kind", a.Op.Kind(), b.Op.Kind())
		return
	}
	switch after := b.Op.(type) {
	case *graph.Kernel:
		d.kernel(a.Op.(*graph.Kernel), after)
	case *graph.Memcpy:
		before := a.Op.(*graph.Memcpy)
		d.copied("from", before.From, after.From)
		d.copied("to", before.To, after.To)
	case *graph.Memset:
		d.memset(a.Op.(*graph.Memset), after)
	case *graph.Gemm:
		d.gemm(a.Op.(*graph.Gemm), after)
	case *graph.Host:
		d.host(a.Op.(*graph.Host), after)
	case *graph.Barrier:
	case *graph.EventRecord:
		compare(d, inPlace, "event", a.Op.(*graph.EventRecord).External, after.External)
	case *graph.EventWait:
		// A wait on a record of the same graph is only its edge.
		before := a.Op.(*graph.EventWait)
		compare(d, either(before.External == "" || after.External == "", rebuilds, inPlace), "event", before.External, after.External)
	case *graph.Conditional:
		before := a.Op.(*graph.Conditional)
		d.region("condition", before.Condition, after.Condition)
		compare(d, rebuilds, "else", before.HasElse, after.HasElse)
	case *graph.Loop:
		before := a.Op.(*graph.Loop)
		d.region("while", before.While, after.While)
		d.region("index", before.Index, after.Index)
		compare(d, inPlace, "max_iterations", before.MaxIterations, after.MaxIterations)
		compare(d, inPlace, "on_limit", either(before.FailAtLimit, "error", "stop"), either(after.FailAtLimit, "error", "stop"))
	default:
		d.differs(rebuilds, "kind", a.Op.Kind(), b.Op.Kind())
	}
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (d *differ) kernel(a, b *graph.Kernel) {
	if a.Entry != b.Entry {
		d.differs(inPlace, "function", either(a.Function == b.Function, a.Entry, a.Function), either(a.Function == b.Function, b.Entry, b.Function))
	} else if a.Program != b.Program && !(d.byKernelCode && d.sameKernelCode(a, b)) {
		d.differs(inPlace, "code", shortDigest(a.Program), shortDigest(b.Program))
	}
	compare(d, inPlace, "grid", a.Grid, b.Grid)
	compare(d, inPlace, "block", a.Block, b.Block)
	compare(d, inPlace, "shared_memory", a.SharedMemory, b.SharedMemory)
	// The driver refuses new attributes, but for a cluster size, which it may silently keep.
	compare(d, rebuilds, "cluster", a.Cluster, b.Cluster)
	compare(d, rebuilds, "cooperative", a.Cooperative, b.Cooperative)
	compare(d, rebuilds, "priority", a.Priority, b.Priority)
	compare(d, cosmetic, "fusible", a.Fusible, b.Fusible)
	for i := range max(len(a.Args), len(b.Args)) {
		if i < len(a.Args) && i < len(b.Args) && d.sameArg(&a.Args[i], &b.Args[i]) {
			continue
		}
		if d.effect = max(d.effect, inPlace); d.describe {
			d.differs(inPlace, "args["+strconv.Itoa(i)+"]", phrase.Arg(a.Args, i, d.oldBuffer), phrase.Arg(b.Args, i, d.Buffer))
		}
	}
}

func (d *differ) sameArg(a, b *graph.Arg) bool {
	return bytes.Equal(a.Bytes, b.Bytes) && slices.EqualFunc(a.Counters, b.Counters, sameCounter) &&
		slices.EqualFunc(a.Pointers, b.Pointers, func(a, b graph.Pointer) bool { return a.At == b.At && d.sameStart(a.To, b.To) })
}

func sameCounter(a, b graph.Counter) bool {
	a.Since = b.Since
	return a == b
}

// sameStart reports whether two regions give the driver the same pointer.
func (d *differ) sameStart(a, b graph.Region) bool {
	if to, ok := d.renamed[a.Buffer]; ok {
		a.Buffer = to
	}
	return a.Buffer == b.Buffer && a.Offset == b.Offset && !(d.placed && d.relocated[b.Buffer])
}

func (d *differ) region(name string, a, b graph.Region) {
	if !d.sameStart(a, b) || a.Size != b.Size {
		before, after := phrase.Region(a, d.oldBuffer), phrase.Region(b, d.Buffer)
		if before == after {
			before, after = fmt.Sprintf("%s (%d bytes)", before, a.Size), fmt.Sprintf("%s (%d bytes)", after, b.Size)
		}
		d.differs(inPlace, name, before, after)
	}
}

// transferred compares an end of a copy or fill, whose kind of memory and device CUDA fixes at instantiation.
func (d *differ) transferred(name string, a, b graph.Region) {
	d.region(name, a, b)
	if d.placed {
		before, after := d.oldBuffer(a.Buffer), d.Buffer(b.Buffer)
		compare(d, rebuilds, name+" memory", memoryName(before), memoryName(after))
		compare(d, rebuilds, name+" device", before.Device, after.Device)
	}
}

// copied compares an end of a copy, to which a program's variable is a kind of memory of its own.
func (d *differ) copied(name string, a, b graph.Region) {
	if d.transferred(name, a, b); d.placed {
		kind := func(b *graph.Buffer) string { return either(b.Symbol.Name == "", "a buffer", "a program's variable") }
		compare(d, rebuilds, name, kind(d.oldBuffer(a.Buffer)), kind(d.Buffer(b.Buffer)))
	}
}

func (d *differ) memset(a, b *graph.Memset) {
	d.transferred("to", a.To, b.To)
	// A fill node takes elements of up to 4 bytes; wider ones take a kernel.
	if (a.Type.Size() == 8) != (b.Type.Size() == 8) {
		d.differs(rebuilds, "type", a.Type.String(), b.Type.String())
	}
	if !bytes.Equal(a.Value, b.Value) {
		d.differs(inPlace, "value", tensor.Text(a.Type, a.Value), tensor.Text(b.Type, b.Value))
	}
}

// gemm rebuilds for all that cuBLAS picks its kernels by.
func (d *differ) gemm(a, b *graph.Gemm) {
	d.matrix("a", a.A, b.A)
	d.matrix("b", a.B, b.B)
	d.matrix("c", a.C, b.C)
	compare(d, rebuilds, "m", a.M, b.M)
	compare(d, rebuilds, "n", a.N, b.N)
	compare(d, rebuilds, "k", a.K, b.K)
	compare(d, rebuilds, "batch", a.Batch, b.Batch)
	compare(d, rebuilds, "tf32", a.TF32, b.TF32)
	// Without a product, cuBLAS launches other kernels, or none.
	e := either(a.Alpha == 0 || b.Alpha == 0, rebuilds, inPlace)
	d.factor(e, "alpha", a.Alpha, b.Alpha)
	d.factor(e, "beta", a.Beta, b.Beta)
}

func (d *differ) factor(e effect, name string, a, b float64) {
	if math.Float64bits(a) != math.Float64bits(b) {
		d.differs(e, name, fmt.Sprint(a), fmt.Sprint(b))
	}
}

func (d *differ) matrix(name string, a, b graph.Matrix) {
	d.region(name, a.Region, b.Region)
	compare(d, rebuilds, name+" type", a.Type, b.Type)
	compare(d, rebuilds, "transpose_"+name, a.Transpose, b.Transpose)
	compare(d, rebuilds, "ld"+name, a.Leading, b.Leading)
	compare(d, rebuilds, "stride_"+name, a.Stride, b.Stride)
}

func (d *differ) host(a, b *graph.Host) {
	compare(d, inPlace, "function", a.Function, b.Function)
	compare(d, inPlace, "file", a.File, b.File)
	compare(d, inPlace, "number of args", len(a.Args), len(b.Args))
	for i := range min(len(a.Args), len(b.Args)) {
		name := "args[" + strconv.Itoa(i) + "]"
		d.region(name, a.Args[i].Region, b.Args[i].Region)
		compare(d, inPlace, name+" type", a.Args[i].Type, b.Args[i].Type)
	}
}
