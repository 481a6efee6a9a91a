package plan

import (
	"strings"

	"github.com/gplan-dev/gplan/graph"
)

// moves follows moved blocks, by their From.
type moves map[graph.Address]graph.Address

func newMoves(list []graph.Move) moves {
	m := make(moves, len(list))
	for _, move := range list {
		m[move.From] = move.To
	}
	return m
}

// follow returns the first address along the chain of moves from old that
// exists, or else old. The most specific move wins at each step.
func (m moves) follow(old graph.Address, exists func(graph.Address) bool) graph.Address {
	address := old
	for range len(m) {
		moved := false
		for end := len(address); end > 0 && !moved; end = strings.LastIndexAny(string(address[:end]), ".[") {
			// Once buffer.x has moved to buffer.x[0], that move no longer applies to it.
			if to, ok := m[address[:end]]; ok && !(address[:end].Contains(to) && to.Contains(address)) {
				address, moved = to+address[end:], true
			}
		}
		if !moved {
			break
		}
		if exists(address) {
			return address
		}
	}
	return old
}
