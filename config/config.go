// Package config turns a workspace of HCL files into a graph.Graph with its
// code compiled, or into diagnostics that point at the mistakes. It knows
// nothing of devices or state. The language is described in docs/language.md.
package config

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/hidden"
	"github.com/gplan-dev/gplan/internal/loading"
)

// Options are the inputs of a load besides the workspace's files.
type Options struct {
	// Variables give values to the root's variable blocks, in rising precedence.
	Variables []Variable
	// Target is what programs are compiled for.
	Target graph.Target
	// Span, if it is recording, is given a child span for the load.
	Span trace.Span

	//lint:ignore U1000 package hidden reaches it
	commandOptions
}

type commandOptions = hidden.Field[loading.Options]

// Variable is one value as typed on a command line, or else a file of values.
type Variable struct {
	Name  string `json:"name,omitempty"`
	Value string `json:"value,omitempty"`
	// File is the path of a .gpvars file, in place of Name and Value.
	File string `json:"file,omitempty"`
	// Optional has a value, or each of a file's, ignored where no block declares
	// it. Any other undeclared value is an error.
	Optional bool `json:"optional,omitempty"`
}

// Load reads the workspace at path, which is one .hcl file or a folder of
// them. The graph is nil exactly when the diagnostics hold an error.
func Load(path string, opts Options) (*graph.Graph, Diagnostics) {
	return NewLoader(path).Load(opts)
}
