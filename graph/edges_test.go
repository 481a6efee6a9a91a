package graph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func touching(reads, writes []Region) Node {
	return Node{Op: &Kernel{Touches: Access{Reads: reads, Writes: writes}}}
}

// randomList varies its own habits by seed, so that some lists are dense and some have large sets of readers.
func randomList(random *rand.Rand, length, depth int) []Node {
	buffers, size, writeOdds := 1+random.IntN(12), 1+random.Int64N(80), 1+random.IntN(30)
	special := 12 + random.IntN(600)
	regions := func(count int) (list []Region) {
		for range count {
			r := Region{Buffer: Address("buffer.b").Index(random.IntN(buffers)), Size: size}
			if random.IntN(4) > 0 {
				r.Offset = random.Int64N(size)
				r.Size = random.Int64N(min(size-r.Offset, 1+random.Int64N(6)) + 1)
			}
			list = append(list, r)
		}
		return list
	}
	scopes := []Address{"", "group.a[1]", "group.a[10]", "group.a[1].group.b", "group.c"}
	var nodes []Node
	var records []Address
	for i := range length {
		node := touching(regions(random.IntN(3)), regions(random.IntN(writeOdds+2)/writeOdds))
		scope := scopes[random.IntN(len(scopes))]
		address := Address("node.n").Index(i)
		if scope != "" {
			address = scope + "." + address
		}
		switch random.IntN(special) {
		case 0:
			node.Op = &Kernel{Touches: Access{Opaque: true}}
		case 1:
			node.Op = &Barrier{}
		case 2, 3:
			node.Op = &EventRecord{}
			records = append(records, address)
		case 4:
			node.Op = &EventWait{External: "e"}
			if len(records) > 0 {
				node.Op = &EventWait{Record: records[random.IntN(len(records))]}
			}
		case 5, 6:
			if depth > 0 {
				node.Op = &Loop{While: regions(1)[0], Body: randomList(random, random.IntN(40), depth-1)}
			}
		}
		node.Address, node.Scope, node.Disabled = address, scope, random.IntN(5) == 0
		if random.IntN(special) < 20 {
			node.Stream = 1 + random.IntN(3)
		}
		if i > 0 && random.IntN(special) < 6 {
			node.DependsOn = []Address{nodes[random.IntN(i)].Address, "group.a", "group.c"}[:1+random.IntN(3)]
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func slowConflict(a, b *Node) bool {
	x, y := a.Access(), b.Access()
	for _, pair := range [][2][]Region{{x.Writes, y.Writes}, {x.Writes, y.Reads}, {x.Reads, y.Writes}} {
		for _, r := range pair[0] {
			if slices.ContainsFunc(pair[1], r.Overlaps) {
				return true
			}
		}
	}
	return x.Opaque || y.Opaque
}

func mustFollow(early, late *Node) bool {
	within := func(outer, inner *Node) bool { return outer.Scope == "" || outer.Scope.Contains(inner.Scope) }
	kinds := [2]string{early.Op.Kind(), late.Op.Kind()}
	wait, _ := late.Op.(*EventWait)
	return slowConflict(early, late) ||
		early.Stream != 0 && early.Stream == late.Stream ||
		slices.ContainsFunc(late.DependsOn, func(a Address) bool { return a.Contains(early.Address) }) ||
		wait != nil && wait.Record == early.Address ||
		(kinds[0] == "barrier" || kinds[0] == "event_wait") && within(early, late) ||
		(kinds[1] == "barrier" || kinds[1] == "event_record" && len(late.DependsOn) == 0) && within(late, early)
}

func slowEdges(nodes []Node) [][]Edge {
	needs, follows := make([][]Edge, len(nodes)), make([][]bool, len(nodes))
	for late := range nodes {
		follows[late] = make([]bool, late)
		for early := late - 1; early >= 0; early-- {
			if !follows[late][early] && mustFollow(&nodes[early], &nodes[late]) {
				needs[late] = slices.Insert(needs[late], 0, Edge{From: int32(early)})
				follows[late][early] = true
				for i, yes := range follows[early] {
					follows[late][i] = follows[late][i] || yes
				}
			}
		}
	}
	return needs
}

func checkEdges(t *testing.T, name string, nodes []Node) {
	t.Helper()
	got, err := Edges(nodes)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range slowEdges(nodes) {
		if !slices.Equal(got[i], want) {
			t.Fatalf("%s: node %d needs %v, want %v", name, i, got[i], want)
		}
	}
}

func TestEdgesAreTheTransitiveReduction(t *testing.T) {
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 0))
		checkEdges(t, fmt.Sprint("seed ", seed), randomList(random, random.IntN(250), 1))
	}
	for _, shape := range shapes() {
		checkEdges(t, shape.name, shape.list(300))
	}
}

func TestConflictOfLargeBodies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	loop := func() *Node {
		var body []Node
		for range 20 {
			r := Region{Address("buffer.b").Index(random.IntN(3)), random.Int64N(900), random.Int64N(6)}
			body = append(body, touching(nil, []Region{r}))
		}
		return &Node{Op: &Loop{Body: body}}
	}
	for range 2000 {
		if a, b := loop(), loop(); Conflict(a, b) != slowConflict(a, b) {
			t.Fatalf("Conflict is %v for %v and %v", Conflict(a, b), a.Access(), b.Access())
		}
	}
}

type shape struct {
	name string
	node func(i, n int) Node
}

func (s shape) list(n int) []Node {
	nodes := make([]Node, n)
	for i := range nodes {
		nodes[i] = s.node(i, n)
	}
	return nodes
}

func shapes() []shape {
	own := func(i int) Region { return Region{Buffer: Address("buffer.b").Index(i), Size: 4} }
	view := func(i, length int) Region { return Region{"buffer.x", int64(i), int64(length)} }
	node := func(write Region, reads ...Region) Node { return touching(reads, []Region{write}) }
	either := func(first bool, a, b Node) Node {
		if first {
			return a
		}
		return b
	}
	return []shape{
		{"chain", func(i, n int) Node { return node(own(0), own(0)) }},
		{"parallel chains", func(i, n int) Node { return node(own(i%8), own(i%8)) }},
		{"fan out and in", func(i, n int) Node { return either(i == 0 || i == n-1, node(view(0, n)), node(own(i), view(0, n))) }},
		{"chains that read one buffer", func(i, n int) Node { return either(i == 0, node(view(0, n)), node(own(i%8), view(0, n))) }},
		{"views", func(i, n int) Node { return either(i == 0 || i == n-1, node(view(0, n)), node(view(i, 1))) }},
		{"sliding views", func(i, n int) Node { return node(view(i, 50)) }},
		{"views then chains", func(i, n int) Node { return either(i < n/2, node(view(i, 1)), node(own(i%8), view(0, n))) }},
		{"chains then views", func(i, n int) Node { return either(i < n/2, node(own(i%8), view(0, n)), node(view(i, 1))) }},
		{"growing cache", func(i, n int) Node { return either(i%2 == 0, node(view(i, 2), own(i-1)), node(own(i), view(0, i+1))) }},
		{"there and back", func(i, n int) Node { return node(own(i+1), own(i), own(min(i, n-i))) }},
		{"barriers", func(i, n int) Node { return either(i == n/2, Node{Op: &Barrier{}}, node(own(i%(n/2)))) }},
	}
}

func BenchmarkEdges(b *testing.B) {
	for _, shape := range shapes() {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				nodes := shape.list(n)
				for b.Loop() {
					if _, err := Edges(nodes); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/node")
			})
		}
	}
}

func TestTooManyEdgesAreRefusedUnlessABarrierJoinsThem(t *testing.T) {
	const each = 2300
	var writers, readers []Node
	for i := range int64(each) {
		writers = append(writers, touching(nil, []Region{{Buffer: "buffer.x", Offset: i, Size: 1}}))
		readers = append(readers, touching([]Region{{Buffer: "buffer.x", Size: each}}, nil))
	}
	if _, err := Edges(slices.Concat(writers, readers)); err == nil || !strings.Contains(err.Error(), "barrier") {
		t.Errorf("without a barrier: %v", err)
	}
	needs, err := Edges(slices.Concat(writers, []Node{{Op: &Barrier{}}}, readers))
	if edges := len(slices.Concat(needs...)); err != nil || edges != 2*each {
		t.Errorf("with a barrier: %d edges, %v", edges, err)
	}
}
