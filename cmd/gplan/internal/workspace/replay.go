package workspace

import (
	"errors"
	"fmt"
	"math"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/internal/hidden"
	"github.com/gplan-dev/gplan/internal/record"
	"github.com/gplan-dev/gplan/internal/tensor"
	"github.com/gplan-dev/gplan/plan"
)

// UntilFeedsEnd is the count of replays that only the end of a feed limits.
const UntilFeedsEnd = math.MaxInt64

func (j *job) replayApplied(engine *apply.Engine) error {
	if s := j.State(); j.Options.Reset {
		p, err := j.newPlan(s.Graph, plan.Options{Reset: true, Unoptimized: s.Unoptimized})
		if err != nil {
			return err
		}
		if err := checkDataFiles(hidden.Of(p).Next); err != nil {
			return err
		}
		if err := j.carryOut(engine, p); err != nil {
			return err
		}
	}
	return j.replay(engine)
}

// checkDataFiles keeps a reset, which reads no config, from discarding what it could not refill.
func checkDataFiles(next *record.State) error {
	for i, condition := range next.Buffers {
		if b := &next.Graph.Buffers[i]; condition.Pending && b.Initial.File != nil {
			contents, err := tensor.Open(b.Initial, b.Type, b.Shape)
			if err != nil {
				return fmt.Errorf("cannot refill %s: %w; run gplan apply -reset", b.Address, err)
			}
			contents.Close()
		}
	}
	return nil
}

// replay runs the requested replays, then saves and reads the outputs.
func (j *job) replay(engine *apply.Engine) error {
	replays := apply.Replays{Count: j.Replays, Debug: j.Debug}
	for _, transfer := range j.Feeds {
		feed, err := j.openFeed(engine, transfer)
		if err != nil {
			return err
		}
		guarded := guard(feed)
		defer guarded.close()
		replays.Feeds = append(replays.Feeds, apply.Feed{Buffer: transfer.Buffer, Next: guarded.next})
	}
	var collectors []tensor.Collector
	for _, transfer := range j.Collects {
		collector, err := j.openCollector(engine, transfer)
		if err != nil {
			return err
		}
		defer collector.Close()
		collectors = append(collectors, collector)
		replays.Collects = append(replays.Collects, apply.Collect{Buffer: transfer.Buffer, Put: collector.Put})
	}

	err := j.limited(Replaying, func() (err error) {
		j.response.Replays, err = engine.ReplayWith(j.ctx, replays)
		return err
	})
	// The replays that finished cannot be had again, so their frames are kept whatever followed.
	if err == nil || j.response.Replays > 0 && engine.Err() == nil {
		for _, collector := range collectors {
			err = errors.Join(err, collector.Commit())
		}
	}
	if err != nil {
		if j.Replays > 1 && (j.response.Replays > 0 || j.ctx.Err() != nil) {
			err = fmt.Errorf("stopped after %d replays: %w", j.response.Replays, err)
		}
		return err
	}
	if err := j.saveOutputs(engine); err != nil {
		return err
	}
	return j.readOutputs(engine)
}

func (j *job) openFeed(engine *apply.Engine, transfer Transfer) (*tensor.Feed, error) {
	b, err := engine.Buffer(transfer.Buffer)
	if err != nil {
		return nil, err
	}
	if transfer.Path == Pipe {
		return tensor.StreamFeed(pipe{j}, "standard input", b.Type, b.Shape), nil
	}
	return tensor.OpenFeed(transfer.Path, b.Type, b.Shape)
}

func (j *job) openCollector(engine *apply.Engine, transfer Transfer) (tensor.Collector, error) {
	b, err := engine.Buffer(transfer.Buffer)
	if err != nil {
		return nil, err
	}
	if transfer.Path == Pipe {
		return tensor.StreamCollector(pipe{j}, "standard output", b.Type, b.Shape), nil
	}
	return tensor.CreateCollector(transfer.Path, string(b.Address), b.Type, b.Shape)
}

// guardedFeed can be closed while a read is still blocked on it.
type guardedFeed struct {
	// idle holds the feed while no read is under way, and is closed with it.
	idle chan *tensor.Feed
}

func guard(feed *tensor.Feed) guardedFeed {
	g := guardedFeed{make(chan *tensor.Feed, 1)}
	g.idle <- feed
	return g
}

func (g guardedFeed) next(frame []byte) error {
	feed, open := <-g.idle
	if !open {
		return errors.New("the feed is closed")
	}
	defer func() { g.idle <- feed }()
	return feed.Next(frame)
}

func (g guardedFeed) close() {
	go func() {
		(<-g.idle).Close()
		close(g.idle)
	}()
}
