package record

import (
	"iter"

	"github.com/gplan-dev/gplan/graph"
)

// WrittenVariables yields, once each, the variables with no buffer that kernels
// write, and their programs. Their values last only as long as the loaded code.
func (s *State) WrittenVariables() iter.Seq2[graph.Address, graph.Digest] {
	return func(yield func(graph.Address, graph.Digest) bool) {
		if s.Graph == nil {
			return
		}
		passed := make(map[graph.Address]bool, len(s.Graph.Buffers))
		for i := range s.Graph.Buffers {
			passed[s.Graph.Buffers[i].Address] = true
		}
		for n := range s.Graph.AllNodes() {
			kernel, ok := n.Op.(*graph.Kernel)
			if !ok {
				continue
			}
			for _, region := range kernel.Touches.Writes {
				if passed[region.Buffer] {
					continue
				}
				if passed[region.Buffer] = true; !yield(region.Buffer, kernel.Program) {
					return
				}
			}
		}
	}
}
