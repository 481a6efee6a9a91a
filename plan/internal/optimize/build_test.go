package optimize

import (
	_ "embed"
	"encoding/binary"
	"math"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

//go:embed testdata/kernels.ptx
var kernelsPTX string

var (
	passes = Options{Passes: true}
	hopper = Options{Passes: true, Targets: []graph.Target{{Arch: 90}}}
)

// pipeline builds a graph of the test kernels.
type pipeline struct {
	graph.Graph
	named int
}

func newPipeline() *pipeline {
	return &pipeline{Graph: graph.Graph{Programs: []*graph.Program{{Address: "program.p", ID: graph.Digest{1}, PTX: kernelsPTX}}}}
}

// buffer adds one of so many floats.
func (p *pipeline) buffer(length int64, transient bool) graph.Region {
	b := graph.Buffer{Address: graph.Address("buffer.b").Index(len(p.Buffers)), Type: graph.F32, Shape: graph.Shape{length}, Alignment: 256, Transient: transient}
	p.Buffers = append(p.Buffers, b)
	return b.Region()
}

func (p *pipeline) node(op graph.Op) graph.Node {
	p.named++
	return graph.Node{Address: graph.Address(op.Kind() + ".n").Index(p.named), Pos: graph.Pos{File: "main.hcl", Line: p.named}, Op: op}
}

func (p *pipeline) add(op graph.Op) *graph.Node {
	p.Nodes = append(p.Nodes, p.node(op))
	return &p.Nodes[len(p.Nodes)-1]
}

func u32(value uint32) graph.Arg {
	return graph.Arg{Type: graph.U32, Bytes: binary.LittleEndian.AppendUint32(nil, value)}
}

func f32(value float32) graph.Arg {
	return graph.Arg{Type: graph.F32, Bytes: u32(math.Float32bits(value)).Bytes}
}

// launch is a fusible kernel with a thread for each of n elements.
func launch(entry string, in, out graph.Region, a float32, n uint32) *graph.Kernel {
	pointer := func(to graph.Region) graph.Arg {
		return graph.Arg{Bytes: make([]byte, 8), Pointers: []graph.Pointer{{To: to}}}
	}
	op := &graph.Kernel{
		Program: graph.Digest{1}, Entry: entry, Function: entry, Fusible: true,
		Grid: graph.Dim3{(n + 127) / 128, 1, 1}, Block: graph.Dim3{128, 1, 1},
		Args:    []graph.Arg{pointer(in), pointer(out), f32(a), u32(n)},
		Touches: graph.Access{Reads: []graph.Region{in}, Writes: []graph.Region{out}},
	}
	if entry == "axpy" || entry == "counted" {
		op.Touches.Reads = append(op.Touches.Reads, out)
	}
	return op
}

// row is kernels that each read what the one before wrote, through transients.
func row(n uint32, fusible bool, entries ...string) *pipeline {
	p := newPipeline()
	in := p.buffer(int64(n), false)
	for i, entry := range entries {
		out := p.buffer(int64(n), i < len(entries)-1)
		op := launch(entry, in, out, 1.1, n)
		op.Fusible, in = fusible, out
		p.add(op)
	}
	return p
}

// inPlace is kernels that all update one buffer.
func inPlace(count int, n uint32, fusible bool) *pipeline {
	p := newPipeline()
	x := p.buffer(int64(n), false)
	for i := range count {
		op := launch([]string{"times", "plus"}[i%2], x, x, 0.999, n)
		op.Fusible = fusible
		p.add(op)
	}
	return p
}

func alternating(count int) []string { return slices.Repeat([]string{"scale", "shift"}, count/2) }

// edited is a graph with one kernel changed, as a loader would give it.
func edited(g *graph.Graph, at int, edit func(*graph.Node, *graph.Kernel)) *graph.Graph {
	next := *g
	next.Nodes = slices.Clone(g.Nodes)
	op := *g.Nodes[at].Op.(*graph.Kernel)
	op.Args = slices.Clone(op.Args)
	next.Nodes[at].Op = &op
	edit(&next.Nodes[at], &op)
	return &next
}

func newScalar(_ *graph.Node, op *graph.Kernel) { op.Args[2] = f32(0.7) }

func kernelAt(r *Result, at int) *graph.Kernel { return r.Graph.Nodes[at].Op.(*graph.Kernel) }

func codeOf(r *Result, op *graph.Kernel) string {
	return r.Graph.Programs[slices.IndexFunc(r.Graph.Programs, func(p *graph.Program) bool { return p.ID == op.Program })].PTX
}
