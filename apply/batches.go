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
	mostLaunches = 128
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
		if took := time.Since(start); took < batchTime/2 {
			size = min(2*size, mostLaunches*r.factor)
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
	for ; r.factor > 1 && replays >= r.factor; replays -= r.factor {
		if r.unrolled == nil {
			if r.unrolled, err = r.instantiate(unrolled(r.plan.Optimized.Nodes, r.factor)); err != nil {
				return err
			}
		}
		if err := r.unrolled.exec.Launch(r.streams[0]); err != nil {
			return err
		}
		r.launched += r.factor
	}
	for ; replays > 0 && err == nil; replays-- {
		err = r.launch()
	}
	return err
}
