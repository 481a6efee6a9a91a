package config

import (
	"math"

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
