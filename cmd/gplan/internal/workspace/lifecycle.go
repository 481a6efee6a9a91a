package workspace

import (
	"errors"
	"fmt"
	"os"
	"runtime/metrics"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/state"
)

// Status is what gplan status reports. Its JSON form is that of status -json.
type Status struct {
	FormatVersion int    `json:"format_version"`
	Workspace     string `json:"workspace"`
	Running       bool   `json:"running"`
	// Stopped says that the data is saved, for the next command to resume.
	Stopped   bool   `json:"stopped"`
	Applied   bool   `json:"applied"`
	Device    string `json:"device,omitempty"`
	Model     string `json:"model,omitempty"`
	KeeperPID int    `json:"keeper_pid,omitempty"`
	WorkerPID int    `json:"worker_pid,omitempty"`
	// WorkerHeapBytes is the worker's live Go heap, at its last collection.
	WorkerHeapBytes uint64 `json:"worker_heap_bytes,omitempty"`
	// Busy is the command that has the device now.
	Busy        Verb            `json:"busy,omitempty"`
	Replays     int64           `json:"replays"`
	Nodes       int             `json:"nodes"`
	Buffers     int             `json:"buffers"`
	DeviceBytes int64           `json:"device_bytes"`
	HostBytes   int64           `json:"host_bytes"`
	Written     []graph.Address `json:"written"`
	HalfWritten []graph.Address `json:"half_written"`
	Lost        []graph.Address `json:"lost"`
	// Fragile says that the device cannot export its memory, which a fault would then lose.
	Fragile bool `json:"fragile,omitempty"`
}

// status answers without a turn, so that it can while the device is stuck.
func (j *job) status() error {
	s := j.State()
	list := func(addresses []graph.Address) []graph.Address { return append([]graph.Address{}, addresses...) }
	status := &Status{
		FormatVersion: 1, Workspace: j.at.Path, Stopped: s.Stopped, Applied: s.Graph != nil, Device: deviceSpec(s.Devices),
		Replays: s.Replays, Buffers: len(s.Buffers), Written: list(s.Written()), HalfWritten: list(s.HalfWritten()), Lost: list(s.Lost),
	}
	for i, condition := range s.Buffers {
		if b := &s.Graph.Buffers[i]; condition.Arena != 0 && b.Host {
			status.HostBytes += b.Bytes()
		} else if condition.Arena != 0 {
			status.DeviceBytes += b.Bytes()
		}
	}
	if s.Graph != nil {
		for range graph.Walk(s.Graph.Nodes) {
			status.Nodes++
		}
	}
	if engine := j.engine.Load(); engine != nil {
		info := engine.Devices()[0].Info()
		status.Model, status.Fragile = info.Model, !info.Exportable
	}
	if running := j.current.Load(); running != nil {
		status.Busy = running.Verb
	}
	if j.keeper != nil {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(heap)
		status.WorkerHeapBytes = heap[0].Value.Uint64()
	}
	j.response.Status = status
	return nil
}

// stop saves what the config cannot reproduce. Only if that works is the workspace over.
func (j *job) stop() error {
	if s := j.State(); s.Graph != nil && !s.Stopped {
		engine, err := j.open()
		if err == nil {
			err = engine.Suspend(j.at.stoppedData())
		}
		if err != nil {
			return fmt.Errorf("cannot save the data, so it stays on the device: %w", err)
		}
		j.response.Buffers = s.Written()
	}
	j.ends = true
	return nil
}

func (j *job) destroy() error {
	s := j.State()
	for i := range s.Buffers {
		if b := &s.Graph.Buffers[i]; b.PreventDestroy {
			return fmt.Errorf("%s has prevent_destroy; apply a config without it first", b.Address)
		}
		j.response.Buffers = append(j.response.Buffers, s.Graph.Buffers[i].Address)
	}
	if err := j.approve(s.Written()); err != nil {
		return err
	}
	j.ends = true
	if s.Lineage != "" {
		// A full disk must not prevent a destroy, and a plan that it fails to spend loses nothing.
		_ = j.at.spend(destroyed)
	}
	return Forget(j.at)
}

// Forget deletes a workspace's state and saved data. The caller holds its lock.
func Forget(at Location) error {
	return errors.Join(state.Remove(at.StateDir), os.RemoveAll(at.stoppedData()))
}

// between runs work if no verb has the turn.
func (w *Workspace) between(work func()) {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
		work()
	default:
	}
}

// Tidy does the work on the record that need not delay a reply.
func (w *Workspace) Tidy() {
	// The journal stays as good if it cannot be folded.
	w.between(func() {
		if w.store != nil {
			_ = w.store.Tidy()
		}
	})
}

// Relocate records from now on in another folder, where the old one has moved to or was deleted.
func (w *Workspace) Relocate(stateDir string) (err error) {
	err = errors.New("a command is running")
	w.between(func() {
		moved := Location{StateDir: stateDir}
		if err = moved.Create(); err != nil {
			return
		}
		var store *state.Store
		if store, err = state.Open(stateDir); err == nil {
			w.store, w.at.StateDir = store, stateDir
		}
	})
	return err
}

// Vacate ends a workspace that has nothing on a device, and reports whether it did.
func (w *Workspace) Vacate() bool {
	select {
	case w.turn <- struct{}{}:
	default:
		return false
	}
	if s := w.State(); s.Graph != nil && !s.Stopped {
		<-w.turn
		return false
	}
	close(w.over)
	return true
}
