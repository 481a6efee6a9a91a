package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/record"
)

// lasting finds a buffer that has contents outside a replay.
func (b *binding) lasting(address graph.Address) (location, error) {
	index, ok := b.Index[address]
	if s := b.state(); ok && s.Graph.Buffers[index].Transient {
		return location{}, fmt.Errorf("%s is transient, so it has no contents outside a replay", address)
	} else if ok && s.Buffers[index].Pending {
		return location{}, unfilledError(&s.Graph.Buffers[index])
	}
	return b.home(address)
}

// Buffer describes a buffer that can be read and written.
func (e *Engine) Buffer(address graph.Address) (*graph.Buffer, error) {
	if err := e.holding(); err != nil {
		return nil, err
	}
	at, err := e.applied.lasting(address)
	return at.buffer, err
}

// Reader returns a buffer's bytes, little-endian and row-major. It reads them
// from the device as it goes, and is valid until the next Apply.
func (e *Engine) Reader(address graph.Address) (*io.SectionReader, error) {
	if err := e.holding(); err != nil {
		return nil, err
	}
	at, err := e.applied.lasting(address)
	if err != nil {
		return nil, err
	}
	return io.NewSectionReader(&deviceReader{engine: e, at: at}, 0, at.buffer.Bytes()), nil
}

type deviceReader struct {
	mutex  sync.Mutex
	engine *Engine
	at     location
}

func (r *deviceReader) ReadAt(p []byte, offset int64) (_ int, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer r.engine.noteFault(&err)
	if err := r.engine.devices[r.at.buffer.Device].Read(p, r.at.address+driver.Pointer(offset)); err != nil {
		return 0, err
	}
	r.engine.progress(r.at.buffer, offset+int64(len(p)))
	return len(p), nil
}

// Write replaces a buffer's contents with as many bytes of from, which several goroutines may read at once.
func (e *Engine) Write(ctx context.Context, address graph.Address, from io.ReaderAt) error {
	return e.write(ctx, []graph.Address{address}, func(graph.Address) (io.ReaderAt, error) { return from, nil })
}

func (e *Engine) write(ctx context.Context, addresses []graph.Address, open func(graph.Address) (io.ReaderAt, error)) (err error) {
	if err := cmp.Or(e.holding(), context.Cause(ctx)); err != nil {
		return err
	}
	defer e.noteFault(&err)
	b := e.applied
	var targets []location
	var sources []io.ReaderAt
	var indexes []int
	for _, address := range addresses {
		at, err := b.lasting(address)
		if err != nil {
			return err
		}
		from, err := open(address)
		if err != nil {
			return err
		}
		if size := at.buffer.Bytes(); size > 0 {
			if n, err := from.ReadAt(make([]byte, 1), size-1); n == 0 {
				return fmt.Errorf("%s takes %d bytes, and was given fewer: %w", address, size, err)
			}
		}
		if targets, sources = append(targets, at), append(sources, from); !at.buffer.External {
			indexes = append(indexes, at.index)
		}
	}
	return e.changing(indexes, func(b *record.Buffer) { b.Written, b.HalfWritten = true, false }, func() (bool, error) {
		// Stopping midway would leave a mixture of old and new.
		for i, at := range targets {
			if err := errors.Join(b.upload(e.alive, at, sources[i]), b.copySymbol(at.buffer, false)); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

const (
	// chunkSize is the bytes that move at a time, and the most that go without staging.
	chunkSize = 4 << 20
	// maxLanes is enough threads to read the page cache as fast as the bus carries it.
	maxLanes = 12
)

// staging is pinned memory for uploads, in lanes that each read and copy a chunk at a time.
type staging struct {
	memory scratch
	lanes  []lane
}

type lane struct {
	stream  driver.Stream
	address driver.Pointer
	bytes   []byte
}

func (s *staging) grow(lanes int) error {
	for len(s.lanes) < lanes {
		var l lane
		var err error
		if l.address, l.bytes, err = s.memory.reservePinned(chunkSize); err != nil {
			return err
		}
		if l.stream, err = s.memory.devices[0].NewStream(); err != nil {
			return err
		}
		s.lanes = append(s.lanes, l)
	}
	return nil
}

func (s *staging) destroy() error {
	errs := []error{s.memory.destroy()}
	for _, l := range s.lanes {
		errs = append(errs, l.stream.Destroy())
	}
	s.lanes = nil
	return errors.Join(errs...)
}

func (e *Engine) upload(ctx context.Context, to location, from io.ReaderAt) error {
	size := to.buffer.Bytes()
	if size <= chunkSize {
		chunk := make([]byte, size)
		if err := readFullAt(from, chunk, 0); err != nil || size == 0 {
			return err
		}
		return e.devices[to.buffer.Device].Write(to.address, chunk)
	}
	// Pinning a lane costs as much as moving several chunks through one.
	lanes := min(maxLanes, runtime.GOMAXPROCS(0), int(size/(4*chunkSize))+1)
	if err := e.staging.grow(lanes); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken, done atomic.Int64
	for _, l := range e.staging.lanes {
		group.Go(func() error {
			for ctx.Err() == nil {
				offset := taken.Add(chunkSize) - chunkSize
				if offset >= size {
					return nil
				}
				chunk := l.bytes[:min(chunkSize, size-offset)]
				if err := readFullAt(from, chunk, offset); err != nil {
					return err
				}
				if err := l.stream.Enqueue(driver.Memcpy{To: to.address + driver.Pointer(offset), From: l.address, Size: int64(len(chunk))}); err != nil {
					return err
				}
				if err := e.wait(l.stream); err != nil {
					return err
				}
				e.progress(to.buffer, done.Add(int64(len(chunk))))
			}
			return context.Cause(ctx)
		})
	}
	return group.Wait()
}

func readFullAt(from io.ReaderAt, p []byte, offset int64) error {
	if n, err := from.ReadAt(p, offset); n < len(p) {
		return err
	}
	return nil
}

func (e *Engine) progress(buffer *graph.Buffer, done int64) {
	const worthShowing = 64 << 20
	if e.opts.Progress != nil && buffer.Bytes() >= worthShowing {
		e.opts.Progress(string(buffer.Address), done, buffer.Bytes())
	}
}
