package apply

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// Feed gives a buffer new contents before each replay.
type Feed struct {
	Buffer graph.Address
	// Next fills a frame of the buffer's size, or returns io.EOF. It is called
	// on another goroutine, a few frames ahead. A run that ends early does not wait for it.
	Next func(frame []byte) error
}

// Collect takes a buffer's contents after each replay.
type Collect struct {
	Buffer graph.Address
	// Put is called on another goroutine, and must not keep the frame.
	Put func(frame []byte) error
}

// slotCount lets one frame travel up while a second is computed and a third travels down.
const slotCount = 3

// slot is the staging of one replay's frames.
type slot struct {
	in, out []frame
	// arrived, computed and returned follow the frames through the three streams.
	arrived, computed, returned driver.Event
}

// frame is one buffer's way between the host and the device. It passes through
// device memory of its own, so that the slow copy need not wait for the graph.
type frame struct {
	bytes                  []byte
	pinned, staged, buffer driver.Pointer
}

// pipeline is what a run with feeds or collectors needs.
type pipeline struct {
	*replayer
	memory   scratch
	up, down driver.Stream
	slots    [slotCount]slot
	objects  []interface{ Destroy() error }
}

// stream replays with feeds and collectors, overlapping their transfers with the graph's work.
func (r *replayer) stream(ctx context.Context) (err error) {
	p := &pipeline{replayer: r, memory: scratch{devices: r.devices}}
	defer func() { err = cmp.Or(err, p.destroy()) }()
	if err := p.create(); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	free, busy, drained := make(chan *slot, slotCount), make(chan *slot, slotCount), make(chan error, 1)
	for i := range p.slots {
		free <- &p.slots[i]
	}
	go func() { drained <- p.drain(busy, free, stop) }()
	err = p.pump(ctx, free, busy)
	close(busy)
	select {
	case collected := <-drained:
		return cmp.Or(collected, err, r.check())
	case <-r.alive.Done():
		return cmp.Or(err, r.Err())
	}
}

func (p *pipeline) create() (err error) {
	for _, stream := range []*driver.Stream{&p.up, &p.down} {
		if *stream, err = p.devices[0].NewStream(); err != nil {
			return err
		}
		p.objects = append(p.objects, *stream)
	}
	for i := range p.slots {
		s := &p.slots[i]
		for _, event := range []*driver.Event{&s.arrived, &s.computed, &s.returned} {
			if *event, err = p.devices[0].NewEvent(false); err != nil {
				return err
			}
			p.objects = append(p.objects, *event)
		}
		for _, feed := range p.Feeds {
			if s.in, err = p.appendFrame(s.in, feed.Buffer); err != nil {
				return err
			}
		}
		for _, collect := range p.Collects {
			if s.out, err = p.appendFrame(s.out, collect.Buffer); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pipeline) appendFrame(frames []frame, address graph.Address) ([]frame, error) {
	if _, err := p.lasting(address); err != nil {
		return nil, err
	}
	at, err := p.live(address)
	if err != nil {
		return nil, err
	}
	if at.buffer.Bytes() == 0 {
		return nil, about(address, errors.New("an empty buffer has nothing to feed or collect"))
	}
	f := frame{buffer: at.address}
	if f.pinned, f.bytes, err = p.memory.reservePinned(at.buffer.Bytes()); err == nil {
		f.staged, err = p.memory.reserve(0, at.buffer.Bytes())
	}
	return append(frames, f), about(address, err)
}

func (p *pipeline) destroy() error {
	for _, stream := range []driver.Stream{p.up, p.streams[0], p.down} {
		if stream == nil {
			continue
		}
		if err := p.wait(stream); err != nil {
			return err
		}
	}
	errs := []error{p.memory.destroy()}
	for _, object := range p.objects {
		errs = append(errs, object.Destroy())
	}
	return errors.Join(errs...)
}

// fed is one frame of each feed, or why there are no more.
type fed struct {
	frames [][]byte
	err    error
}

// readFeeds reads ahead into Go's memory, since a read from a pipe may outlast the pinned memory.
func (p *pipeline) readFeeds(ctx context.Context, ready chan<- fed) {
	var sets [2][][]byte
	for i := range sets {
		for _, f := range p.slots[0].in {
			sets[i] = append(sets[i], make([]byte, len(f.bytes)))
		}
	}
	for n := int64(0); n < p.Count; n++ {
		next := fed{frames: sets[n%2]}
		for i := 0; i < len(p.Feeds) && next.err == nil; i++ {
			next.err = p.Feeds[i].Next(next.frames[i])
		}
		// Ready is unbuffered: once a set is taken, the other has been copied.
		select {
		case ready <- next:
		case <-ctx.Done():
			return
		}
		if next.err != nil {
			return
		}
	}
}

// pump queues each replay between its uploads and its downloads.
func (p *pipeline) pump(ctx context.Context, free <-chan *slot, busy chan<- *slot) error {
	ready := make(chan fed)
	go p.readFeeds(ctx, ready)
	for p.launched < p.Count {
		next, err := receive(ctx, ready)
		if err != nil || next.err == io.EOF {
			return err
		} else if next.err != nil {
			return next.err
		}
		s, err := receive(ctx, free)
		if err != nil {
			return err
		}
		p.reached(p.launched - slotCount + 1)
		for i, f := range s.in {
			copy(f.bytes, next.frames[i])
		}
		if err := p.queue(s); err != nil {
			return err
		}
		busy <- s
		if len(p.limited) > 0 {
			err = p.settle()
		}
		if err := cmp.Or(err, p.check()); err != nil {
			return err
		}
	}
	return nil
}

func receive[T any](ctx context.Context, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
	case <-ctx.Done():
	}
	return value, context.Cause(ctx)
}

func (p *pipeline) queue(s *slot) (err error) {
	enqueue := func(stream driver.Stream, work driver.Work) {
		if err == nil {
			err = stream.Enqueue(work)
		}
	}
	main := p.streams[0]
	for _, f := range s.in {
		enqueue(p.up, driver.Memcpy{To: f.staged, From: f.pinned, Size: int64(len(f.bytes))})
	}
	enqueue(p.up, driver.Record{Event: s.arrived})
	enqueue(main, driver.Wait{Event: s.arrived})
	for _, f := range s.in {
		enqueue(main, driver.Memcpy{To: f.buffer, From: f.staged, Size: int64(len(f.bytes))})
	}
	if err == nil {
		err = p.launch()
	}
	for _, f := range s.out {
		enqueue(main, driver.Memcpy{To: f.staged, From: f.buffer, Size: int64(len(f.bytes))})
	}
	enqueue(main, driver.Record{Event: s.computed})
	enqueue(p.down, driver.Wait{Event: s.computed})
	for _, f := range s.out {
		enqueue(p.down, driver.Memcpy{To: f.pinned, From: f.staged, Size: int64(len(f.bytes))})
	}
	enqueue(p.down, driver.Record{Event: s.returned})
	return err
}

// drain hands each finished replay's frames to the collectors.
func (p *pipeline) drain(busy <-chan *slot, free chan<- *slot, stop context.CancelCauseFunc) error {
	for s := range busy {
		err := p.wait(s.returned)
		for i := 0; i < len(s.out) && err == nil; i++ {
			err = p.Collects[i].Put(s.out[i].bytes)
		}
		if err != nil {
			stop(err)
			return err
		}
		free <- s
	}
	return nil
}
