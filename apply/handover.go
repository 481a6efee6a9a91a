package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
	"github.com/gplan-dev/gplan/plan"
	"github.com/gplan-dev/gplan/state"
)

// Adopt takes over what an earlier engine left with its Keeper: its last
// state, and the memory of each arena by ID. The caller closes the files.
// A state with nothing applied needs no memory.
func (e *Engine) Adopt(s *state.State, memory map[int]*os.File) error {
	return e.takeOver(s.Interrupted(), func(b *binding, _ *state.State) error {
		for _, spec := range s.Arenas {
			arena, err := e.devices[spec.Device].Allocate(driver.ArenaSpec{Size: spec.Size, Host: spec.Host, At: driver.Pointer(spec.Address), File: memory[spec.ID]})
			if err != nil {
				return fmt.Errorf("cannot map the memory of %s: %w", b.tenants(spec.ID), err)
			}
			e.arenas[spec.ID] = arena
		}
		return nil
	}, nil)
}

// irreproducible reports whether a buffer's initial contents cannot stand in for it.
func irreproducible(b state.Buffer) bool { return b.Written || b.Prepared }

// lostItsFile reports whether a buffer was filled from a file that no longer holds those contents.
func lostItsFile(b *graph.Buffer) bool {
	if b.Initial.File == nil || tensor.Unchanged(b.Initial.File) {
		return false
	}
	contents, err := tensor.Open(b.Initial, b.Type, b.Shape)
	return err != nil || contents.Close() != nil
}

// Suspend saves to a file all that Resume needs besides the state, and then
// records the state as stopped. The engine is then only good for Close.
func (e *Engine) Suspend(path string) error {
	if err := e.holding(); err != nil {
		return err
	}
	s := e.State()
	var unique []int
	for i, condition := range s.Buffers {
		if irreproducible(condition) || condition.Arena != 0 && !condition.Pending && lostItsFile(&s.Graph.Buffers[i]) {
			unique = append(unique, i)
		}
	}
	if err := e.save(path, unique); err != nil {
		return err
	}
	next := *s
	next.Stopped = true
	return e.record(&next)
}

// Resume takes over a stopped state, perhaps on other devices, with the file
// that Suspend saved. A buffer whose data file has changed stays unfilled until the next Apply.
func (e *Engine) Resume(ctx context.Context, s *state.State, path string) error {
	var snapshot *tensor.Snapshot
	err := e.takeOver(s.Interrupted(), func(b *binding, _ *state.State) (err error) {
		snapshot, err = openSnapshot(path, b)
		return err
	}, func(b *binding, next *state.State) error {
		for i := range next.Buffers {
			buffer, condition := &next.Graph.Buffers[i], &next.Buffers[i]
			var err error
			_, saved := slices.BinarySearchFunc(snapshot.Entries, string(buffer.Address), func(e tensor.Entry, name string) int { return cmp.Compare(e.Name, name) })
			if saved || irreproducible(*condition) {
				err = b.loadSaved(ctx, buffer, snapshot)
			} else if condition.Arena != 0 && !condition.Pending {
				err = b.fill(ctx, buffer)
				if _, changed := errors.AsType[*tensor.ChangedError](err); changed || errors.Is(err, fs.ErrNotExist) {
					condition.Pending, err = true, nil
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if snapshot != nil {
		err = errors.Join(err, snapshot.Close())
	}
	return err
}

func (b *binding) loadSaved(ctx context.Context, buffer *graph.Buffer, snapshot *tensor.Snapshot) error {
	at, err := b.home(buffer.Address)
	if err != nil {
		return err
	}
	contents, err := snapshot.Open(string(buffer.Address))
	if err != nil {
		return err
	}
	return b.upload(ctx, at, contents)
}

// takeOver makes next, which it may change, the engine's state. Open runs
// before the missing arenas are allocated, and load, if not nil, after.
func (e *Engine) takeOver(next *state.State, open, load func(*binding, *state.State) error) (err error) {
	if e.applied != nil {
		return errors.New("the engine already holds a graph")
	}
	next.Devices, next.Stopped = e.State().Devices, false
	if next.Graph == nil {
		e.current.Store(next)
		return nil
	}
	// The plan from a settled state to its own graph changes nothing, and says where everything lies.
	settled := next.WithBuffers(next.Indexes(pending), func(b *state.Buffer) { b.Pending = false })
	settled.PendingSetups, settled.Arenas = nil, slices.Clone(next.Arenas)
	p, err := plan.New(settled, next.Graph, plan.Options{Unoptimized: next.Unoptimized})
	if err != nil {
		return err
	}
	b := &binding{Engine: e, plan: p}
	defer func() {
		if e.noteFault(&err); err == nil || e.Err() != nil {
			return
		}
		// The keeper's copies of adopted memory are still the only ones.
		keeper := e.opts.Keeper
		if load == nil {
			e.opts.Keeper = nil
		}
		err, e.opts.Keeper = errors.Join(err, e.sweep()), keeper
	}()
	if err := open(b, next); err != nil {
		return err
	}
	if next.Arenas, err = b.allocate(); err != nil {
		return err
	}
	if load != nil {
		if err := load(b, next); err != nil {
			return err
		}
	}
	if err := b.publishSymbols(); err != nil {
		return err
	}
	if load == nil {
		// What is on record means the same already, so a full disk need not keep the data from being read.
		_ = e.recordDone(next)
	} else if err := e.record(next); err != nil {
		return err
	}
	e.applied = b
	return nil
}
