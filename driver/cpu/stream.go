package cpu

import (
	"cmp"
	"context"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/internal/ledger"
	"github.com/gplan-dev/gplan/driver/internal/rules"
)

// queueDepth is how far a caller can get ahead of a stream before it has to wait, as it does on a GPU.
const queueDepth = 1 << 10

type stream struct {
	object
	queue chan func() error
	// capture is the one that the stream began or joined. The mutex of captures guards it.
	capture *capture
}

func (d *device) NewStream() (driver.Stream, error) {
	s := &stream{object: object{device: d}, queue: make(chan func() error, queueDepth)}
	if err := s.create(ledger.Stream, s); err != nil {
		return nil, err
	}
	go s.serve()
	return s, nil
}

// serve runs the stream's work until it is destroyed and empty, or the device no longer works.
func (s *stream) serve() {
	for task := range s.queue {
		if s.device.err() != nil {
			return
		}
		if err := task(); err != nil {
			s.device.fail(err)
		}
	}
}

func (s *stream) submit(task func() error) error { return s.submitBefore(context.Background(), task) }

// submitBefore queues a task, unless ctx ends while the queue is full.
func (s *stream) submitBefore(ctx context.Context, task func() error) error {
	if err := s.err(); err != nil {
		return err
	}
	select {
	case s.queue <- task:
		return nil
	case <-s.device.life.Done():
		return s.device.err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *stream) Enqueue(work driver.Work) error {
	if _, ok := work.(driver.Child); ok {
		return rules.ErrChildStream
	}
	p, shape, err := s.device.compile(work)
	if err := cmp.Or(s.err(), err); err != nil || shape.Kind == rules.EmptyNode {
		return err
	}
	if captured, err := s.offer(p, shape); captured || err != nil {
		return err
	}
	l := &launch{device: s.device, program: p, marks: map[int]*mark{}}
	l.bind(0)
	return s.submit(func() error { return l.run(0) })
}

func (s *stream) Synchronize(ctx context.Context) error {
	if err := cmp.Or(s.err(), s.notCapturing(), unsafeCall()); err != nil {
		return err
	}
	end := newMark(s.device)
	if err := s.submitBefore(ctx, func() error { end.reach(); return nil }); err != nil {
		return err
	}
	return end.wait(ctx)
}

func (s *stream) Destroy() error {
	if s.destroy(ledger.Stream, s) {
		s.endCapture()
		close(s.queue)
	}
	return nil
}
