package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/record"
	"github.com/gplan-dev/gplan/internal/tensor"
)

func pending(b record.Buffer) bool { return b.Pending }

// finish does what follows the commit point: it fills buffers and runs setups.
func (b *binding) finish(ctx context.Context) error {
	if unfilled := b.state().Indexes(pending); len(unfilled) > 0 {
		for _, index := range unfilled {
			if err := b.fill(ctx, &b.state().Graph.Buffers[index]); err != nil {
				return err
			}
		}
		if err := b.record(b.state().WithBuffers(unfilled, func(b *record.Buffer) { b.Pending = false })); err != nil {
			return err
		}
	}
	if err := b.publishSymbols(); err != nil {
		return err
	}
	return b.runSetups(ctx)
}

// runSetups records twice, however many setups there are: all that they may change before, and what they did after.
func (b *binding) runSetups(ctx context.Context) (err error) {
	before := b.state()
	setups := b.SetupsAmong(before.PendingSetups)
	if len(setups) == 0 {
		return nil
	}
	writes := make([][]int, len(setups))
	for i, setup := range setups {
		writes[i] = b.Writes(setup.Nodes)
	}
	if err := b.record(before.WithBuffers(slices.Concat(writes...), func(b *record.Buffer) { b.Prepared, b.Busy = true, true })); err != nil {
		return err
	}
	begun := 0
	for ; begun < len(setups) && err == nil; begun++ {
		if err = b.step(ctx, setups[begun].Nodes); err == nil {
			err = b.collectSymbols(writes[begun])
		}
	}
	after := before.WithBuffers(slices.Concat(writes[:begun]...), func(b *record.Buffer) { b.Prepared = true })
	if after.PendingSetups = nil; err != nil {
		after = after.WithBuffers(writes[begun-1], func(b *record.Buffer) { b.HalfWritten = true })
		after.PendingSetups = before.PendingSetups[begun-1:]
	}
	return errors.Join(err, b.recordDone(after))
}

// fill gives a buffer's home its initial contents.
func (b *binding) fill(ctx context.Context, buffer *graph.Buffer) error {
	at, err := b.home(buffer.Address)
	if err != nil || buffer.Bytes() == 0 {
		return err
	}
	switch initial := buffer.Initial; {
	case initial.FromCode:
		err = b.fillFromCode(at)
	case initial.Values != nil || initial.File != nil || initial.Random != nil:
		var contents *tensor.Reader
		if contents, err = tensor.Open(initial, buffer.Type, buffer.Shape); err == nil {
			err = errors.Join(b.upload(ctx, at, contents), contents.Close())
		}
	default:
		element := initial.Fill
		if element == nil {
			element = []byte{0}
		}
		var work driver.Work
		if work, err = b.fillWork(buffer.Device, at.address, buffer.Bytes(), element); err == nil {
			err = b.run(buffer.Device, work)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot fill %s: %w", buffer.Address, err)
	}
	return nil
}

// fillFromCode loads the program once more, since kernels may have changed the variable of the loaded one.
func (b *binding) fillFromCode(at location) error {
	fresh, err := b.load(at.buffer.Symbol.Program, at.buffer.Device)
	if err != nil {
		return err
	}
	address, err := variable(fresh, at.buffer)
	if err == nil {
		err = b.copy(at.address, address, at.buffer.Bytes())
	}
	return errors.Join(err, fresh.Destroy())
}

// publishSymbols copies each symbol buffer from its home to its program's variable.
func (b *binding) publishSymbols() error {
	buffers := b.Next.Graph.Buffers
	for i := range buffers {
		if err := b.copySymbol(&buffers[i], false); err != nil {
			return err
		}
	}
	b.unpublished = false
	return nil
}

// collectSymbols copies those of the buffers that are symbols back home, where they outlive the process.
func (b *binding) collectSymbols(indexes []int) error {
	for _, i := range indexes {
		if err := b.copySymbol(&b.Next.Graph.Buffers[i], true); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) copySymbol(buffer *graph.Buffer, homeward bool) error {
	if buffer.Symbol.Name == "" {
		return nil
	}
	from, homeErr := b.home(buffer.Address)
	to, liveErr := b.live(buffer.Address)
	if err := errors.Join(homeErr, liveErr); err != nil {
		return err
	}
	if homeward {
		from, to = to, from
	}
	return b.copy(to.address, from.address, buffer.Bytes())
}

// ready returns why the applied graph cannot be replayed, if it cannot.
func (e *Engine) ready() error {
	if err := e.holding(); err != nil {
		return err
	}
	s := e.state()
	if unfilled := s.Indexes(pending); len(unfilled) > 0 {
		return unfilledError(&s.Graph.Buffers[unfilled[0]])
	}
	if len(s.PendingSetups) > 0 {
		return fmt.Errorf("%s has not run to its end, or what it wrote to a variable was lost: run gplan apply", s.PendingSetups[0])
	}
	if e.applied.unpublished {
		return errors.New("the last apply did not finish: run gplan apply")
	}
	return nil
}

// ErrNothingApplied is the error of a call that needs a graph before the first Apply.
var ErrNothingApplied = errors.New("nothing is applied: run gplan apply first")

// holding returns why the engine has no buffers to read or write, if it has none.
func (e *Engine) holding() error {
	if e.Err() == nil && e.applied == nil {
		return ErrNothingApplied
	}
	return e.Err()
}

func unfilledError(buffer *graph.Buffer) error {
	if file := buffer.Initial.File; file != nil && !tensor.Unchanged(file) {
		return fmt.Errorf("%s is not filled, as %s has changed since it was applied: run gplan apply", buffer.Address, file.Path)
	}
	return fmt.Errorf("%s is not filled: run gplan apply", buffer.Address)
}
