package config

import (
	"math"

	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// results is the body of an output, a check or a moved block.
type results struct {
	output graph.Output
	checks []graph.Check
	move   graph.Move
}

func (t *task) output() {
	c := t.cell
	c.results = nil
	output := graph.Output{Name: c.decl.Name, File: optional(t, "file", "", t.path)}
	_, isBuffer := c.value.Object().(*buffer)
	switch {
	case output.File != "" && c.scope.owner != nil:
		t.refuse("file", "a module's outputs go to the block that calls it, and only those of the root are saved")
	case !c.value.Valid() || c.scope.owner != nil:
		return
	case isBuffer:
		if b, err := asLasting(c.value); t.check("value", t.at("value"), err) {
			if output.Region, output.Type, output.Shape = b.region, b.element, b.shape; output.File != "" {
				t.check("file", t.at("file"), tensor.CheckOutput(output.File, b.element, b.shape))
			}
		}
	case output.File != "":
		t.refuse("file", "only a buffer can be saved to a file, not %s", c.value.Noun())
	case t.Spend(t.at("value"), stepsPerInstance*c.value.Weight()):
		var err error
		if output.Value, err = c.value.AppendJSON(nil); err != nil {
			t.refuse("value", "%w; an output holds one buffer, as in buffer.x[0], or only numbers, strings, bools and collections of them", err)
		}
	}
	if !t.failed {
		c.results = &results{output: output}
	}
}

func (t *task) checks() {
	checks := make([]graph.Check, len(t.cell.instances))
	t.cell.results = nil
	if t.eachInstance(func(i int) { t.expectation(&checks[i]) }) {
		t.cell.results = &results{checks: checks}
	}
}

func (t *task) expectation(check *graph.Check) {
	*check = graph.Check{
		Address: t.instance.address, Replays: t.integer("replays", 1, 0, math.MaxInt64),
		RTol: optional(t, "rtol", 0, nonNegative), ATol: optional(t, "atol", 0, nonNegative),
	}
	b := required(t, "value", asLasting)
	equals, e := t.get("equals")
	if hasFile := t.has("file"); hasFile == (equals.Kind() != value.Null) {
		t.fail(t.block.Span, "Invalid check", "A check takes exactly one of equals and file.")
	} else if !hasFile {
		t.refuseFileAttributes()
	}
	if t.failed {
		return
	}
	check.Value, check.Type, check.Shape = b.region, b.element, b.shape
	switch _, isBuffer := equals.Object().(*buffer); {
	case e == nil:
		check.Expected.File, _, _ = t.dataFile(b.element, b.shape)
	case equals.Sequence():
		check.Expected.Values, _ = t.values("equals", b.element, b.shape)
	case !isBuffer:
		check.Expected.Fill = t.element("equals", b.element)
	default:
		if other, err := asLasting(equals); !t.check("equals", e.Span, err) {
			return
		} else if check.Equals = other.region; other.element != b.element || other.region.Size != b.region.Size {
			t.refuse("equals", "it is %s %s, but value is %s %s", other.element, other.shape, b.element, b.shape)
		}
	}
}

// checkOutputs looks for outputs that contradict each other.
func (c *collector) checkOutputs() {
	files := map[string]string{}
	for i, output := range c.graph.Outputs {
		if first, taken := files[output.File]; taken && output.File != "" {
			c.fail(c.outputs[i].at("file").Errorf("Invalid file", "The output %q is saved to the same file.", first))
		}
		files[output.File] = output.Name
	}
}
