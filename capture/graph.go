package capture

import (
	"context"
	"errors"
	"maps"
	"os"

	"go.opentelemetry.io/otel/trace"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/config"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/plan"
)

// Open returns an Engine that holds the launches as a graph, ready to Replay.
// If there is a DeviceBuffer, opts must choose the device that it is on.
func (r *Recording) Open(ctx context.Context, opts apply.Options) (*apply.Engine, error) {
	external := map[graph.Address]driver.Pointer{}
	maps.Copy(external, opts.External)
	for _, m := range r.buffers {
		if m.at != 0 {
			external[m.address()] = m.at
		}
	}
	opts.External = external
	engine, err := apply.Open(opts)
	if err != nil {
		return nil, err
	}
	originOf := func(m memory) origin {
		if m.at != 0 {
			return fromProgram
		}
		return fromFile
	}
	span := trace.SpanFromContext(ctx)
	err = r.load(originOf, config.Options{Target: engine.State().Target(), Span: span}, func(g *graph.Graph) error {
		p, err := engine.Plan(g, plan.Options{Span: span})
		if err == nil {
			_, err = engine.Apply(ctx, p)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	return engine, nil
}

// check finds the mistakes in the launches, and the buffers that they write.
func (r *Recording) check() error {
	return r.load(func(memory) origin { return fromNowhere }, config.Options{}, func(g *graph.Graph) error {
		r.written = map[graph.Address]bool{}
		for n := range g.AllNodes() {
			for _, region := range n.Op.Access().Writes {
				r.written[region.Buffer] = true
			}
		}
		return nil
	})
}

// load goes by way of the config, so that a replay and gplan apply cannot differ.
// The graph's data files last until use returns.
func (r *Recording) load(originOf func(memory) origin, opts config.Options, use func(*graph.Graph) error) error {
	dir, err := os.MkdirTemp("", "gplan-capture")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := r.write(dir, originOf); err != nil {
		return err
	}
	g, diagnostics := config.Load(dir, opts)
	if g == nil {
		return diagnostics
	}
	return use(g)
}
