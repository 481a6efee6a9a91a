package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/gplan-dev/gplan/driver"
)

const (
	// batchTime is about how long a batch of replays runs.
	batchTime = 10 * time.Millisecond
	// mostLaunches bounds a batch: with about a thousand launches pending, CUDA
	// blocks the next one, and nothing interrupts that.
	mostLaunches = 256
)

// replayInBatches keeps two batches queued, so that the device never waits for
// the host, and yet is never far from a boundary at which to stop.
func (r *replayer) replayInBatches(ctx context.Context) (err error) {
	var ends [2]driver.Event
	for i := range ends {
		if ends[i], err = r.devices[0].NewEvent(false); err != nil {
			return err
		}
		defer ends[i].Destroy()
	}
	for batch, size := 0, int64(1); r.launched < r.Count; batch++ {
		if err := cmp.Or(context.Cause(ctx), r.check()); err != nil {
			return err
		}
		start, earlier := time.Now(), r.launched
		if err := r.launchBatch(min(size, r.Count-r.launched)); err != nil {
			return err
		}
		if err := r.streams[0].Enqueue(driver.Record{Event: ends[batch%2]}); err != nil {
			return err
		}
		if batch == 0 {
			continue
		}
		if err := r.wait(ends[(batch-1)%2]); err != nil {
			return err
		}
		r.reached(earlier)
		most := mostLaunches * r.factor
		if r.opts.Checked {
			most /= 1 + 2*int64(len(r.Pools))
		}
		if took := time.Since(start); took < batchTime/2 {
			size = min(2*size, most)
		} else if took > 2*batchTime {
			size = max(size/2, 1)
		}
	}
	if err := r.settle(); err != nil {
		return err
	}
	return r.check()
}

// launchBatch queues so many replays. A batch only grows long enough to unroll if its replays are short.
func (r *replayer) launchBatch(replays int64) (err error) {
	if len(r.counting) > 0 || r.opts.Checked {
		for ; replays > 0 && err == nil; replays-- {
			err = r.launch()
		}
		return err
	}
	if r.factor > 1 && replays >= r.factor {
		if r.unrolled == nil {
			if r.unrolled, err = r.instantiate(unrolled(r.Optimized.Nodes, r.factor)); err != nil {
				return err
			}
		}
		made, err := r.unrolled.exec.Repeat(r.streams[0], replays/r.factor)
		if r.launched += made * r.factor; err != nil {
			return err
		}
		replays %= r.factor
	}
	made, err := r.instance.exec.Repeat(r.streams[0], replays)
	r.launched += made
	return err
}
