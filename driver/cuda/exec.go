package cuda

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/internal/ledger"
	"github.com/gplan-dev/gplan/driver/internal/rules"
)

type execGraph struct {
	object
	source  *cudaGraph
	outline rules.Outline
	// callbacks came with the latest whole graph, and replaced with each Set since.
	callbacks []*callback
	replaced  map[driver.Node][]*callback
}

func (g *cudaGraph) Instantiate() (driver.ExecGraph, error) {
	if _, err := liveGraph(g); err != nil {
		return nil, err
	}
	if err := g.outline.Instantiable(g.execs); err != nil {
		return nil, err
	}
	var flags uintptr
	if g.outline.Any(func(s *rules.Shape) bool { return s.Attributes.Priority != 0 }) {
		flags = instantiatePriorities
	}
	e := &execGraph{
		object: object{device: g.device}, source: g, outline: g.outline,
		callbacks: slices.Clip(g.callbacks), replaced: map[driver.Node][]*callback{},
	}
	if err := e.create(ledger.ExecGraph, e, &cuGraphInstantiateWithFlags, g.handle, flags); err != nil {
		return nil, err
	}
	g.execs++
	return e, nil
}

func (e *execGraph) shape(node driver.Node) (*rules.Shape, error) {
	if e.handle == 0 || e.source.handle == 0 {
		return nil, ledger.ErrDestroyed
	}
	place, ok := e.source.places[node]
	if !ok {
		return nil, rules.ErrUnknownNode
	}
	return &place.graph.outline[place.index], nil
}

func (e *execGraph) Set(node driver.Node, work driver.Work) error {
	shape, err := e.shape(node)
	if err != nil {
		return err
	}
	return e.device.in(work).do(func(f *frame) error {
		next, callbacks, err := f.encode(e.device, work)
		if err != nil {
			return err
		}
		if refusal := shape.Become(&next); refusal != nil {
			return refusal
		}
		if next.Kind == rules.EmptyNode {
			return nil
		}
		err = f.call(&cuGraphExecNodeSetParams, e.handle, uintptr(node), uintptr(unsafe.Pointer(&f.params)))
		if err == nil && len(callbacks) > 0 {
			e.replaced[node] = callbacks
		}
		return err
	})
}

func (e *execGraph) SetEnabled(node driver.Node, enabled bool) error {
	shape, err := e.shape(node)
	if err == nil {
		err = shape.Switchable()
	}
	if err != nil {
		return err
	}
	return e.do(func(f *frame) error { return f.call(&cuGraphNodeSetEnabled, e.handle, uintptr(node), flag(enabled)) })
}

func (e *execGraph) Update(to driver.Graph) error {
	g, err := liveGraph(to)
	if err != nil {
		return err
	}
	return e.do(func(*frame) error {
		if refusal := e.outline.Become(g.outline); refusal != nil {
			return refusal
		}
		var result updateResult
		err := cuGraphExecUpdate.call(e.handle, g.handle, uintptr(unsafe.Pointer(&result)))
		if errors.Is(err, errUpdateFailed) {
			return &driver.UpdateError{Reason: updateReason(result.reason), Node: result.node}
		}
		if err == nil {
			e.callbacks = slices.Clip(g.callbacks)
			clear(e.replaced)
		}
		return err
	})
}

func (e *execGraph) Upload(on driver.Stream) error {
	_, err := e.submit(&cuGraphUpload, on, 1)
	return err
}

func (e *execGraph) Launch(on driver.Stream) error {
	_, err := e.Repeat(on, 1)
	return err
}

func (e *execGraph) Repeat(on driver.Stream, times int64) (int64, error) {
	return e.submit(&cuGraphLaunch, on, times)
}

func (e *execGraph) submit(call *symbol, on driver.Stream, times int64) (made int64, err error) {
	s, ok := on.(*stream)
	if !ok {
		return 0, rules.ErrForeign
	}
	if e.handle == 0 {
		return 0, ledger.ErrDestroyed
	}
	err = s.do(func(f *frame) error {
		if len(e.callbacks) > 0 {
			s.prune()
			s.hold(e.callbacks...)
			for _, callbacks := range e.replaced {
				s.hold(callbacks...)
			}
		}
		for ; made < times; made++ {
			if err := f.call(call, e.handle, s.handle); err != nil {
				return err
			}
		}
		return nil
	})
	return made, err
}

func (e *execGraph) Destroy() error {
	if e.handle != 0 {
		e.source.execs--
	}
	e.callbacks, e.replaced = nil, nil
	return e.destroy(ledger.ExecGraph, e, &cuGraphExecDestroy)
}
