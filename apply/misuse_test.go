package apply_test

import (
	"errors"
	"testing"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/driver"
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

func TestExternalBuffersMayNotOverlap(t *testing.T) {
	g := &graph.Graph{}
	for _, address := range []graph.Address{"buffer.a", "buffer.b"} {
		g.Buffers = append(g.Buffers, graph.Buffer{Address: address, Type: graph.U8, Shape: graph.Shape{256}, Alignment: 1, External: true})
	}
	for distance, refused := range map[driver.Pointer]bool{0: true, 255: true, 256: false} {
		engine := openEngine(t, apply.Options{Devices: testDevices(t), External: map[graph.Address]driver.Pointer{"buffer.a": 4096 + distance, "buffer.b": 4096}})
		if _, err := engine.Apply(t.Context(), orPanic(engine.Plan(g, plan.Options{}))); (err != nil) != refused {
			t.Errorf("%d bytes apart: %v", distance, err)
		}
	}
}
