package phrase

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gplan-dev/gplan/graph"
)

func TestSteps(t *testing.T) {
	got := Steps(`setup[1].conditional.then.else.module.m["a].\"b"].kernel.setup[12]`)
	want := []Step{{"setup", "[1]"}, {"conditional.then", ""}, {"else", ""}, {"module.m", `["a].\"b"]`}, {"kernel.setup", "[12]"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALongListIsAbridged(t *testing.T) {
	got := Addresses(slices.Repeat([]graph.Address{"buffer.x"}, 23))
	if want := strings.Repeat("buffer.x, ", 20) + "and 3 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
