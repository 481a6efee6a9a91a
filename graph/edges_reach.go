package graph

// reach is a growing graph that tells whether a node leads to any of a set of
// targets. It searches from both ends in turn, an edge at a time, so the cheaper
// end bounds the cost, and it remembers each path found as a shortcut.
type reach struct {
	// edges holds each node's incoming edges, from start[node] to start[node+1].
	edges []Edge
	start []int32
	// outgoing lies beside edges, and links those that leave one node.
	outgoing []link
	nodes    []reachNode

	targets         []int32
	newest, deepest int32
	// targetSet and search number the current targets and search, so that marks need no clearing.
	targetSet, search int
	ahead, behind     []int32
}

type link struct{ to, next int32 }

type reachNode struct {
	depth int32
	// head starts the unbranched run of edges that leads here, which a search passes in one step.
	head     int32
	firstOut int32
	// shortcut is a distant node that this one leads to.
	shortcut int32
	// target is one that the node leads to, if targetSet is current.
	target    int32
	targetSet int
	// seenAhead and seenBehind are the last searches that came here from either end.
	seenAhead, seenBehind int
	cameFrom              int32
}

func newReach(nodes int) reach {
	return reach{
		edges:    make([]Edge, 0, nodes),
		outgoing: make([]link, 0, nodes),
		start:    make([]int32, 1, nodes+1),
		nodes:    make([]reachNode, 0, nodes),
	}
}

func (r *reach) addNode(after []int32) {
	node := reachNode{head: int32(len(r.nodes)), firstOut: none, shortcut: none}
	if len(after) == 1 && r.nodes[after[0]].firstOut == none {
		node.head = r.nodes[after[0]].head
	}
	for _, from := range after {
		earlier := &r.nodes[from]
		node.depth = max(node.depth, earlier.depth+1)
		r.outgoing = append(r.outgoing, link{int32(len(r.nodes)), earlier.firstOut})
		earlier.firstOut = int32(len(r.edges))
		r.edges = append(r.edges, Edge{From: from})
	}
	r.nodes = append(r.nodes, node)
	r.start = append(r.start, int32(len(r.edges)))
}

func (r *reach) clearTargets() {
	r.targetSet++
	r.targets, r.newest, r.deepest = r.targets[:0], none, none
}

func (r *reach) addTargets(targets ...int32) {
	for _, target := range targets {
		if node := &r.nodes[target]; node.targetSet != r.targetSet {
			node.targetSet, node.target = r.targetSet, target
			r.targets = append(r.targets, target)
			r.newest, r.deepest = max(r.newest, target), max(r.deepest, node.depth)
		}
	}
}

// reachesTarget reports whether a node is a target or leads to one.
func (r *reach) reachesTarget(source int32) bool {
	r.search++
	r.ahead, r.behind = r.ahead[:0], r.behind[:0]
	if r.stepAhead(none, source) {
		return true
	}
	var (
		ahead, behind, targets int // how many of each are opened
		from, to               int32
		out                    int32 = none
		in                     []Edge
	)
	for {
		switch {
		case out != none:
			if r.stepAhead(from, r.outgoing[out].to) {
				return true
			}
			out = r.outgoing[out].next
		case ahead < len(r.ahead):
			from, ahead = r.ahead[ahead], ahead+1
			out = r.nodes[from].firstOut
			if far := r.nodes[from].shortcut; far != none && r.stepAhead(from, far) {
				return true
			}
		default:
			return false
		}
		switch {
		case len(in) > 0 && in[len(in)-1].From >= source:
			if r.stepBehind(in[len(in)-1].From, to, source) {
				return true
			}
			in = in[:len(in)-1]
			continue
		case targets < len(r.targets):
			to, targets = r.targets[targets], targets+1
		case behind < len(r.behind):
			to, behind = r.behind[behind], behind+1
		default:
			return false
		}
		head := r.nodes[to].head
		if head == r.nodes[source].head && to > source {
			r.remember(source, r.nodes[to].target)
			return true
		}
		in = r.edges[r.start[head]:r.start[head+1]]
	}
}

// stepAhead follows an edge away from the source, and reports whether the two ends have met.
func (r *reach) stepAhead(from, to int32) bool {
	node := &r.nodes[to]
	if node.targetSet == r.targetSet {
		r.remember(from, node.target)
		return true
	}
	if node.seenAhead != r.search && to < r.newest && node.depth < r.deepest {
		node.seenAhead, node.cameFrom = r.search, from
		r.ahead = append(r.ahead, to)
	}
	return false
}

// stepBehind follows an edge away from the targets, and reports whether the two ends have met.
func (r *reach) stepBehind(from, to, source int32) bool {
	node, target := &r.nodes[from], r.nodes[to].target
	if node.seenAhead == r.search {
		r.remember(from, target)
		return true
	}
	if node.seenBehind != r.search && from > source && node.depth > r.nodes[source].depth {
		node.seenBehind, node.targetSet, node.target = r.search, r.targetSet, target
		r.behind = append(r.behind, from)
	}
	return false
}

// remember notes that the path from the source to last goes on to a target.
func (r *reach) remember(last, target int32) {
	for ; last != none; last = r.nodes[last].cameFrom {
		node := &r.nodes[last]
		node.shortcut, node.targetSet, node.target = target, r.targetSet, target
	}
}
