package apply_test

import (
	"bytes"
	_ "embed"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cuda"
	"github.com/gplan-dev/gplan/graph"
)

//go:embed testdata/embedding.hcl
var embeddingConfig string

// On a GPU the memory comes from another cuda.Open, as it would from any other user of the primary context.
func TestAProgramSuppliesMemoryEventsAndFunctions(t *testing.T) {
	devices := testDevices(t)
	owner := devices[0]
	if strings.HasPrefix(os.Getenv("GPLAN_DEVICE"), "cuda") {
		owner = orPanic(cuda.Open(0))[0]
		t.Cleanup(func() { must(t, owner.Close()) })
	}
	memory, stream := orPanic(owner.Allocate(driver.ArenaSpec{Size: driver.ArenaGranularity})), orPanic(devices[0].NewStream())
	ready, done := orPanic(devices[0].NewEvent(true)), orPanic(devices[0].NewEvent(true))
	t.Cleanup(func() {
		for _, object := range []interface{ Destroy() error }{stream, ready, done, memory} {
			must(t, object.Destroy())
		}
	})
	seen := make(chan []byte, 1)
	engine := engineWith(t, embeddingConfig, apply.Options{
		Devices:  devices,
		External: map[graph.Address]driver.Pointer{"buffer.theirs": memory.Address()},
		Events:   map[string]driver.Event{"ready": ready, "done": done},
		HostFuncs: map[string]apply.HostFunc{"total": func(args []apply.HostArg) error {
			seen <- bytes.Clone(args[0].Bytes)
			return nil
		}},
	})

	for value := byte(1); value <= 3; value++ {
		// The fill comes late, so that a graph that did not wait would see the value before.
		must(t, stream.Enqueue(driver.Host{Func: func() { time.Sleep(20 * time.Millisecond) }}))
		must(t, stream.Enqueue(driver.Memset{To: memory.Address(), Value: uint32(value), ElementSize: 1, Count: 4}))
		must(t, stream.Enqueue(driver.Record{Event: ready}))
		orPanic(engine.Replay(t.Context(), 1))
		if got := <-seen; !bytes.Equal(got, bytes.Repeat([]byte{value}, 4)) {
			t.Errorf("replay %d saw %v", value, got)
		}
		if elapsed, err := done.Since(ready); err != nil || elapsed < 0 {
			t.Errorf("done was recorded %v after ready: %v", elapsed, err)
		}
	}

	want, got := []byte{9, 8, 7, 6}, make([]byte, 4)
	must(t, engine.Write(t.Context(), "buffer.theirs", bytes.NewReader(want)))
	must(t, engine.Close())
	if must(t, owner.Read(got, memory.Address())); !bytes.Equal(got, want) {
		t.Errorf("after the engine closed, the program's memory holds %v", got)
	}
}
