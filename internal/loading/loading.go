// Package loading is what the command shares with package config, and no other program needs.
package loading

import (
	"strings"

	"github.com/gplan-dev/gplan/graph"
)

// Options are hidden in a config.Options.
type Options struct {
	// Previous is the applied graph, if any. Its data files are not hashed
	// again while their stamps hold.
	Previous *graph.Graph
	// Review makes a missing data file a warning, where its buffer gives a type and a shape.
	Review bool
	// LineInfo compiles programs with their source lines.
	LineInfo bool
	// Env is the client's environment, for finding NVRTC and the cache of
	// compiled code. Nil stands for this process's.
	Env []string
}

// IsConfig reports whether a file with this name is part of its folder's workspace.
// Editors keep their locks and backups under names that start with a dot.
func IsConfig(name string) bool { return strings.HasSuffix(name, ".hcl") && name[0] != '.' }
