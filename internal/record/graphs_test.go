package record

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

// The files of v2 were written by applying its main.hcl, replaying, and applying it again with -var edited=true.
const v2 = "testdata/v2"

func TestVersion2(t *testing.T) {
	s := open(t, v2).State()
	var got strings.Builder
	for address, nodes := range s.Graph.Graphs() {
		fmt.Fprint(&got, address, " ", s.ReplaysOf(address))
		for n := range graph.Walk(nodes) {
			fmt.Fprint(&got, " ", n.Op.Kind())
		}
		got.WriteString("; ")
	}
	counter := s.Graph.Named[0].Nodes[0].Op.(*graph.Kernel).Args[1].Counters[0]
	add := s.Graph.Named[2].Nodes[0].Bodies()[0][0].Op.(*graph.Kernel)
	fmt.Fprint(&got, add.Args[1].Loads[0].From.Buffer, " ", counter.Start, counter.Since)
	const want = `main 1 memset; graph.count["kept"] 3 kernel; graph.count["new"] 0 kernel; graph.choose 4 switch kernel; buffer.a 5 3`
	if got.String() != want {
		t.Errorf("got  %s\nwant %s", &got, want)
	}
}

func TestVersion2WithATensorMap(t *testing.T) {
	got := open(t, "testdata/v2_tensor_map").State().Graph.Buffers[1].Initial.Records.Pointers[0]
	want := graph.Pointer{
		To: graph.Region{Buffer: "buffer.x", Size: 2048},
		TensorMap: &graph.TensorMap{
			Type: graph.F32, Shape: graph.Shape{8, 48}, Strides: []int64{256}, Box: graph.Shape{4, 32}, Swizzle: 128, L2Promotion: 64, FillNaN: true,
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v over %+v", got.TensorMap, got.To)
	}
}

func TestAReaderOfVersion1RefusesEveryLine(t *testing.T) {
	dir := folder(t, read(t, v1, wholeFile), read(t, v1, journalFile))
	store := open(t, dir)
	must(t, store.Record(open(t, v2).State()))
	expect(t, dir, open(t, v2).State())
	journal := bytes.TrimPrefix(read(t, dir, journalFile), read(t, v1, journalFile))
	must(t, store.writeWhole(store.state, store.sequence))
	for _, line := range [][]byte{journal, read(t, dir, wholeFile)} {
		if _, _, err := Unseal[entry](line, 1); err == nil || !strings.Contains(err.Error(), "from a newer gplan") {
			t.Errorf("the error is %v", err)
		}
	}
}

// changeGraphs adds, removes, swaps or edits named graphs, and sets their counts. The state's Graph is its own.
func changeGraphs(r *rand.Rand, s *State, spare []graph.Node) {
	g := s.Graph
	fresh := graph.Named{Address: graph.Address("graph.g").Index(r.IntN(6)), Nodes: spare[:r.IntN(len(spare))]}
	seen := map[graph.Address]bool{}
	g.Named = slices.DeleteFunc(shuffled(r, g.Named, []graph.Named{fresh}), func(n graph.Named) bool {
		repeated := seen[n.Address]
		seen[n.Address] = true
		return repeated
	})
	prior := s.NamedReplays
	s.NamedReplays = nil
	for i, named := range g.Named {
		if r.IntN(2) == 0 {
			g.Named[i].Nodes = shuffled(r, named.Nodes, spare)
		}
		s.SetReplays(named.Address, prior[named.Address]+r.Int64N(2))
	}
}

func TestAnEntryNamesOnlyTheGraphThatChanged(t *testing.T) {
	s, dir := open(t, v1).State(), t.TempDir()
	for i := range 50 {
		address := graph.Address("graph.g").Index(i)
		s.Graph.Named = append(s.Graph.Named, graph.Named{Address: address, Nodes: slices.Repeat(s.Graph.Nodes[1:], 20)})
		s.SetReplays(address, 3)
	}
	store := open(t, dir)
	must(t, store.Record(s))
	next := *s
	next.Graph = new(*s.Graph)
	next.Graph.Named = slices.Clone(s.Graph.Named)
	edited := &next.Graph.Named[20]
	edited.Nodes = slices.Clone(edited.Nodes)
	edited.Nodes[40].Cost++
	next.SetReplays(edited.Address, 4)
	must(t, store.Record(&next))
	if line := read(t, dir, journalFile); len(line) > 1000 || bytes.Count(line, []byte("graph.g")) != 2 {
		t.Errorf("an edit to one node was recorded as %s", line)
	}
	expect(t, dir, &next)
}

func TestGraphsThatDoNotFitAreDamage(t *testing.T) {
	list := func(addresses ...graph.Address) []splice[graph.Address] {
		return []splice[graph.Address]{{Put: addresses}}
	}
	for _, edits := range []graphEdits{
		{Addresses: list("graph.a", "graph.a")},
		{Addresses: list(graph.Main)},
		{Nodes: map[graph.Address][]splice[storedNode]{"graph.absent": {}}},
	} {
		whole := difference(&State{}, open(t, v1).State())
		whole.Graphs = edits
		line, err := Seal(formatVersion, whole)
		must(t, err)
		if _, err := Open(folder(t, line, nil), ""); !errors.Is(err, ErrDamaged) {
			t.Errorf("for %v the error is %v", edits, err)
		}
	}
}

func TestManyCountsAreSetInOneCopy(t *testing.T) {
	var addresses []graph.Address
	for i := range 200 {
		addresses = append(addresses, graph.Address("graph.g").Index(i))
	}
	var before, after Header
	before.SetReplays(addresses[7], 1)
	allocations := testing.AllocsPerRun(1, func() {
		after = before
		after.SetReplaysOfEach(len(addresses), func(i int) (graph.Address, int64) { return addresses[i], int64(i) })
	})
	if allocations > 50 || after.ReplaysOf(addresses[7]) != 7 || before.ReplaysOf(addresses[7]) != 1 || len(before.NamedReplays) != 1 {
		t.Errorf("%v allocations turned %v into %v", allocations, before.NamedReplays, after.NamedReplays)
	}
}
