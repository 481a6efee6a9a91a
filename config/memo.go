package config

import (
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
)

// memo remembers that half of a cell was computed, and from what. It holds
// while each memo that was read keeps its version, and a version moves only
// when a result really differs, so an edit stops spreading where it stops mattering.
// A memo without a cell is an input, whose version its owner moves.
type memo struct {
	cell *cell
	// verified is the pass in which the result was last known to hold.
	verified, version uint32
	// holds is false before the first computation, and after one that failed or
	// looked at a file. Errors are therefore always fresh, line numbers and all.
	holds, busy bool
	// reader is the last task to read the memo, which need not record it twice.
	reader   uint32
	reads    []reading
	steps    int64
	problems []syntax.Problem
}

type reading struct {
	memo    *memo
	version uint32
}

// pass is one walk over the workspace. A load takes another only when compiling has told it something new.
type pass struct {
	*Loader
	number   uint32
	budget   eval.Budget
	problems []syntax.Problem
	// volatile says that some memo will not hold for the next load.
	volatile bool
	// computing are the memos in progress, outermost first.
	computing []*memo
	// instances counts nodes and buffers, and parts the scopes and cells of bodies.
	instances, parts int
	shared           map[*syntax.Expr]sharedValue
}

// refresh makes the memo's result hold.
func (p *pass) refresh(m *memo) {
	if m.verified == p.number || m.cell == nil || m.busy {
		return
	}
	if p.budget.Enter(m.cell.place) {
		m.busy, p.computing = true, append(p.computing, m)
		if m.holds && p.unchanged(m.reads) {
			p.budget.Spend(m.cell.place, m.steps)
		} else {
			p.compute(m)
		}
		m.busy, p.computing = false, p.computing[:len(p.computing)-1]
		m.verified = p.number
		if m.problems != nil {
			p.problems = append(p.problems, m.problems...)
		}
		if m == &m.cell.head {
			p.count(m.cell)
		}
	}
	p.budget.Leave()
}

// unchanged goes in the order of reading, and stops at the first change, since
// what was read after it may no longer be wanted.
func (p *pass) unchanged(reads []reading) bool {
	for _, r := range reads {
		if r.memo.verified != p.number {
			p.refresh(r.memo)
		}
		if r.memo.version != r.version || r.memo.busy {
			return false
		}
	}
	return true
}

func (p *pass) compute(m *memo) {
	t := p.newTask(m)
	before := p.budget.Spent
	if m == &m.cell.head {
		if t.head() {
			m.version++
		}
	} else if t.read(&m.cell.head) {
		t.body()
	}
	m.reads, m.problems, m.steps = t.reads, t.Problems, p.budget.Spent-before-t.othersSteps
	m.holds = !t.volatile && !p.budget.Exhausted() && !hasErrors(t.Problems)
	p.volatile = p.volatile || !m.holds
}

func hasErrors(problems []syntax.Problem) bool {
	return slices.ContainsFunc(problems, func(p syntax.Problem) bool { return !p.Warning })
}

// read refreshes a memo and records that the task depends on it. It reports
// whether there is a result, which there is not in a cycle.
func (t *task) read(m *memo) bool {
	if m.busy {
		t.volatile = true
		t.pass.cycle(m)
		return false
	}
	before := t.Budget.Spent
	t.pass.refresh(m)
	t.othersSteps += t.Budget.Spent - before
	if t.sharing > 0 {
		t.trace = append(t.trace, m)
	}
	if m.reader != t.number {
		m.reader, t.reads = t.number, append(t.reads, reading{m, m.version})
	}
	return !t.Budget.Exhausted()
}

// cycle reports past any try(), and at the same block whichever of them was reached first.
func (p *pass) cycle(m *memo) {
	const shown = 12
	members := p.computing[slices.Index(p.computing, m):]
	first := slices.Index(members, slices.MinFunc(members, func(a, b *memo) int { return a.cell.place.Compare(b.cell.place) }))
	var names []string
	for i := range min(len(members), shown) + 1 {
		names = append(names, string(members[(first+i)%len(members)].cell.address))
	}
	if len(members) > shown {
		names = append(names, "and so on")
	}
	p.budget.Spend(m.cell.place, int64(len(p.computing)))
	p.problems = append(p.problems, members[first].cell.place.Errorf("Reference cycle", "Each of these refers to the next: %s.", strings.Join(names, ", ")))
}
