package plan

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
	"github.com/gplan-dev/gplan/internal/record"
)

// fate is what happens to one buffer of the new graph.
type fate struct {
	// old indexes the old graph's buffers, and is negative for a new buffer.
	old int
	// action is empty if nothing happens.
	action Action
	fields []Field
	// owed says that the refill only makes good what the state already calls for. Any setup that it needs is pending too.
	owed bool
	// overwritten says that a setup runs over its written contents.
	overwritten bool
}

func (f *fate) filled() bool {
	return f.action == Created || f.action == Refilled || f.action == Replaced
}

func (p *planner) indexBuffers() {
	index := func(buffers []graph.Buffer) map[graph.Address]int {
		indexes := make(map[graph.Address]int, len(buffers))
		for i := range buffers {
			indexes[buffers[i].Address] = i
		}
		return indexes
	}
	if p.oldBuffers == nil {
		p.oldBuffers = index(p.old.Buffers)
	}
	if slices.EqualFunc(p.old.Buffers, p.new.Buffers, func(a, b graph.Buffer) bool { return a.Address == b.Address }) {
		p.Index = p.oldBuffers
	} else {
		p.Index = index(p.new.Buffers)
	}
}

// diffBuffers pairs the buffers, and decides which of them keep their contents.
func (p *planner) diffBuffers() {
	p.fates, p.kept = make([]fate, len(p.new.Buffers)), make([]bool, len(p.old.Buffers))
	p.Next.Buffers = make([]record.Buffer, len(p.new.Buffers))
	for i := range p.fates {
		p.fates[i] = fate{old: -1, action: Created}
		if old, ok := p.oldBuffers[p.new.Buffers[i].Address]; ok {
			p.fates[i].old, p.kept[old] = old, true
		}
	}
	// A move never takes the place of a buffer that is still there, nor one that the config still declares.
	p.renamed = map[graph.Address]graph.Address{}
	moves := newMoves(p.new.Moves)
	free := func(address graph.Address) bool {
		i, ok := p.Index[address]
		return ok && p.fates[i].old < 0
	}
	declared := func(address graph.Address) bool { return p.Buffer(address) != nil }
	for old, kept := range p.kept {
		if from := p.old.Buffers[old].Address; !kept {
			if to := moves.follow(from, free); to != from {
				p.fates[p.Index[to]].old, p.kept[old], p.renamed[from] = old, true, to
			} else if to = moves.follow(from, declared); to != from {
				p.Warnings = append(p.Warnings, Reason{Address: from, Reason: fmt.Sprintf("is not moved to %s, which already has contents", to)})
			}
		}
	}
	for i := range p.fates {
		f, b := &p.fates[i], &p.new.Buffers[i]
		if f.old >= 0 {
			p.Next.Buffers[i] = p.Prior.Buffers[f.old]
			p.diffBuffer(f, &p.old.Buffers[f.old], b, p.Prior.Buffers[f.old])
		}
	}
}

func (p *planner) diffBuffer(f *fate, a, b *graph.Buffer, condition record.Buffer) {
	d := differ{planner: p, describe: true}
	compare(&d, cosmetic, "address", a.Address, b.Address)
	moved := len(d.fields)
	compare(&d, cosmetic, "memory", memoryName(a), memoryName(b))
	compare(&d, cosmetic, "device", a.Device, b.Device)
	compare(&d, cosmetic, "alignment", a.Alignment, b.Alignment)
	compare(&d, cosmetic, "symbol", a.Symbol.Name, b.Symbol.Name)
	compare(&d, cosmetic, "prevent_destroy", a.PreventDestroy, b.PreventDestroy)
	updated := len(d.fields)
	if !a.Initial.Equal(b.Initial) && !plainest(a).Equal(plainest(b)) {
		d.differs(cosmetic, "contents", contentsText(a), contentsText(b))
	}
	refilled := len(d.fields)
	compare(&d, cosmetic, "type", a.Type, b.Type)
	if !slices.Equal(a.Shape, b.Shape) {
		d.differs(cosmetic, "shape", a.Shape.String(), b.Shape.String())
	}
	compare(&d, cosmetic, "transient", a.Transient, b.Transient)
	compare(&d, cosmetic, "external", a.External, b.External)

	f.fields = d.fields
	switch {
	case len(d.fields) > refilled || p.replaces(b.Address):
		f.action = Replaced
	case refilled > updated, p.opts.Reset && (condition.Written || condition.Prepared):
		f.action = Refilled
	case condition.Pending:
		f.action, f.owed = Refilled, true
	case updated > moved:
		f.action = Updated
	case moved > 0:
		f.action = Moved
	default:
		f.action = ""
	}
}

// plainest is a buffer's initial contents, with equal values as a fill, and a fill of zero as none.
func plainest(b *graph.Buffer) graph.Contents {
	c, size := b.Initial, int(b.Type.Size())
	if len(c.Values) >= size && bytes.Equal(c.Values[size:], c.Values[:len(c.Values)-size]) {
		c.Fill, c.Values = c.Values[:size], nil
	}
	if bytes.Count(c.Fill, []byte{0}) == len(c.Fill) {
		c.Fill = nil
	}
	return c
}

// listBufferChanges reports the buffers' fates, once setups have had their say.
func (p *planner) listBufferChanges() error {
	setupChanges := p.Changes
	p.Changes = []Change{}
	for i := range p.fates {
		f, b := &p.fates[i], &p.new.Buffers[i]
		loses := p.Next.Buffers[i].Written && (f.filled() || f.overwritten)
		if b.PreventDestroy && (loses || f.action == Replaced) {
			return protected(b.Pos.String()+": ", b.Address)
		}
		if loses {
			p.DataLoss = append(p.DataLoss, b.Address)
		}
		if f.filled() {
			p.Next.Buffers[i] = record.Buffer{Place: p.Next.Buffers[i].Place, Pending: blueprint.Stored(b)}
		}
		if f.action != "" {
			p.change(b.Address, b.Pos, f.action, f.fields)
		}
	}
	for old, kept := range p.kept {
		b := &p.old.Buffers[old]
		if kept {
			continue
		}
		if b.PreventDestroy {
			return protected("", b.Address)
		}
		if p.Prior.Buffers[old].Written {
			p.DataLoss = append(p.DataLoss, b.Address)
		}
		p.change(b.Address, graph.Pos{}, Deleted, nil)
	}
	p.Changes = append(p.Changes, setupChanges...)
	return nil
}

func protected(at string, address graph.Address) error {
	return fmt.Errorf("%sthe plan would discard %s, which has prevent_destroy; to allow that, first apply the buffer unchanged but without prevent_destroy", at, address)
}

func memoryName(b *graph.Buffer) string {
	if b.Host {
		return "host"
	}
	return "device"
}

// oldBuffer is Buffer for the old graph.
func (p *planner) oldBuffer(address graph.Address) *graph.Buffer {
	if i, ok := p.oldBuffers[address]; ok {
		return &p.old.Buffers[i]
	}
	return nil
}
