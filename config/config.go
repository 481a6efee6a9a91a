// Package config turns a workspace of HCL files into a graph.Graph with its
// code compiled, or into diagnostics that point at the mistakes. It knows
// nothing of devices or state. The language is described in docs/language.md.
package config

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/gplan-dev/gplan/graph"
)

// Options are the inputs of a load besides the workspace's files.
type Options struct {
	// Variables give values to the root's variable blocks, in rising precedence.
	Variables []Variable
	// Target is what programs are compiled for.
	Target graph.Target
	// Previous is the applied graph, if any. Its data files are not hashed
	// again while their stamps hold.
	Previous *graph.Graph
	// Review makes a missing data file a warning, where its buffer gives a type and a shape.
	Review bool
	// LineInfo compiles programs with their source lines.
	LineInfo bool
	// Env is the caller's environment, for finding NVRTC and the cache of
	// compiled code. Nil stands for this process's.
	Env []string
	// Span, if it is recording, is given a child span for the load.
	Span trace.Span
}

// Variable is one value as typed on a command line, or else a file of values.
type Variable struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	// File is the path of a .gpvars file, in place of Name and Value.
	File string `json:"file,omitempty"`
	// FromEnv has a value, or each of a file's, ignored where no block declares
	// it, as one from the environment is. Any other undeclared value is an error.
	FromEnv bool `json:"from_env,omitempty"`
}

// Load reads the workspace at path, which is one .hcl file or a folder of
// them. The graph is nil exactly when the diagnostics hold an error.
func Load(path string, opts Options) (*graph.Graph, Diagnostics) {
	return NewLoader(path).Load(opts)
}
