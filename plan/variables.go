package plan

import (
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// reloadStaleVariables finds program variables that a fresh build would start
// from their initializers, and that no buffer will set.
func (p *planner) reloadStaleVariables() {
	reload := func(address graph.Address, reason string) {
		p.rebuild(address, graph.Pos{}, reason)
		p.ReloadCode = true
	}
	for i := range p.old.Buffers {
		b := &p.old.Buffers[i]
		if b.Symbol != (graph.Symbol{}) && p.new.Program(b.Symbol.Program) != nil &&
			!slices.ContainsFunc(p.new.Buffers, func(other graph.Buffer) bool { return other.Symbol == b.Symbol }) {
			reload(b.Address, fmt.Sprintf("no longer sets the variable %s, which goes back to its initializer", b.Symbol.Name))
		}
	}
	if !p.opts.Reset {
		return
	}
	for variable := range p.Prior.WrittenVariables() {
		reload(variable, "is a variable of its program, which starts over")
	}
}

// warnOfLostVariables names the variables with no buffer whose values go with their programs.
func (p *planner) warnOfLostVariables() {
	unloaded := func(id graph.Digest) bool { return p.ReloadCode || p.new.Program(id) == nil }
	if p.opts.Reset || !slices.ContainsFunc(p.old.Programs, func(program *graph.Program) bool { return unloaded(program.ID) }) {
		return
	}
	for variable, program := range p.Prior.WrittenVariables() {
		if unloaded(program) {
			p.Warnings = append(p.Warnings, Reason{Address: variable, Reason: "loses what kernels wrote to it; a buffer with program and symbol would keep that"})
		}
	}
}
