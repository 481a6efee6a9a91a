package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
)

// task computes one memo. Its methods read the attributes of block: each reports
// a mistake, sets failed, and returns something harmless, so that one pass finds them all.
type task struct {
	eval.Evaluator
	pass   *pass
	number uint32
	cell   *cell
	// scope is where names are looked up, and instance what count and each mean first.
	scope    *scope
	instance *instance
	block    *syntax.Block
	failed   bool
	pattern  *pattern

	reads []reading
	// volatile says that the result rests on something that no memo watches.
	volatile    bool
	othersSteps int64
	// While a value is worked out for sharing, trace gathers the memos read, and
	// home is the innermost scope in which a name was found.
	sharing int
	trace   []*memo
	home    *scope
}

func (p *pass) newTask(m *memo) *task {
	p.tasks++
	c := m.cell
	t := &task{pass: p, number: p.tasks, cell: c, scope: c.scope, block: c.decl.Block, reads: m.reads[:0]}
	t.Evaluator = eval.Evaluator{Env: t, Budget: &p.budget, Piece: c.place.Piece}
	return t
}

// head computes what references see, and reports whether that changed.
func (t *task) head() bool {
	c := t.cell
	var v value.Value
	switch c.kind {
	case syntax.Variable:
		v = t.variable()
	case syntax.Local:
		v = t.Eval(c.decl.Expr)
	case syntax.Output:
		if attr := t.block.Attr("value"); attr != nil {
			v = t.Eval(attr.Expr)
		}
	case syntax.Program:
		v = t.programs()
	case syntax.Buffer:
		v = t.buffers()
	default:
		changed := t.expand()
		if c.kind.HoldsBody() {
			changed = t.openScopes() || changed
		}
		if changed {
			c.value = value.Value{} // references makes it when asked
		}
		return changed
	}
	if value.Identical(v, c.value) {
		return false
	}
	c.value = v
	return true
}

func (t *task) body() {
	if c := t.cell; c.repeats && len(c.instances) == 0 && !c.failed {
		t.checkNames(t.block, nil)
	}
	switch kind := t.cell.kind; {
	case kind == syntax.Variable:
		t.validate()
	case kind == syntax.Output:
		t.output()
	case kind == syntax.Check:
		t.checks()
	case kind == syntax.Moved:
		t.move()
	case kind == syntax.Group || kind == syntax.Module:
		t.handDown()
	case kind.IsNode():
		t.nodes()
	}
}

// eachInstance calls do for each instance, up to the first with a mistake, which the others would repeat.
func (t *task) eachInstance(do func(i int)) (ok bool) {
	instances := t.cell.instances
	t.Repeating, ok = len(instances) > 1, !t.cell.failed
	for i := range instances {
		before := len(t.Problems)
		t.instance, t.failed = &instances[i], false
		do(i)
		ok = ok && !t.failed
		if found := t.Problems[before:]; hasErrors(found) || !t.Spend(t.block.Span, stepsPerInstance) {
			if address := instances[i].address; strings.Contains(string(address), "[") {
				for j := range found {
					found[j].Detail += fmt.Sprintf("\nThis was met in %s.", address)
				}
			}
			return false
		}
	}
	return ok
}

func (t *task) fail(at syntax.Span, summary, format string, args ...any) {
	t.failed = true
	t.Fail(at, summary, format, args...)
}

// at is the span of an attribute's value, or else of the block's header.
func (t *task) at(name string) syntax.Span {
	if attr := t.block.Attr(name); attr != nil {
		return attr.Expr.Span
	}
	return t.block.Span
}

// refuse reports a mistake in an attribute.
func (t *task) refuse(name, format string, args ...any) {
	t.check(name, t.at(name), fmt.Errorf(format, args...))
}

// check reports err, if any, at a span within an attribute, and says whether there was none.
func (t *task) check(name string, at syntax.Span, err error) bool {
	if err != nil {
		t.fail(at, "Invalid "+name, "%s", eval.Sentence(err))
	}
	return err == nil
}

// warn gives a warning once, however many instances earn it.
func (t *task) warn(at syntax.Span, summary, format string, args ...any) {
	if !slices.ContainsFunc(t.Problems, func(p syntax.Problem) bool { return p.Summary == summary }) {
		t.Problems = append(t.Problems, t.block.At(at).Warnf(summary, format, args...))
	}
}

// get evaluates an attribute. The expression is nil where it is absent, null or mistaken.
func (t *task) get(name string) (value.Value, *syntax.Expr) {
	attr := t.block.Attr(name)
	if attr == nil {
		return value.OfNull(), nil
	}
	v := t.Eval(attr.Expr)
	if t.failed = t.failed || !v.Valid(); v.Kind() <= value.Null {
		return v, nil
	}
	return v, attr.Expr
}

// need is get for an attribute whose absence the parser has reported.
func (t *task) need(name string) (value.Value, *syntax.Expr) {
	v, e := t.get(name)
	if t.failed = t.failed || e == nil; v.Kind() == value.Null && t.block.Attr(name) != nil {
		t.refuse(name, "a value is required, not null")
	}
	return v, e
}

// has reports whether an attribute is set to anything but null.
func (t *task) has(name string) bool {
	v, _ := t.get(name)
	return v.Kind() != value.Null
}

// optional converts an attribute, or else gives the fallback.
func optional[T any](t *task, name string, fallback T, convert func(value.Value) (T, error)) T {
	if v, e := t.get(name); e != nil {
		if converted, err := convert(v); t.check(name, e.Span, err) {
			return converted
		}
	}
	return fallback
}

// required is optional for an attribute that must be there.
func required[T any](t *task, name string, convert func(value.Value) (T, error)) (converted T) {
	if v, e := t.need(name); e != nil {
		var err error
		converted, err = convert(v)
		t.check(name, e.Span, err)
	}
	return converted
}

func (t *task) text(name string) string { return optional(t, name, "", value.Value.AsString) }

func (t *task) flag(name string) bool { return optional(t, name, false, value.Value.AsBool) }

func (t *task) integer(name string, fallback, least, most int64) int64 {
	return optional(t, name, fallback, between(least, most))
}

func between(least, most int64) func(value.Value) (int64, error) {
	return func(v value.Value) (int64, error) { return inRange(v, least, most) }
}

func inRange(v value.Value, least, most int64) (int64, error) {
	n, err := v.AsInt()
	switch {
	case err == nil && n < least:
		return least, fmt.Errorf("%d is too small: the least is %d", n, least)
	case err == nil && n > most:
		return least, fmt.Errorf("%d is too large: the limit is %d", n, most)
	}
	return n, err
}

func nonNegative(v value.Value) (float64, error) {
	f, err := v.AsFloat()
	if err == nil && f < 0 {
		err = errors.New("it must not be negative")
	}
	return math.Abs(f), err
}

// choice is an attribute that is one of some words, of which the first is the default.
func (t *task) choice(name string, words ...string) string {
	word := optional(t, name, words[0], value.Value.AsString)
	if !slices.Contains(words, word) {
		t.refuse(name, "%.100q is not one of %s.%s", word, strings.Join(words, ", "), t.Suggest(word, words))
	}
	return word
}

// elements converts each element of an attribute that is a list. It is nil where the attribute is not set.
func elements[T any](t *task, name string, convert func(value.Value) (T, error)) []T {
	v, e := t.get(name)
	if e == nil {
		return nil
	}
	items, err := v.AsList()
	if !t.check(name, e.Span, err) || !t.Spend(e.Span, eval.StepsPerElement*v.Weight()) {
		return nil
	}
	converted := make([]T, len(items))
	for i, item := range items {
		if converted[i], err = convert(item); !t.check(name, e.Element(i), err) {
			return nil
		}
	}
	return converted
}

// inside reads the attributes of a nested block.
func (t *task) inside(block *syntax.Block, do func()) {
	outer := t.block
	t.block = block
	do()
	t.block = outer
}

// folder is where the file in hand lies.
func (t *task) folder() string { return filepath.Dir(t.pass.absolute(t.Piece.File)) }

const longestPath = 4096

// path converts a path, which is relative to the file in hand.
func (t *task) path(v value.Value) (string, error) {
	path, err := v.AsString()
	switch {
	case err != nil:
		return "", err
	case path == "" || len(path) > longestPath:
		return "", fmt.Errorf("a path has from 1 to %d bytes", longestPath)
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Join(t.folder(), path), nil
}
