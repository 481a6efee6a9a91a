package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

func after(targets string) string { return "depends_on = [" + targets + "]" }

func TestNodesMoveAfterWhatTheyDependOn(t *testing.T) {
	w := newWorkspace(t)
	for _, c := range []struct{ config, want string }{
		{bump("a", "buffer.x", after("kernel.b")) + bump("b", "buffer.x") + bump("c", "buffer.x"), "kernel.b kernel.a kernel.c"},
		{bump("a", "buffer.x", after("kernel.c")) + bump("b", "buffer.x") + bump("c", "buffer.y", after("kernel.b")), "kernel.b kernel.c kernel.a"},
		{bump("a", "buffer.x", "count = 3", "depends_on = count.index < 2 ? [kernel.a[count.index + 1]] : []"), "kernel.a[2] kernel.a[1] kernel.a[0]"},
		{block(`group "g"`, after("kernel.c"), bump("a", "buffer.x"), bump("b", "buffer.x"), block(`event_record "r"`)) + bump("c", "buffer.y"),
			"kernel.c group.g.kernel.a group.g.kernel.b group.g.event_record.r"},
		{block(`event_wait "w"`, "event = event_record.r") + block(`event_record "r"`), "event_record.r event_wait.w"},
		{bump("a", "buffer.x", after("kernel.none")) + bump("none", "buffer.x", "count = 0"), "kernel.a"},
	} {
		same(t, addresses(w.load(c.config).Nodes), c.want)
	}
}

func TestDependenciesAreSortedAndLifted(t *testing.T) {
	g := newWorkspace(t).load(bump("many", "buffer.x", "count = 3") + block(`group "g"`, bump("k", "buffer.x")) +
		block(`loop "l"`, "max_iterations = 1", bump("a", "buffer.x"), bump("b", "buffer.x", after("kernel.many, kernel.a"))) +
		bump("last", "buffer.y", after("loop.l.kernel.a, kernel.many[1], group.g, loop.l")))
	loop := g.Nodes[4]
	same(t, loop.DependsOn, []graph.Address{"kernel.many"})
	same(t, loop.Bodies()[0][1].DependsOn, []graph.Address{"loop.l.kernel.a"})
	same(t, g.Nodes[5].DependsOn, []graph.Address{"group.g", "kernel.many[1]", "loop.l"})
}

func TestMistakesInOrder(t *testing.T) {
	w := newWorkspace(t)
	w.refuses(bump("a", "buffer.x", after("kernel.b"))+bump("b", "buffer.y", after("kernel.a")), 7, "cycle", "kernel.a, kernel.b, kernel.a")
	w.refuses(block(`group "g"`, bump("a", "buffer.x", after("group.g"))), 8, "cycle")
	w.refuses(bump("a", "buffer.x", after("kernel.c"))+bump("b", "buffer.x")+bump("c", "buffer.y"), 7, "kernel.a", "past kernel.b")
	w.refuses(bump("a", "buffer.x", after("kernel.c"))+block(`barrier "b"`)+bump("c", "buffer.y"), 7, "past barrier.b")
	w.refuses(bump("a", "buffer.x", after("buffer.y")), 7, "not a buffer")
	w.refuses(block("setup", bump("a", "buffer.x", after("kernel.b")))+bump("b", "buffer.x"), 8, "Setup runs at apply")
}

func TestLongChainsMoveWithinTheLimit(t *testing.T) {
	w := newWorkspace(t)
	same(t, w.load(bump("a", "buffer.x", "count = 20000", "depends_on = count.index < 19999 ? [kernel.a[count.index + 1]] : []")).Nodes[0].Address, "kernel.a[19999]")
	same(t, w.load(bump("a", "buffer.x", "count = 20000", after("kernel.b")) + bump("b", "buffer.x", "count = 20000")).Nodes[0].Address, "kernel.b[0]")
}

func TestSortedKeysWarnOnlyOfConflicts(t *testing.T) {
	w := newWorkspace(t)
	for _, c := range []struct {
		forEach, length string
		warnings        int
	}{{"{b = 0, a = 1}", "2", 1}, {"{b = 0, a = 1}", "1", 0}, {`toset(["1", "0"])`, "2", 1}, {`["1", "0"]`, "2", 0}} {
		_, ds := w.try(bump("k", fmt.Sprintf("view(buffer.x, each.value, %s)", c.length), "for_each = "+c.forEach))
		if ds.HasErrors() || strings.Count(ds.String(), "sorted keys") != c.warnings {
			t.Errorf("%v gave %v", c, ds)
		}
	}
}
