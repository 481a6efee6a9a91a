package plan_test

import (
	"fmt"
	"log"

	"github.com/gplan-dev/gplan/config"
	"github.com/gplan-dev/gplan/plan"
	"github.com/gplan-dev/gplan/state"
)

// Planning needs no device: each plan's Next is the state that applying it would give.
func ExampleNew() {
	var prior *state.State
	for _, a := range []string{"2", "2", "3"} {
		g, diagnostics := config.Load("../examples/saxpy.hcl", config.Options{Variables: []config.Variable{{Name: "a", Value: a}}})
		if diagnostics.HasErrors() {
			log.Fatal(diagnostics)
		}
		p, err := plan.New(prior, g, plan.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(p.Strategy)
		prior = p.Next()
	}
	// Output:
	// create
	// none
	// update
}
