package config

import (
	"math"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
)

// pattern is the first instance of a kernel block whose others differ only in some of their arguments.
type pattern struct {
	kernel        *graph.Kernel
	args          []*syntax.Expr
	program       *program
	code          *compiler.Kernel
	reads, writes []graph.Region
}

func (t *task) onlyArgumentsVary() bool {
	return !slices.ContainsFunc(t.block.Attrs, func(a syntax.Attr) bool {
		return a.Expr.PerInstance && (a.Name != "args" || a.Expr.Form != syntax.Tuple) && a.Name != "enabled" && a.Name != "depends_on" && a.Name != "stream"
	})
}

// kernelLike evaluates just the arguments that vary, and shares the rest with the pattern.
func (t *task) kernelLike(first *pattern) graph.Op {
	k := *first.kernel
	k.Args = slices.Clone(k.Args)
	t.Spend(t.block.Span, eval.StepsPerElement*int64(len(k.Args)))
	sameMemory := true
	for i, e := range first.args {
		if !e.PerInstance {
			continue
		}
		param := &first.code.Params[i]
		if v := t.Eval(e); v.Valid() && t.Spend(e.Span, int64(param.Size)/2) {
			k.Args[i] = t.argument(first.code, param, i, v, make([]byte, param.Size))
		} else {
			t.failed = true
		}
		sameMemory = sameMemory && param.Kind == compiler.Scalar && param.Size < pointerSize
	}
	if !sameMemory && !t.failed {
		k.Touches = t.touches(first.program, first.code, k.Args, first.reads, first.writes)
	}
	return &k
}

func (t *task) kernel() graph.Op {
	if t.pattern != nil {
		return t.kernelLike(t.pattern)
	}
	p := required(t, "program", asProgram)
	name := optional(t, "function", t.cell.decl.Name, value.Value.AsString)
	var code *compiler.Kernel
	if !t.failed && t.codeFor(want{program: p, name: name}) {
		var err error
		code, err = p.kernel(name)
		t.check("function", t.at("function"), err)
	}
	k := &graph.Kernel{
		Cooperative: t.flag("cooperative"), Fusible: t.flag("fusible"),
		Priority: int(t.integer("priority", 0, math.MinInt32, math.MaxInt32)),
	}
	t.launch(k, code)
	given, e := t.get("args")
	if e != nil && given.Kind() != value.List {
		t.check("args", e.Span, given.Mismatch("a list"))
	} else if code != nil && given.Valid() {
		k.Program, k.Entry, k.Function, k.Args = p.loadable.ID, code.Entry, code.Name, t.arguments(given, code)
	}
	region := func(v value.Value) (graph.Region, error) {
		b, err := t.asOperand(v)
		if err != nil {
			return graph.Region{}, err
		}
		return b.region, nil
	}
	if reads, writes := elements(t, "reads", region), elements(t, "writes", region); !t.failed {
		k.Touches = t.touches(p, code, k.Args, reads, writes)
		if t.Repeating && e != nil && e.Form == syntax.Tuple && len(code.Params) == len(k.Args) && t.onlyArgumentsVary() {
			t.pattern = &pattern{k, e.Args, p, code, reads, writes}
		}
	}
	return k
}
