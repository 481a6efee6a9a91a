package config

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/syntax"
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
			t.refuse("value", "an output is one buffer or a plain value, and %w", err)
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

func (t *task) move() {
	t.cell.results = nil
	from, fromType := t.movedAddress("from")
	to, toType := t.movedAddress("to")
	holdsBody := func(blockType string) bool { return syntax.KindOf(blockType).HoldsBody() }
	switch {
	case t.failed:
	case from == to:
		t.refuse("to", "it is the same as from")
	case fromType != toType && !(holdsBody(fromType) && holdsBody(toType)):
		t.refuse("to", "a %s cannot become a %s", fromType, toType)
	default:
		t.cell.results = &results{move: graph.Move{From: from, To: to}}
	}
}

// movedAddress is an address as it is written, since what it names need not exist, and the type of its last block.
func (t *task) movedAddress(name string) (_ graph.Address, blockType string) {
	attr := t.block.Attr(name)
	if attr == nil {
		t.failed = true
		return "", ""
	}
	address, err := spell(attr.Expr)
	steps := strings.Split(strings.ReplaceAll(string(address.Folded()), "[*]", ""), ".")
	if err == nil && len(steps) > 1 && syntax.KindOf(steps[len(steps)-2]) >= syntax.Program {
		return t.scope.within(string(address)), steps[len(steps)-2]
	}
	t.refuse(name, `an address is required, without quotes, such as buffer.x, buffer.x[0] or module.m.buffer.x["left"]`)
	return "", ""
}

func spell(e *syntax.Expr) (graph.Address, error) {
	switch e.Form {
	case syntax.Root:
		key, err := e.Value.AsString()
		return graph.Address(key), err
	case syntax.GetAttr:
		outer, err := spell(e.Args[0])
		return outer + "." + graph.Address(e.Name), err
	case syntax.Index:
		outer, err := spell(e.Args[0])
		if key := e.Args[1].Value; e.Args[1].Form == syntax.Literal && key.Kind() == value.String {
			text, _ := key.AsString()
			return outer.Key(text), err
		} else if index, small := key.Small(); small && index >= 0 {
			return outer.Index(int(index)), err
		}
	}
	return "", errors.ErrUnsupported
}

// checkResults looks for outputs and moves that contradict each other.
func (c *collector) checkResults() {
	files := map[string]string{}
	for i, output := range c.graph.Outputs {
		if first, taken := files[output.File]; taken && output.File != "" {
			c.fail(c.outputs[i].at("file").Errorf("Invalid file", "The output %q is saved to the same file.", first))
		}
		files[output.File] = output.Name
	}
	if len(c.moves) == 0 {
		return
	}
	declared := map[graph.Address]bool{}
	for i := range c.graph.Buffers {
		declared[c.graph.Buffers[i].Address] = true
	}
	from, to := map[graph.Address]bool{}, map[graph.Address]bool{}
	for i, move := range c.graph.Moves {
		var mistake string
		switch {
		case declared[move.From]:
			mistake = fmt.Sprintf("%s is still declared, so it has not moved.", move.From)
		case from[move.From]:
			mistake = fmt.Sprintf("Another block already moves %s.", move.From)
		case to[move.To]:
			mistake = fmt.Sprintf("Another block already moves something to %s.", move.To)
		}
		if from[move.From], to[move.To] = true, true; mistake != "" {
			c.fail(c.moves[i].place.Errorf("Invalid move", "%s", mistake))
		}
	}
}
