package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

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

// checkMoves looks for moves that contradict each other, or the buffers.
func (c *collector) checkMoves() {
	if len(c.moves) == 0 {
		return
	}
	// holders has, for every start of a buffer's address, whether that is all of it.
	holders := map[graph.Address]bool{}
	for i := range c.graph.Buffers {
		address := c.graph.Buffers[i].Address
		for end := len(address); end > 0; end = strings.LastIndexAny(string(address[:end]), ".[") {
			if _, seen := holders[address[:end]]; seen {
				break
			}
			holders[address[:end]] = end == len(address)
		}
	}
	from, to := map[graph.Address]bool{}, map[graph.Address]bool{}
	for i, move := range c.graph.Moves {
		var mistake string
		switch isBuffer, declared := holders[move.From]; {
		case isBuffer || declared && !move.From.Contains(move.To):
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
	if i := firstInCycle(c.graph.Moves); i >= 0 {
		c.fail(c.moves[i].place.Errorf("Invalid move", "The moved blocks form a cycle through %s, which has no place to end up.", c.graph.Moves[i].From))
	}
}

// firstInCycle is the index of a move that leads back to its own start, or else negative.
func firstInCycle(moves []graph.Move) int {
	next := make(map[graph.Address]graph.Address, len(moves))
	for _, move := range moves {
		next[move.From] = move.To
	}
	for i, move := range moves {
		for address := move.From; next[address] != ""; {
			passed := address
			address = next[passed]
			if delete(next, passed); address == move.From {
				return i
			}
		}
	}
	return -1
}
