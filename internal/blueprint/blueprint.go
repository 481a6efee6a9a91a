// Package blueprint is the part of a plan that only an engine and the command need.
package blueprint

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/record"
)

// Blueprint is hidden in a plan.Plan. It says where the plan's buffers lie,
// and how its nodes meet the instantiated graph.
type Blueprint struct {
	// Next is the state at the commit point. Its new arenas have no address yet.
	Prior, Next *record.State
	// Optimized is the graph that the device is given.
	Optimized *graph.Graph
	// Buffers are the new graph's, and Index finds them by address.
	Buffers []graph.Buffer
	Index   map[graph.Address]int
	// Carried holds the old index of each buffer, by its new one, that takes its contents to a new place.
	Carried map[int]int
	// Pools are the arenas of transient buffers, which no state records, and Offsets the places in them.
	Pools   []Pool
	Offsets map[graph.Address]int64
	// Pairs ties each optimized node to the instantiated graph, unless that is built anew.
	Pairs []Pair
	// ReloadCode says that the variables of loaded programs must start afresh.
	ReloadCode bool
}

// Pool is the arena of the transient buffers with one Device and Host.
type Pool struct {
	Device int
	Host   bool
	Size   int64
}

// Pair is the node of the instantiated graph that a node takes the place of.
type Pair struct {
	// Old indexes the same list in the instantiated graph.
	Old int
	// Changed says that the node has to be set.
	Changed bool
	Bodies  [][]Pair
}

// Buffer finds a buffer. It returns nil for a name that stands for a program's variable or a file.
func (b *Blueprint) Buffer(address graph.Address) *graph.Buffer {
	if i, ok := b.Index[address]; ok {
		return &b.Buffers[i]
	}
	return nil
}

// PoolOf is the pool of a transient buffer.
func (b *Blueprint) PoolOf(buffer *graph.Buffer) Pool {
	return b.Pools[slices.IndexFunc(b.Pools, func(p Pool) bool { return p.Device == buffer.Device && p.Host == buffer.Host })]
}

// SetupsAmong lists the optimized setups at some addresses, which are in the same order.
func (b *Blueprint) SetupsAmong(addresses []graph.Address) []graph.Setup {
	var setups []graph.Setup
	for _, i := range record.SetupsAmong(b.Optimized.Setups, addresses) {
		setups = append(setups, b.Optimized.Setups[i])
	}
	return setups
}

// Stored reports whether a buffer has a place in an arena of the state.
func Stored(b *graph.Buffer) bool { return !b.Transient && !b.External }

// Writes lists the stored buffers that the nodes may write, by ascending index.
func (b *Blueprint) Writes(nodes []graph.Node) []int { return b.touched(nodes, false) }

// Touches is Writes with the buffers that the nodes may read.
func (b *Blueprint) Touches(nodes []graph.Node) []int { return b.touched(nodes, true) }

func (b *Blueprint) touched(nodes []graph.Node, readsToo bool) []int {
	var indexes []int
	var last graph.Address
	add := func(regions []graph.Region) {
		for _, region := range regions {
			if region.Buffer == last || region.Size == 0 {
				continue
			}
			if i, ok := b.Index[region.Buffer]; ok {
				indexes, last = append(indexes, i), region.Buffer
			}
		}
	}
	for n := range graph.Walk(nodes) {
		if n.Idle() {
			continue
		}
		access := n.Op.Access()
		if access.Opaque {
			for i := range b.Buffers {
				indexes = append(indexes, i)
			}
			break
		}
		if add(access.Writes); readsToo {
			add(access.Reads)
		}
	}
	slices.Sort(indexes)
	return slices.DeleteFunc(slices.Compact(indexes), func(i int) bool { return !Stored(&b.Buffers[i]) })
}
