package optimize

import (
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// life is a transient and the steps of the flow that use it.
type life struct {
	buffer       *graph.Buffer
	size, offset int64
	visits       []visit
	// fresh says that the first use sets every byte, whatever was there.
	fresh bool
	// Every use is, or follows, one of first, and is, or comes before, one of last.
	first, last []int32
	// born and dead are the least and greatest depths of the uses.
	born, dead int32
}

// visit is a use. One that writes the whole buffer is ordered against all the others.
type visit struct {
	step   int32
	whole  bool
	inside *extent
}

// extent is the steps of one list, between those that enter and leave its node.
type extent struct {
	enter, leave int32
	loop         bool
	outer        *extent
}

// flow lays all the lists out as one graph: the setups in turn and then the
// replay, with each body between a step that enters it and one that leaves it.
type flow struct {
	*run
	dag
	lives map[graph.Address]*life
}

// trace finds each life's first and last steps.
func (f *flow) trace() {
	f.start = []int32{0}
	step := f.add(nil)
	for _, l := range append(slices.Clone(f.lists[1:]), f.lists[0]) {
		step = f.list(l, step, nil)
	}
	ranks := f.sortByDepth()
	for _, l := range f.lives {
		l.spanLoops()
		l.bound(ranks, f.depth)
	}
}

// list adds a list's steps after one, and returns a step that follows them all.
func (f *flow) list(l *list, enter int32, inside *extent) int32 {
	steps, ends := make([]int32, len(l.nodes)), []int32{enter}
	bodies, after := l.bodies, successors(l.nodes)
	var needs []int32
	for i := range l.nodes {
		node := &l.nodes[i]
		needs = needs[:0]
		for _, edge := range node.Needs {
			needs = append(needs, steps[edge.From])
		}
		if len(needs) == 0 {
			needs = append(needs, enter)
		}
		steps[i] = f.add(needs)
		if len(bodies) == 0 || l.place(bodies[0].node).node != int32(i) {
			f.visit(node, steps[i], inside, l.inLoop)
		} else {
			// Only one branch of a conditional runs, so they may as well come in turn.
			_, loop := node.Op.(*graph.Loop)
			f.visit(node, steps[i], inside, false)
			for _, body := range bodies[0].lists {
				nested := &extent{enter: steps[i], loop: loop, outer: inside}
				nested.leave = f.list(body, steps[i], nested)
				steps[i] = nested.leave
			}
			f.visit(node, steps[i], inside, false)
			bodies = bodies[1:]
		}
		if after[i] == 0 {
			ends = append(ends, steps[i])
		}
	}
	return f.add(ends)
}

func (f *flow) visit(node *graph.Node, step int32, inside *extent, inLoop bool) {
	access := node.Op.Access()
	for write, regions := range [][]graph.Region{access.Reads, access.Writes} {
		for _, region := range regions {
			if l := f.lives[region.Buffer]; l != nil && region.Size > 0 {
				if l.visits == nil && inLoop {
					l.fresh = f.overwrites(node, l.buffer)
				}
				l.visits = append(l.visits, visit{step, write == 1 && region.Size == l.size, inside})
			}
		}
	}
}

// overwrites reports whether a node surely sets every byte of a buffer from other data.
func (f *flow) overwrites(node *graph.Node, buffer *graph.Buffer) bool {
	if node.Switchable || node.Disabled {
		return false
	}
	op, ok := node.Op.(*graph.Kernel)
	if !ok {
		return overwritten(node.Op) == buffer.Region()
	}
	if c := f.chains[op]; c != nil {
		for _, s := range c.stages {
			if touches(s.op.Touches.Reads, buffer.Address) || touches(s.op.Touches.Writes, buffer.Address) {
				return s.overwrites(buffer)
			}
		}
	}
	code, _ := f.library.kernel(op, graph.Target{})
	return code != nil && newStage(op, code).overwrites(buffer)
}

// overwritten is the region that an op other than a kernel sets from other data, if any.
func overwritten(op graph.Op) graph.Region {
	switch op := op.(type) {
	case *graph.Memcpy:
		return op.To
	case *graph.Memset:
		return op.To
	case *graph.Gemm:
		dense := op.C.Leading == op.N && (op.Batch == 1 || op.C.Stride == op.M*op.N)
		if op.Beta == 0 && dense && op.Batch*op.M*op.N*op.C.Type.Size() == op.C.Region.Size {
			return op.C.Region
		}
	}
	return graph.Region{}
}

// spanLoops makes a use in a loop last the whole loop, since the next pass may
// read what it left, unless each pass starts the buffer afresh and nothing later uses it.
func (l *life) spanLoops() {
	var home *extent
	if l.fresh && l.visits[len(l.visits)-1].step < l.visits[0].inside.leave {
		home = l.visits[0].inside
	}
	for i, v := range l.visits {
		var outermost *extent
		for e := v.inside; e != home; e = e.outer {
			if e.loop {
				outermost = e
			}
		}
		if outermost != nil {
			l.visits[i].step = outermost.enter
			l.visits = append(l.visits, visit{step: outermost.leave, whole: v.whole})
		}
	}
}

// bound keeps the uses before the first whole write and after the last, or else those writes.
func (l *life) bound(ranks, depth []int32) {
	if len(l.visits) == 0 {
		return
	}
	earliest, latest := int32(len(ranks)), int32(-1)
	for _, v := range l.visits {
		if v.whole {
			earliest, latest = min(earliest, v.step), max(latest, v.step)
		}
	}
	for _, v := range l.visits {
		if v.step < earliest {
			l.first = append(l.first, ranks[v.step])
		}
		if v.step > latest {
			l.last = append(l.last, ranks[v.step])
		}
	}
	if l.first == nil {
		l.first = []int32{ranks[earliest]}
	}
	if l.last == nil {
		l.last = []int32{ranks[latest]}
	}
	slices.Sort(l.first)
	slices.Sort(l.last)
	l.first, l.last = slices.Compact(l.first), slices.Compact(l.last)
	l.born, l.dead = depth[l.first[0]], depth[l.last[len(l.last)-1]]
}
