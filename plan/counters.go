package plan

import "github.com/gplan-dev/gplan/graph"

// counterRole is a counter's two numbers, and where in a function's arguments it stands.
type counterRole struct {
	function    string
	arg, at     int
	start, step int64
}

func roleOf(function string, arg int, c graph.Counter) counterRole {
	return counterRole{function, arg, c.At, c.Start, c.Step}
}

// counterSince has a counter of the node b go on from one in the same place of a, which is
// the old node that it is paired with. With no such node, any that is gone can stand in.
func (p *planner) counterSince(a, b *graph.Node, arg int, counter graph.Counter) int64 {
	if p.opts.Reset {
		return 0
	}
	if a == nil {
		if since, ok := p.abandonedCounters()[roleOf(b.Op.(*graph.Kernel).Function, arg, counter)]; ok {
			return since
		}
	} else if kernel, ok := a.Op.(*graph.Kernel); ok && arg < len(kernel.Args) {
		for _, was := range kernel.Args[arg].Counters {
			if roleOf("", arg, was) == roleOf("", arg, counter) {
				return was.Since
			}
		}
	}
	return p.Prior.Replays
}

// abandonedCounters holds the Since of each counter whose node's address is no longer in the config.
func (p *planner) abandonedCounters() map[counterRole]int64 {
	if p.abandoned != nil {
		return p.abandoned
	}
	p.abandoned = map[counterRole]int64{}
	declared := map[graph.Address]bool{}
	for n := range graph.Walk(p.new.Nodes) {
		declared[n.Address] = true
	}
	for n := range graph.Walk(p.old.Nodes) {
		if kernel, ok := n.Op.(*graph.Kernel); ok && !declared[n.Address] {
			for i, arg := range kernel.Args {
				for _, counter := range arg.Counters {
					p.abandoned[roleOf(kernel.Function, i, counter)] = counter.Since
				}
			}
		}
	}
	return p.abandoned
}
