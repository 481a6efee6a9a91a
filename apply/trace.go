package apply

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/spans"
)

// maxLaunchSpans bounds the spans under one apply or one run of replays.
const maxLaunchSpans = 1000

// tracedCall is the span of the engine's present call.
type tracedCall struct {
	span  trace.Span
	start time.Time
	// launches counts the spans that were asked for, past the bound too.
	launches int
}

// beginTrace reports whether the call is traced, and so has to end with endTrace.
func (e *Engine) beginTrace(ctx context.Context, name string) bool {
	span := spans.Start(trace.SpanFromContext(ctx), name)
	if span != nil {
		span.SetAttributes(attribute.String("device", e.devices[0].Info().Name))
		e.traced = &tracedCall{span: span, start: time.Now()}
	}
	return span != nil
}

func (e *Engine) endTrace(err error, attributes ...attribute.KeyValue) {
	if dropped := e.traced.launches - maxLaunchSpans; dropped > 0 {
		attributes = append(attributes, attribute.Int("dropped_spans", dropped))
	}
	e.traced.span.SetAttributes(attributes...)
	spans.End(e.traced.span, err)
	e.traced = nil
}

func (e *Engine) endApplyTrace(result *Result, err *error) {
	e.endTrace(*err, attribute.String("strategy", string(result.Strategy)), attribute.Int("node_updates", result.NodeUpdates),
		attribute.Int("graph_updates", result.GraphUpdates), attribute.Int("instantiations", result.Instantiations))
}

// endReplayTrace gives each kernel of a graph one span for all the replays, since
// the host neither makes those launches nor learns when each of them ran.
func (e *Engine) endReplayTrace(stepped bool, done *int64, err *error) {
	if !stepped && *done > 0 {
		nodes := e.applied.Optimized.Nodes
		for i := range nodes {
			for n := range graph.Walk(nodes[i : i+1]) {
				span := e.traced.launch(n, false)
				if span == nil {
					continue
				}
				// How often a body runs is decided on the device.
				if n == &nodes[i] {
					span.SetAttributes(attribute.Int64("launches", *done))
				}
				span.End()
			}
		}
	}
	e.endTrace(*err, attribute.Int64("replays", *done))
}

// launch starts the span of a kernel: now if it is timed, and otherwise when the call
// began. It returns nil for any other node, past the bound, and where c is nil.
func (c *tracedCall) launch(n *graph.Node, timed bool) trace.Span {
	kernel, ok := n.Op.(*graph.Kernel)
	if c == nil || !ok || n.Idle() {
		return nil
	}
	if c.launches++; c.launches > maxLaunchSpans {
		return nil
	}
	start := c.start
	if timed {
		start = time.Now()
	}
	return spans.Start(c.span, string(n.Address), trace.WithTimestamp(start), trace.WithAttributes(
		attribute.String("kernel", kernel.Function), extents("grid", kernel.Grid), extents("block", kernel.Block), attribute.Bool("timed", timed)))
}

func extents(key string, d graph.Dim3) attribute.KeyValue {
	return attribute.Int64Slice(key, []int64{int64(d[0]), int64(d[1]), int64(d[2])})
}
