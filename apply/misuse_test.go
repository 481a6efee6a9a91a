package apply_test

import (
	"errors"
	"testing"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/plan"
)

func TestWhatFollowsAnIgnoredErrorIsAnError(t *testing.T) {
	engine := openEngine(t, apply.Options{Devices: testDevices(t)})
	if _, err := engine.Plan(nil, plan.Options{}); err == nil {
		t.Error("no graph was planned")
	}
	if _, err := engine.Plan(&graph.Graph{}, plan.Options{Method: "quickly"}); err == nil {
		t.Error("an unknown method was taken")
	}
	elsewhere, err := plan.New(nil, &graph.Graph{}, plan.Options{})
	must(t, err)
	for _, p := range []*plan.Plan{nil, {}, elsewhere} {
		if _, err := engine.Apply(t.Context(), p); !errors.Is(err, apply.ErrStale) {
			t.Errorf("applying %v gave %v", p, err)
		}
	}
}
