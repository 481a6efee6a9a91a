package capture_test

import (
	"context"
	_ "embed"
	"encoding/binary"
	"fmt"
	"log"
	"os"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/capture"
	"github.com/gplan-dev/gplan/graph"
)

//go:embed testdata/kernels.ptx
var kernels []byte

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Record two launches, print them, replay them as a graph, and write them out for gplan apply.
func Example() {
	r := capture.Begin()
	r.Code("kernels.ptx", kernels)
	ramp, _ := binary.Append(nil, binary.LittleEndian, []float32{1, 2, 3, 4})
	x, y := r.Buffer("x", graph.F32, ramp), r.Buffer("y", graph.F32, make([]byte, len(ramp)))
	for _, a := range []float32{2, 0.5} {
		r.Record(capture.Launch{
			Code: "kernels.ptx", Kernel: "saxpy", Grid: graph.Dim3{1}, Block: graph.Dim3{32},
			Args: []capture.Arg{capture.Number(a), x, y, capture.Number(int32(4))},
		})
	}
	recording, err := r.End()
	check(err)
	fmt.Print(recording)

	ctx := context.Background()
	engine, err := recording.Open(ctx, apply.Options{})
	check(err)
	defer engine.Close()
	_, err = engine.Replay(ctx, 10)
	check(err)
	contents, err := engine.Reader(y.Address)
	check(err)
	var values [4]float32
	check(binary.Read(contents, binary.LittleEndian, &values))
	fmt.Println(values)

	dir, err := os.MkdirTemp("", "recorded")
	check(err)
	defer os.RemoveAll(dir)
	check(recording.WriteHCL(dir))
	// Output:
	// saxpy<<<[1], [32], 0>>>(f32(2), buffer.x, buffer.y, i32(4))
	// saxpy<<<[1], [32], 0>>>(f32(0.5), buffer.x, buffer.y, i32(4))
	// [25 50 75 100]
}
