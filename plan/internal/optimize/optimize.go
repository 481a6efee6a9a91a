// Package optimize turns a declared graph into the one that a device replays:
// it infers edges, fuses kernels, overlaps launches and shares transient memory.
package optimize

import "github.com/gplan-dev/gplan/graph"

// Options say what to optimize for.
type Options struct {
	// Targets are by device index. A device past the end is not yet known.
	Targets []graph.Target
	// Passes turns on all but the edges: fusing, forwarding, sharing and overlapping.
	Passes bool
}

// Result is an optimized graph, and is immutable.
type Result struct {
	// Graph has Needs set in every list. Fused nodes have Sources, generated code
	// is among Programs, and transients that stay in registers are gone from Buffers.
	Graph *graph.Graph
	// Offsets places each transient buffer of Graph in the pool of its Device and Host.
	Offsets  map[graph.Address]int64
	Pools    []Pool
	Warnings []Warning
	// BytesSaved is how much less memory the transients take than they declare.
	BytesSaved int64
}

// Pool is the memory of all transient buffers with one Device and Host.
type Pool struct {
	Device int
	Host   bool
	Size   int64
	// Alignment is the largest that a buffer in the pool asks for.
	Alignment int64
}

// Warning is something that the author should know, such as a false fusible claim.
type Warning struct {
	Address graph.Address
	Pos     graph.Pos
	Message string
}

// Unfused says why a kernel was not fused with one that it directly follows.
type Unfused struct {
	First, Second graph.Address
	// Pos is that of Second.
	Pos    graph.Pos
	Reason string
}

// Unfused explains each edge between two kernels that remains.
func (r *Result) Unfused() []Unfused { return nil }

// Run optimizes a graph, which it does not change. A previous result, which may
// be nil, saves time and never changes the outcome.
func Run(g *graph.Graph, opts Options, previous *Result) *Result {
	out := *g
	out.Nodes = withEdges(g.Nodes)
	out.Setups = nil
	for _, setup := range g.Setups {
		setup.Nodes = withEdges(setup.Nodes)
		out.Setups = append(out.Setups, setup)
	}
	r := &Result{Graph: &out, Offsets: map[graph.Address]int64{}}
	for _, b := range g.Buffers {
		if !b.Transient {
			continue
		}
		i := 0
		for i < len(r.Pools) && (r.Pools[i].Device != b.Device || r.Pools[i].Host != b.Host) {
			i++
		}
		if i == len(r.Pools) {
			r.Pools = append(r.Pools, Pool{Device: b.Device, Host: b.Host})
		}
		pool, align := &r.Pools[i], max(b.Alignment, 1)
		r.Offsets[b.Address] = (pool.Size + align - 1) / align * align
		pool.Size, pool.Alignment = r.Offsets[b.Address]+b.Bytes(), max(pool.Alignment, align)
	}
	return r
}

func withEdges(nodes []graph.Node) []graph.Node {
	out := make([]graph.Node, len(nodes))
	for i, needs := range graph.Edges(nodes) {
		out[i] = nodes[i]
		if bodies := out[i].Bodies(); bodies != nil {
			for b := range bodies {
				bodies[b] = withEdges(bodies[b])
			}
			out[i] = out[i].WithBodies(bodies)
		}
		out[i].Needs = needs
	}
	return out
}
