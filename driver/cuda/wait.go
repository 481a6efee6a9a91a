package cuda

import (
	"context"
	"time"

	"golang.org/x/sys/unix"
)

// CUDA's own waits cannot be interrupted, and spin throughout. This one spins
// at first and then naps for a small share of the time so far, which bounds
// both how late it is and how much of a core it uses.
const (
	// A stream is idle once its wait ends, whereas work often goes on after an event.
	streamSpin = 50 * time.Millisecond
	eventSpin  = 5 * time.Millisecond
	napShare   = 128
	longestNap = time.Millisecond
)

// wait polls a stream or event until its work is done or ctx ends.
func (o *object) wait(ctx context.Context, spinFor time.Duration, query, synchronize *symbol) error {
	return o.do(func(f *frame) error {
		// Synchronizing is what makes the driver print for kernels, into C's
		// buffered output. The two cost a microsecond, which most code is spared.
		prints := o.device.group.mayPrint.Load()
		if prints {
			defer f.call(&fflush, 0)
		}
		start := time.Now()
		for {
			err := f.call(query, o.handle)
			if err == nil && prints {
				return f.call(synchronize, o.handle)
			} else if err != errNotReady {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if waited := time.Since(start); waited > spinFor {
				// Go's timers round up to a millisecond.
				nap := unix.NsecToTimeval(min(waited/napShare, longestNap).Nanoseconds())
				unix.Select(0, nil, nil, nil, &nap)
			}
		}
	})
}
