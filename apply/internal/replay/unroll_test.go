package replay

import (
	"testing"

	"github.com/gplan-dev/gplan/apply/internal/memory"
	"github.com/gplan-dev/gplan/apply/internal/work"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
)

func TestOnlyLongRunsOfGraphsThatGainAreUnrolled(t *testing.T) {
	buffers := []graph.Buffer{{Address: "near"}, {Address: "pinned", Host: true}, {Address: "far", Device: 1}}
	maker := &work.Maker{Buffers: &memory.Buffers{Plan: &blueprint.Blueprint{Catalog: blueprint.NewCatalog(buffers, blueprint.Catalog{})}}}
	copying := func(from, to graph.Address) graph.Op {
		return &graph.Memcpy{From: graph.Region{Buffer: from}, To: graph.Region{Buffer: to}}
	}
	for name, c := range map[string]struct {
		second        graph.Op
		replays, want int64
	}{
		"a kernel":          {&graph.Kernel{}, 512, 64},
		"a short run":       {&graph.Kernel{}, 511, 0},
		"a copy":            {copying("near", "near"), 512, 64},
		"an upload":         {copying("pinned", "near"), 512, 0},
		"a download":        {copying("near", "pinned"), 512, 0},
		"a copy to a peer":  {copying("near", "far"), 512, 0},
		"a memset":          {&graph.Memset{}, 512, 0},
		"a collective node": {&graph.Exchange{}, 512, 0},
	} {
		g := &Graph{Nodes: []graph.Node{{Op: &graph.Kernel{}}, {Op: c.second}}, Maker: maker}
		if got := unrollFactor(g, c.replays); got != c.want {
			t.Errorf("with %s, a launch has %d replays, want %d", name, got, c.want)
		}
	}
}
