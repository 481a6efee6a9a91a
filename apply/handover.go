package apply

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
	"github.com/gplan-dev/gplan/internal/handover"
	"github.com/gplan-dev/gplan/internal/record"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// heir is an Engine as a handover.Engine, which has the contracts of these methods.
type heir struct{ *Engine }

func (e heir) Applied() *blueprint.Blueprint {
	if e.applied == nil {
		return nil
	}
	return e.applied.Blueprint
}

// Adopt takes the keeper last, so that a failure releases none of its memory.
func (e heir) Adopt(keeper handover.Keeper, s *record.State, memory map[int]*os.File) (err error) {
	next := e.inherit(s)
	if next.Graph == nil {
		e.keeper = keeper
		e.current.Store(next)
		return nil
	}
	defer e.cleanUp(&err)
	b, err := e.bind(next)
	if err != nil {
		return err
	}
	for _, spec := range s.Arenas {
		arena, err := e.devices[spec.Device].Allocate(driver.ArenaSpec{Size: spec.Size, Host: spec.Host, At: driver.Pointer(spec.Address), File: memory[spec.ID]})
		if err != nil {
			return fmt.Errorf("cannot map the memory of %s: %w", b.tenants(spec.ID), err)
		}
		e.arenas[spec.ID] = arena
	}
	if next.Arenas, err = b.allocate(); err != nil {
		return err
	}
	if err := b.publishSymbols(); err != nil {
		return err
	}
	e.keeper = keeper
	// What is on record means the same already, so a full disk need not keep the data from being read.
	_ = e.recordDone(next)
	e.workBy(b)
	return nil
}

// inherit returns an earlier engine's state as it is on this one's devices.
func (e heir) inherit(s *record.State) *record.State {
	next := s.Interrupted().Restarted()
	next.Devices, next.Stopped = e.state().Devices, false
	return next
}

func (e heir) Suspend(path string) error {
	if err := e.holding(); err != nil {
		return err
	}
	s := e.state()
	if err := e.save(path, append(s.Indexes(handover.Irreproducible), handover.Orphans(s)...)); err != nil {
		return err
	}
	next := *s
	next.Stopped = true
	return e.record(&next)
}

func (e heir) Resume(ctx context.Context, keeper handover.Keeper, s *record.State, path string) (err error) {
	e.keeper = keeper
	defer e.cleanUp(&err)
	next := e.inherit(s)
	b, err := e.bind(next)
	if err != nil {
		return err
	}
	snapshot, err := b.openSnapshot(path)
	if err != nil {
		return err
	}
	next.Arenas, err = b.allocate()
	for i := 0; i < len(next.Buffers) && err == nil; i++ {
		err = b.reload(ctx, &next.Graph.Buffers[i], &next.Buffers[i], snapshot)
	}
	if err := errors.Join(err, snapshot.Close()); err != nil {
		return err
	}
	if err := b.publishSymbols(); err != nil {
		return err
	}
	if err := e.record(next); err != nil {
		return err
	}
	e.workBy(b)
	return nil
}

// reload gives a buffer what it held at the stop, or leaves it pending if its data file has changed since.
func (b *binding) reload(ctx context.Context, buffer *graph.Buffer, condition *record.Buffer, snapshot *tensor.Snapshot) error {
	if snapshot.Holds(string(buffer.Address)) || handover.Irreproducible(*condition) {
		return b.loadSaved(ctx, buffer, snapshot)
	}
	if condition.Arena == 0 || condition.Pending {
		return nil
	}
	err := b.fill(ctx, buffer)
	if _, changed := errors.AsType[*tensor.ChangedError](err); changed || errors.Is(err, fs.ErrNotExist) {
		condition.Pending, err = true, nil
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
