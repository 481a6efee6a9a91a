//go:build linux

package recorder

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/gplan-dev/gplan/internal/calls"
)

// batch is the work of one call, on its way into the record.
type batch struct {
	window *window
	call   string
	stream address
	events []calls.Event
	// shared is the host-visible memory that the work touches.
	shared []*tracked
	// launches says that the work has a kernel.
	launches bool
	// hostChanges says that the work so far may change the host's memory, which a later upload would then read.
	hostChanges bool
	// freed is what a graph's own nodes free.
	freed []address
}

func (b *batch) prepare(k work) {
	e := calls.Event{Call: b.call}
	switch {
	case k.launch != nil:
		e = calls.Event{Launch: new(*k.launch)}
		e.Launch.Kernel = b.window.kernelNumber(k.kernel)
		b.prepareLaunch(k)
	case k.copy != nil:
		e.Copy = new(*k.copy)
		if !b.prepareCopy(e.Copy) {
			return
		}
	case k.fill != nil:
		if k.fill.Size() == 0 || !b.touchPlace(k.fill.To, k.fill.Extent) {
			return
		}
		e.Fill = k.fill
	case k.alloc != nil:
		// The memory does not exist until the graph runs, and nodes may share its addresses, so what is known there stays.
		if known := b.window.memory.find(k.alloc.start); known == nil || known.end() < k.alloc.end() {
			b.window.memory.add(&allocation{start: k.alloc.start, size: k.alloc.size, kind: k.alloc.kind, zeroed: true})
		}
		b.freed = slices.DeleteFunc(b.freed, func(a address) bool { return a == k.alloc.start })
		return
	case k.free != 0:
		b.freed = append(b.freed, k.free)
		return
	default:
		e.HostFunction, b.hostChanges = true, true
	}
	b.events = append(b.events, e)
}

func (b *batch) touch(a *allocation) {
	t := b.window.reach(a)
	if t.hostVisible() && t.batch != b {
		t.batch, b.shared = b, append(b.shared, t)
	}
}

func (b *batch) touchExposed() {
	for _, t := range b.window.exposed {
		b.touch(t.allocation)
	}
}

func (b *batch) prepareLaunch(k work) {
	b.launches = true
	give := func(a *allocation) {
		if a != nil {
			b.window.expose(b.window.reach(a))
		}
	}
	for _, variable := range k.kernel.module.variables {
		give(variable)
	}
	for _, arg := range k.launch.Args {
		for _, word := range calls.Addresses(arg) {
			a := b.window.memory.discover(word)
			if a == nil {
				a = b.window.memory.endingBefore(word)
			}
			give(a)
		}
		for i := 0; len(b.window.textures.live) > 0 && i+8 <= len(arg); i += 8 {
			if t := b.window.textures.live[binary.LittleEndian.Uint64(arg[i:])]; t != nil {
				b.sample(t)
			}
		}
	}
}

// sample records a texture whose handle a kernel may have been given.
func (b *batch) sample(t *calls.Texture) {
	if a := b.window.memory.find(t.Address); a != nil {
		b.touch(a)
	}
	if !b.window.sampled[t] {
		b.window.sampled[t] = true
		b.window.add(calls.Event{Texture: t})
	}
}

// touchPlace reaches one end of a copy or a fill, unless that is on the host. Pinned memory is, until a kernel can reach it.
func (b *batch) touchPlace(p calls.Place, e calls.Extent) (onDevice bool) {
	a := b.window.memory.discover(p.Address)
	if a == nil || a.kind == calls.Pinned && b.window.reached[a] == nil {
		return false
	}
	for _, a := range slices.Clone(b.window.memory.within(p.Address, p.Span(e))) {
		b.touch(a)
	}
	return true
}

// prepareCopy reports whether the copy concerns the GPU.
func (b *batch) prepareCopy(c *calls.Copy) bool {
	if c.Size() == 0 {
		return false
	}
	c.To.Host, c.From.Host = !b.touchPlace(c.To, c.Extent), !b.touchPlace(c.From, c.Extent)
	if c.To.Host {
		b.hostChanges = true
	} else if c.From.Host && !b.hostChanges && b.call == "cuGraphLaunch" {
		// A later node may overwrite the source.
		b.window.check(b.window.gpu.await(b.stream))
		c.Data = b.window.storeUpload(gather(c.From, c.Extent))
	}
	return !c.To.Host || !c.From.Host
}

// gather returns the bytes at a place on the host, without gaps.
func gather(p calls.Place, e calls.Extent) []byte {
	if p.Span(e) == e.Size() {
		return array[byte](p.Address, e.Size())
	}
	data := make([]byte, 0, e.Size())
	for z := range e.Depth {
		for y := range e.Height {
			data = append(data, array[byte](p.Address+address(z*p.SlicePitch+y*p.RowPitch), e.Width)...)
		}
	}
	return data
}

// takeHostWrites records what the host has written in place to the memory that the work may touch.
// A pointer among those writes may expose more memory, which then has its turn.
func (b *batch) takeHostWrites() {
	for taken := 0; ; {
		if b.launches {
			b.touchExposed()
		}
		if taken == len(b.shared) {
			return
		}
		b.window.check(b.window.gpu.await(b.stream)) // for a host function, or a copy to the host
		for ; taken < len(b.shared); taken++ {
			b.window.takeHostWrites(b.shared[taken])
		}
	}
}

// finish records the work. If that involves the host's memory, it first waits for it.
func (b *batch) finish() error {
	if len(b.shared) > 0 || slices.ContainsFunc(b.events, func(e calls.Event) bool { return e.Copy != nil && (e.Copy.To.Host || e.Copy.From.Host) }) {
		b.window.check(b.window.gpu.await(b.stream))
	}
	for i, e := range b.events {
		if c := e.Copy; b.window.err != nil {
			return b.window.err
		} else if c != nil && c.To.Host {
			if !b.takeDownload(c, b.events[i+1:]) {
				continue
			}
		} else if c != nil && c.From.Host && c.Data.Size == 0 {
			c.Data = b.window.storeUpload(gather(c.From, c.Extent))
		}
		b.window.add(e)
	}
	uploadOnly := len(b.events) == 1 && b.events[0].Copy != nil && b.events[0].Copy.From.Host
	for _, t := range b.shared {
		now := b.window.current(t)
		if !uploadOnly && !bytes.Equal(now, t.shadow) {
			t.changed = true
			if !slices.Contains(b.window.unread, t) {
				b.window.unread = append(b.window.unread, t)
			}
		}
		t.shadow = now
	}
	for _, start := range b.freed {
		b.window.memory.remove(start, 1)
	}
	return b.window.err
}

// takeDownload gives a copy to the host its data. Later nodes of a graph may have changed that on the host, and then it is read from
// the device. If they may have changed it there too, nothing shows what the host saw, and the copy, which the GPU cannot notice, is left out.
func (b *batch) takeDownload(c *calls.Copy, later []calls.Event) (known bool) {
	var onHost, onDevice bool
	for _, e := range later {
		download := e.Copy != nil && e.Copy.To.Host
		overlaps := download && e.Copy.To.Address < c.To.Address+address(c.To.Span(c.Extent)) && c.To.Address < e.Copy.To.Address+address(e.Copy.To.Span(e.Copy.Extent))
		onHost, onDevice = onHost || e.HostFunction || overlaps, onDevice || !e.HostFunction && !download
	}
	// A graph may have freed its own memory by now.
	if onHost && (onDevice || len(b.freed) > 0 || c.From.Span(c.Extent) != c.Size() || c.From.Address >= firstArray) {
		b.window.add(calls.Event{Peek: c.From.Address})
		return false
	} else if onHost {
		c.Data = b.window.store(func(to io.Writer) error { return b.window.gpu.stream(to, c.From.Address, c.Size()) })
	} else {
		c.Data = b.window.storeBytes(gather(c.To, c.Extent))
	}
	b.window.copiedBack = true
	return true
}
