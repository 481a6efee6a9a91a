package apply_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/config"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/plan"
)

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Run saxpy, then change its variable while y stays on the device.
func Example() {
	ctx, engine := context.Background(), orPanic(apply.Open(apply.Options{}))
	defer engine.Close()
	loader := config.NewLoader("../examples/saxpy.hcl")
	for _, a := range []string{"2", "3"} {
		g, diagnostics := loader.Load(config.Options{Target: engine.State().Target(), Variables: []config.Variable{{Name: "a", Value: a}}})
		p := orPanic(engine.Plan(orPanic(g, diagnostics.Err()), plan.Options{}))
		result := orPanic(engine.Apply(ctx, p))
		orPanic(engine.Replay(ctx, 10))
		y := make([]float32, 4)
		err := binary.Read(orPanic(engine.Reader("buffer.y")), binary.LittleEndian, y)
		fmt.Println(result.Strategy, orPanic(y, err))
	}
	// Output:
	// create [20 20 20 20]
	// update [50 50 50 50]
}

// Give saxpy a new x before each replay, and take y after it, until the input ends.
func ExampleEngine_ReplayWith() {
	ctx, engine := context.Background(), orPanic(apply.Open(apply.Options{}))
	defer engine.Close()
	g, diagnostics := config.Load("../examples/saxpy.hcl", config.Options{Target: engine.State().Target(), Variables: []config.Variable{{Name: "n", Value: "2"}}})
	orPanic(engine.Apply(ctx, orPanic(engine.Plan(orPanic(g, diagnostics.Err()), plan.Options{}))))

	xs := [][2]float32{{1, 2}, {10, 20}, {100, 200}}
	feed := apply.Feed{Buffer: "buffer.x", Next: func(frame []byte) error {
		if len(xs) == 0 {
			return io.EOF
		}
		_, err := binary.Encode(frame, binary.LittleEndian, xs[0])
		xs = xs[1:]
		return err
	}}
	collect := apply.Collect{Buffer: "buffer.y", Put: func(frame []byte) error {
		var y [2]float32
		_, err := binary.Decode(frame, binary.LittleEndian, &y)
		fmt.Println(y)
		return err
	}}
	fmt.Println(engine.ReplayWith(ctx, apply.Replays{Count: math.MaxInt64, Feeds: []apply.Feed{feed}, Collects: []apply.Collect{collect}}))
	// Output:
	// [2 4]
	// [22 44]
	// [222 444]
	// 3 <nil>
}

// Supply an external buffer, two events and a host function.
func ExampleOptions() {
	ctx := context.Background()
	devices := orPanic(cpu.Open(1)) // or cuda.Open(0)
	device := devices[0]
	defer device.Close()
	memory := orPanic(device.Allocate(driver.ArenaSpec{Size: driver.ArenaGranularity}))
	ready, done := orPanic(device.NewEvent(false)), orPanic(device.NewEvent(false))

	engine := orPanic(apply.Open(apply.Options{
		Devices:  devices,
		External: map[graph.Address]driver.Pointer{"buffer.theirs": memory.Address()},
		Events:   map[string]driver.Event{"ready": ready, "done": done},
		HostFuncs: map[string]apply.HostFunc{"total": func(args []apply.HostArg) error {
			_, err := fmt.Println(args[0].Buffer, args[0].Bytes)
			return err
		}},
	}))
	defer engine.Close()
	g, diagnostics := config.Load("testdata/embedding.hcl", config.Options{Target: engine.State().Target()})
	orPanic(engine.Apply(ctx, orPanic(engine.Plan(orPanic(g, diagnostics.Err()), plan.Options{}))))

	// The program's own stream fills the memory, and the graph waits for that on the device.
	stream := orPanic(device.NewStream())
	for _, work := range []driver.Work{driver.Memset{To: memory.Address(), Value: 7, ElementSize: 1, Count: 4}, driver.Record{Event: ready}} {
		orPanic(work, stream.Enqueue(work))
	}
	orPanic(engine.Replay(ctx, 1))
	// Output: buffer.copy [7 7 7 7]
}
