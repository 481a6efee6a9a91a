package driver_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/graph"
)

// Each thread adds one to a counter.
const ptx = `.version 8.0
.target sm_75
.address_size 64
.visible .entry add_one(.param .u64 counter) {
	.reg .u64 %address;
	ld.param.u64 %address, [counter];
	red.add.u32 [%address], 1;
	ret;
}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Launch a graph of one kernel, change its block in place, and launch it again.
func Example() {
	device := must(cpu.Open(1))[0] // or cuda.Open(0)
	defer device.Close()
	counter, count := must(device.Allocate(driver.ArenaSpec{Size: driver.ArenaGranularity})).Address(), make([]byte, 4)
	kernel := driver.Kernel{
		Function: must(must(device.Load([]byte(ptx))).Function("add_one")),
		Grid:     graph.Dim3{1, 1, 1}, Block: graph.Dim3{1, 1, 1},
		Args: [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(counter))},
	}
	g := must(device.NewGraph())
	node := must(g.Add(kernel))
	exec, stream := must(g.Instantiate()), must(device.NewStream())

	kernel.Block[0] = 32
	err := errors.Join(
		device.Write(counter, count),
		exec.Launch(stream),
		exec.Set(node, kernel),
		exec.Launch(stream),
		stream.Synchronize(context.Background()),
		device.Read(count, counter),
	)
	fmt.Println(binary.LittleEndian.Uint32(count), err)
	// Output: 33 <nil>
}
