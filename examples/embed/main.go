// Embed runs saxpy, then changes its variable while y stays on the device.
package main

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/config"
	"github.com/gplan-dev/gplan/plan"
)

func main() {
	engine := must(apply.Open(apply.Options{}))
	defer engine.Close()
	for _, a := range []string{"2", "3"} {
		g, diagnostics := config.Load("../saxpy.hcl", config.Options{Target: engine.State().Target(), Variables: []config.Variable{{Name: "a", Value: a}}})
		p := must(engine.Plan(must(g, diagnostics.Err()), plan.Options{}))
		result := must(engine.Apply(context.Background(), p))
		must(engine.Replay(context.Background(), 10))
		y := make([]float32, 4)
		err := binary.Read(must(engine.Reader("buffer.y")), binary.LittleEndian, y)
		fmt.Println(result.Strategy, must(y, err))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
