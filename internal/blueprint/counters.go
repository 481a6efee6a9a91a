package blueprint

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// StampCounters returns a node's kernel with each counter's Since set as since
// says for it and its argument. It returns nil if that changes nothing.
func StampCounters(n *graph.Node, since func(arg int, counter graph.Counter) int64) *graph.Kernel {
	kernel, ok := n.Op.(*graph.Kernel)
	if !ok {
		return nil
	}
	var stamped *graph.Kernel
	for i := range kernel.Args {
		for j, counter := range kernel.Args[i].Counters {
			replays := since(i, counter)
			if replays == counter.Since {
				continue
			}
			if stamped == nil {
				stamped = new(*kernel)
				stamped.Args = slices.Clone(kernel.Args)
			}
			stamped.Args[i].Counters = slices.Clone(stamped.Args[i].Counters)
			stamped.Args[i].Counters[j].Since = replays
		}
	}
	return stamped
}
