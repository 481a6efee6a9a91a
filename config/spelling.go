package config

import (
	"slices"

	"github.com/gplan-dev/gplan/config/internal/syntax"
)

// checkNames looks for misspelt references and functions in a block that has no instances, and so is never
// evaluated. Declared are the names of each body between the cell's scope and the block.
func (t *task) checkNames(block *syntax.Block, declared []map[string]bool) {
	own := make(map[string]bool, len(block.Decls))
	for _, decl := range block.Decls {
		own[decl.Key] = true
	}
	declared = append(declared, own)
	for _, attr := range block.Attrs {
		t.checkNamesIn(attr.Expr, declared)
	}
	for _, nested := range block.Blocks {
		t.checkNames(nested, declared)
	}
}

func (t *task) checkNamesIn(e *syntax.Expr, declared []map[string]bool) {
	if e == nil || !t.Spend(e.Span, 1) {
		return
	}
	switch {
	case e.Form == syntax.Call && (e.Name == "try" || e.Name == "can"):
		return
	case e.Form == syntax.Call:
		if _, found := t.Functions()[e.Name]; !found {
			t.UnknownFunction(e)
		}
	case e.Form == syntax.Root && !e.PerInstance:
		key, _ := e.Value.AsString()
		if slices.ContainsFunc(declared, func(names map[string]bool) bool { return names[key] }) {
			return
		} else if c := t.visible(key); c != nil {
			t.read(&c.head) // so that removing it is noticed
		} else {
			t.undeclared(e, key)
		}
	}
	for _, arg := range e.Args {
		t.checkNamesIn(arg, declared)
	}
}
