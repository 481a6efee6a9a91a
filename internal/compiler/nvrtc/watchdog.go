package nvrtc

import (
	"fmt"
	"sync/atomic"
	"time"
)

// timeLimit keeps a source that NVRTC never finishes from hanging a daemon.
const timeLimit = 2 * time.Minute

// watchdog stops waiting for jobs that take too long. It cannot end them: NVRTC's front end
// heeds no cancellation, and holds a lock that every other job needs.
type watchdog struct {
	abandoned atomic.Int32
}

// run calls compile, unless an abandoned job is still running.
func (w *watchdog) run(limit time.Duration, compile func() (Result, error)) (Result, error) {
	const remedy = "`gplan stop` ends that, and keeps the data"
	if w.abandoned.Load() > 0 {
		return Result{}, fmt.Errorf("it is still busy with a source that passed the limit of %v; %s", limit, remedy)
	}
	var (
		result Result
		err    error
		done   = make(chan struct{})
	)
	go func() {
		defer close(done)
		result, err = compile()
	}()
	select {
	case <-done:
		return result, err
	case <-time.After(limit):
	}
	w.abandoned.Add(1)
	go func() {
		<-done
		w.abandoned.Add(-1)
	}()
	return Result{}, fmt.Errorf("compiling passed the limit of %v, and may go on in the background; %s", limit, remedy)
}
