package config_test

import (
	"fmt"
	"log"

	"github.com/gplan-dev/gplan/config"
)

func ExampleLoad() {
	g, diagnostics := config.Load("../examples/saxpy.hcl", config.Options{Variables: []config.Variable{{Name: "n", Value: "4096"}}})
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	for _, buffer := range g.Buffers {
		fmt.Println(buffer.Address, buffer.Type, buffer.Shape)
	}
	for _, node := range g.Nodes {
		fmt.Println(node.Address, "writes", node.Op.Access().Writes[0].Buffer)
	}
	// Output:
	// buffer.x f32 [4096]
	// buffer.y f32 [4096]
	// kernel.saxpy writes buffer.y
}
