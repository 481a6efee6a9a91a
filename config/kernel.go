package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
)

// CUDA's limits on a launch, on every GPU that the compiler can target.
const (
	maxBlockThreads  = 1024
	maxClusterBlocks = 8
	maxSharedMemory  = 227 << 10
)

var (
	maxBlock   = [3]int64{1024, 1024, 64}
	maxGrid    = [3]int64{math.MaxInt32, math.MaxUint16, math.MaxUint16}
	maxThreads = [3]int64{1 << 62, 1 << 62, 1 << 62}
	maxCluster = [3]int64{maxClusterBlocks, maxClusterBlocks, maxClusterBlocks}
)

// pattern is the first instance of a kernel block whose others differ only in some of their arguments.
type pattern struct {
	kernel        *graph.Kernel
	args          []*syntax.Expr
	program       *program
	code          *compiler.Kernel
	reads, writes []graph.Region
}

func (t *task) onlyArgumentsVary() bool {
	return !slices.ContainsFunc(t.block.Attrs, func(a syntax.Attr) bool {
		return a.Expr.PerInstance && (a.Name != "args" || a.Expr.Form != syntax.Tuple) && a.Name != "enabled" && a.Name != "depends_on" && a.Name != "stream"
	})
}

// kernelLike evaluates just the arguments that vary, and shares the rest with the pattern.
func (t *task) kernelLike(first *pattern) graph.Op {
	k := *first.kernel
	k.Args = slices.Clone(k.Args)
	t.Spend(t.block.Span, eval.StepsPerElement*int64(len(k.Args)))
	sameMemory := true
	for i, e := range first.args {
		if !e.PerInstance {
			continue
		}
		param := &first.code.Params[i]
		if v := t.Eval(e); v.Valid() && t.Spend(e.Span, int64(param.Size)/2) {
			k.Args[i] = t.argument(first.code, param, i, v, make([]byte, param.Size))
		} else {
			t.failed = true
		}
		sameMemory = sameMemory && param.Kind == compiler.Scalar && param.Size < pointerSize
	}
	if !sameMemory && !t.failed {
		k.Touches = t.touches(first.program, first.code, k.Args, first.reads, first.writes)
	}
	return &k
}

func (t *task) kernel() graph.Op {
	if t.pattern != nil {
		return t.kernelLike(t.pattern)
	}
	p := required(t, "program", asProgram)
	name := optional(t, "function", t.cell.decl.Name, value.Value.AsString)
	var code *compiler.Kernel
	if !t.failed && t.codeFor(want{program: p, name: name}) {
		var err error
		code, err = p.kernel(name)
		t.check("function", t.at("function"), err)
	}
	k := &graph.Kernel{
		Cooperative: t.flag("cooperative"), Fusible: t.flag("fusible"),
		Priority: int(t.integer("priority", 0, math.MinInt32, math.MaxInt32)),
	}
	t.launch(k, code)
	given, e := t.get("args")
	if e != nil && given.Kind() != value.List {
		t.check("args", e.Span, given.Mismatch("a list"))
	} else if code != nil && given.Valid() {
		k.Program, k.Entry, k.Function, k.Args = p.loadable.ID, code.Entry, code.Name, t.arguments(given, code)
	}
	region := func(v value.Value) (graph.Region, error) {
		b, err := t.asOperand(v)
		if err != nil {
			return graph.Region{}, err
		}
		return b.region, nil
	}
	if reads, writes := elements(t, "reads", region), elements(t, "writes", region); !t.failed {
		k.Touches = t.touches(p, code, k.Args, reads, writes)
		if t.Repeating && e != nil && e.Form == syntax.Tuple && len(code.Params) == len(k.Args) && t.onlyArgumentsVary() {
			t.pattern = &pattern{k, e.Args, p, code, reads, writes}
		}
	}
	return k
}

// extents reads one to three numbers, for x, y and z. The ones left out are 1.
func (t *task) extents(name string, least int64, most [3]int64) (extents [3]int64, given bool) {
	extents = [3]int64{1, 1, 1}
	v, e := t.get(name)
	if e == nil {
		return extents, !v.Valid()
	}
	items := v.Items()
	if v.Kind() != value.List {
		items = []value.Value{v}
	}
	if len(items) < 1 || len(items) > len(extents) {
		t.refuse(name, "one to three numbers are required, for x, y and z, not %d", len(items))
		return extents, true
	}
	for i, item := range items {
		if n, err := inRange(item, least, most[i]); t.check(name, e.Element(i), err) {
			extents[i] = n
		}
	}
	return extents, true
}

func dim3(extents [3]int64) graph.Dim3 {
	return graph.Dim3{uint32(extents[0]), uint32(extents[1]), uint32(extents[2])}
}

// launch sets the shape of the launch. Code is nil where it is not known.
func (t *task) launch(k *graph.Kernel, code *compiler.Kernel) {
	block, hasBlock := t.extents("block", 1, maxBlock)
	shared := t.integer("shared_memory", -1, 0, maxSharedMemory)
	k.Block, k.SharedMemory = dim3(block), uint32(max(shared, 0))
	switch {
	case k.Block.Count() > maxBlockThreads:
		t.refuse("block", "%s is %d threads, and the limit is %d", k.Block, k.Block.Count(), maxBlockThreads)
	case code == nil || t.failed:
	case !hasBlock && code.RequiredBlock == graph.Dim3{}:
		t.fail(t.block.Span, "Missing attribute block", "A kernel requires block, its threads in each block, such as [256].")
	case !hasBlock:
		k.Block = code.RequiredBlock
	case code.RequiredBlock != graph.Dim3{} && k.Block != code.RequiredBlock:
		t.refuse("block", "the kernel %s was compiled for a block of %s", code.Name, code.RequiredBlock)
	case code.MaxThreads > 0 && k.Block.Count() > code.MaxThreads:
		t.refuse("block", "the kernel %s was compiled for blocks of at most %d threads", code.Name, code.MaxThreads)
	}
	if code != nil && code.ExternShared && shared < 0 && !t.has("shared_memory") {
		t.fail(t.block.Span, "Missing attribute shared_memory", "%s uses extern shared memory, so the kernel must give its size in bytes.", code.Name)
	}

	grid, hasGrid := t.extents("grid", 0, maxGrid)
	threads, hasThreads := t.extents("threads", 0, maxThreads)
	if hasGrid == hasThreads {
		t.fail(t.at("threads"), "Invalid launch", "A kernel takes exactly one of grid, in blocks, and threads, which is rounded up to whole blocks.")
	} else if hasThreads && !t.failed {
		for i, n := range threads {
			width := max(int64(k.Block[i]), 1)
			if grid[i] = (n + width - 1) / width; grid[i] > maxGrid[i] {
				t.refuse("threads", "%d threads take %d blocks along %c, and the limit is %d", n, grid[i], 'x'+i, maxGrid[i])
			}
		}
	}
	k.Grid = dim3(grid)

	// A size that the code names is an attribute too, so that a change to it plans a rebuild.
	var required graph.Dim3
	if code != nil {
		required = code.RequiredCluster
	}
	cluster, given := t.extents("cluster", 1, maxCluster)
	if k.Cluster = required; given {
		k.Cluster = dim3(cluster)
	}
	switch c := k.Cluster; {
	case t.failed || c == graph.Dim3{}:
	case required != graph.Dim3{} && c != required:
		t.refuse("cluster", "the kernel %s was compiled for clusters of %s", code.Name, required)
	case c.Count() > maxClusterBlocks || c.Count() == 0:
		t.refuse("cluster", "%s is %d blocks, and the limit is %d", c, c.Count(), maxClusterBlocks)
	case k.Grid[0]%c[0]+k.Grid[1]%c[1]+k.Grid[2]%c[2] != 0:
		t.refuse("cluster", "the grid %s is not a whole number of clusters of %s", k.Grid, c)
	}
}

// touches is what the code shows, but for the reads and the writes that the config declares.
func (t *task) touches(p *program, code *compiler.Kernel, args []graph.Arg, reads, writes []graph.Region) graph.Access {
	// Nobody can declare a variable that has no buffer, so those are always inferred.
	access := graph.Access{Reads: slices.Clone(reads), Writes: slices.Clone(writes)}
	add := func(region graph.Region, read, write, declarable bool) {
		if read && (reads == nil || !declarable) {
			access.Reads = append(access.Reads, region)
		}
		if write && (writes == nil || !declarable) {
			access.Writes = append(access.Writes, region)
		}
	}
	addVariable := func(symbol string, read, write bool) {
		t.read(&t.pass.symbolsSeen)
		region, declared := t.pass.symbols[graph.Symbol{Program: p.loadable.ID, Name: symbol}]
		if !declared {
			region = graph.Region{Buffer: p.address.Key(symbol), Size: 1}
		}
		add(region, read, write, declared)
	}
	opaque := code.Opaque
	for _, use := range code.Accesses {
		if use.Symbol != "" {
			addVariable(use.Symbol, use.Read, use.Write)
			continue
		}
		arg, found := &args[use.Param], false
		for _, pointer := range arg.Pointers {
			if pointer.At == use.Offset || use.Offset == compiler.AnyOffset {
				add(pointer.To, use.Read, use.Write, true)
				found = true
			}
		}
		if !found && use.Certain && holdsNumber(arg, use.Offset) {
			opaque = cmp.Or(opaque, fmt.Sprintf("args[%d] gives it an address as a number", use.Param))
		}
	}
	if code.Unchecked || opaque != "" {
		for _, arg := range args {
			for _, pointer := range arg.Pointers {
				add(pointer.To, true, true, true)
			}
		}
		for _, variable := range p.code.Variables {
			addVariable(variable.Symbol, true, !variable.Constant)
		}
	}
	if access.Opaque = opaque != "" && (reads == nil || writes == nil); access.Opaque {
		t.warn(t.block.Span, "Opaque kernel "+code.Name, "What it touches cannot be inferred: %s. It is ordered against every other node "+
			"until it declares both reads = [...] and writes = [...].", opaque)
	}
	t.Spend(t.block.Span, eval.StepsPerElement*int64(len(access.Reads)+len(access.Writes)))
	access.Reads, access.Writes = canonical(access.Reads), canonical(access.Writes)
	return access
}

// holdsNumber reports whether the bytes of an address in an argument are other than null.
func holdsNumber(arg *graph.Arg, offset int) bool {
	bytes := arg.Bytes
	if offset != compiler.AnyOffset {
		bytes = bytes[min(offset, len(bytes)):min(offset+pointerSize, len(bytes))]
	}
	return slices.ContainsFunc(bytes, func(b byte) bool { return b != 0 }) ||
		slices.ContainsFunc(arg.Counters, func(c graph.Counter) bool { return c.At == offset || offset == compiler.AnyOffset })
}

// canonical sorts regions and drops repeats, so that the order of listing them is no change.
func canonical(regions []graph.Region) []graph.Region {
	if len(regions) == 0 {
		return nil
	}
	slices.SortFunc(regions, func(a, b graph.Region) int {
		return cmp.Or(cmp.Compare(a.Buffer, b.Buffer), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	return slices.Compact(regions)
}
