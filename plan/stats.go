package plan

import (
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
	"github.com/gplan-dev/gplan/plan/internal/optimize"
)

func (p *planner) measure() {
	p.Stats = Stats{
		Depth:             depth(p.Optimized.Nodes),
		DeviceBytes:       deviceBytes(p.optimized),
		DeviceBytesBefore: deviceBytes(p.oldOptimized),
		BytesSaved:        p.optimized.BytesSaved,
	}
	for n := range graph.Walk(p.Optimized.Nodes) {
		p.Stats.Nodes++
		if len(n.Sources) > 1 {
			p.Fusions = append(p.Fusions, n.Sources)
		}
	}
}

func depth(nodes []graph.Node) int {
	depths, deepest := make([]int, len(nodes)), 0
	for i := range nodes {
		before, inside := 0, 0
		for _, edge := range nodes[i].Needs {
			before = max(before, depths[edge.From])
		}
		for _, body := range nodes[i].Bodies() {
			inside = max(inside, depth(body))
		}
		depths[i] = before + 1 + inside
		deepest = max(deepest, depths[i])
	}
	return deepest
}

func deviceBytes(result *optimize.Result) (total int64) {
	for i := range result.Graph.Buffers {
		if b := &result.Graph.Buffers[i]; blueprint.Stored(b) && !b.Host {
			total += b.Bytes()
		}
	}
	for _, pool := range result.Pools {
		if !pool.Host {
			total += pool.Size
		}
	}
	return total
}
