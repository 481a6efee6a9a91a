package record

import (
	"path/filepath"

	"github.com/gplan-dev/gplan/graph"
)

// rebase points a graph that was just read at the files of a workspace's new
// folder, where that has been moved or copied. Paths outside the old one stay.
func rebase(g *graph.Graph, from, to string) {
	// Nodes may share an op, and the new folder may lie inside the old.
	moved := map[*string]bool{}
	move := func(path *string) {
		if inside, err := filepath.Rel(from, *path); err == nil && filepath.IsLocal(inside) && !moved[path] {
			*path, moved[path] = filepath.Join(to, inside), true
		}
	}
	for i := range g.Buffers {
		if file := g.Buffers[i].Initial.File; file != nil {
			move(&file.Path)
		}
	}
	for i := range g.Outputs {
		move(&g.Outputs[i].File)
	}
	for n := range g.AllNodes() {
		if host, ok := n.Op.(*graph.Host); ok {
			move(&host.File)
		}
	}
}
