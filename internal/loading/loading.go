// Package loading has the options of a load that only the command sets.
package loading

import (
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
