package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
)

// assignment is a value for a variable of the root: text as typed, or else an attribute of a file.
type assignment struct {
	text  string
	piece *syntax.Piece
	attr  *syntax.Attr
}

// assign settles which value each variable of the root is given. It reports whether all the files parse.
func (l *Loader) assign(root *source) (ok bool) {
	assigned, ok := map[string]assignment{}, true
	set := func(name string, a assignment, at syntax.Place) {
		if assigned[name] = a; !root.variables[name] {
			l.report(at.Errorf("Value for undeclared variable "+name, "No variable block declares %q.%s", name, root.suggestVariable(name)))
		}
	}
	for _, v := range l.opts.Variables {
		if v.File == "" {
			if !v.Optional || root.variables[v.Name] {
				set(v.Name, assignment{text: v.Value}, syntax.Place{})
			}
			continue
		}
		path, _ := filepath.Abs(v.File)
		f, err := l.readFile(path)
		if err != nil {
			l.report(syntax.Place{}.Errorf("Cannot read "+v.File, "%s", eval.Sentence(err)))
		}
		if err != nil || f.Problems != nil {
			ok = false
			continue
		}
		seen := map[string]bool{}
		for _, piece := range f.Pieces {
			for _, block := range piece.Body.Blocks {
				l.report(block.Errorf("Unsupported block", "A file of variables holds only lines such as name = value."))
			}
			for i, attr := range piece.Body.Attrs {
				at := syntax.Place{Piece: piece, Span: attr.Span}
				if seen[attr.Name] {
					l.report(at.Errorf("Duplicate "+attr.Name, "This file already sets %q.", attr.Name))
				}
				seen[attr.Name] = true
				if !v.Optional || root.variables[attr.Name] {
					set(attr.Name, assignment{piece: piece, attr: &piece.Body.Attrs[i]}, at)
				}
			}
		}
	}
	if !maps.Equal(assigned, l.assigned) {
		l.assigned, l.settled = assigned, nil
		l.root.given.version++
	}
	return ok
}

func (s *source) suggestVariable(name string) string {
	return syntax.Suggest(name, maps.Keys(s.variables))
}

// evalAt evaluates an expression of another piece, as it would be there.
func (t *task) evalAt(piece *syntax.Piece, s *scope, i *instance, e *syntax.Expr) value.Value {
	t.Piece, t.scope, t.instance = piece, s, i
	v := t.Eval(e)
	t.Piece, t.scope, t.instance = t.cell.place.Piece, t.cell.scope, nil
	return v
}

func (t *task) variable() value.Value {
	var declared *syntax.Constraint
	if attr := t.block.Attr("type"); attr != nil {
		declared = attr.Expr.Value.Object().(*syntax.Constraint)
	}
	fallback, _ := t.get("default")
	nullable := optional(t, "nullable", true, value.Value.AsBool)
	convert := func(v value.Value, at syntax.Place, summary string) value.Value {
		var err error
		switch {
		case !v.Valid() || !fallback.Valid() || !t.Spend(t.block.Span, v.Weight()):
			return value.Value{}
		case declared != nil:
			v, err = v.Convert(declared.Type, t.spendOnConversion)
		case !value.Identical(v, fallback):
			v, err = v.Like(fallback)
		}
		if err != nil {
			t.Problems = append(t.Problems, at.Errorf(summary+t.cell.decl.Name, "%s", eval.Sentence(err)))
			return value.Value{}
		}
		return v
	}
	fallback = convert(fallback, t.cell.at("default"), "Invalid default for variable ")

	wantsText := declared == nil && fallback.Kind() == value.String || declared != nil && declared.IsString()
	takesAnything := declared == nil && fallback.Kind() == value.Null || declared != nil && declared.IsAny()
	v, at, given := t.supplied(wantsText, takesAnything)
	switch {
	case given && (nullable || v.Kind() != value.Null):
		return convert(v, at, "Invalid value for variable ")
	case t.block.Attr("default") != nil && (nullable || fallback.Kind() != value.Null):
		return fallback
	case given:
		t.Problems = append(t.Problems, at.Errorf("Invalid value for variable "+t.cell.decl.Name, "It is not nullable, and has no default to use for null."))
		return value.Value{}
	case t.scope.owner != nil:
		t.Problems = append(t.Problems, at.Errorf("Missing attribute "+t.cell.decl.Name, "The module's variable %q has no default.", t.cell.decl.Name))
		return value.Value{}
	}
	return t.Fail(t.block.Span, "No value for variable "+t.cell.decl.Name, "It has no default. Set it with -var %s=..., -var-file or GPLAN_VAR_%[1]s.", t.cell.decl.Name)
}

func (t *task) spendOnConversion(values int64) error {
	if !t.Spend(t.block.Span, values*eval.StepsPerElement) {
		return eval.ErrExhausted
	}
	return nil
}

// supplied is the value that the variable is given from outside, if any, and where.
func (t *task) supplied(wantsText, takesAnything bool) (v value.Value, at syntax.Place, given bool) {
	s, name := t.scope, t.cell.decl.Name
	t.read(&s.given)
	if s.owner != nil {
		attr := s.call.Block.Attr(name)
		if attr == nil || !syntax.IsModuleInput(name) {
			return v, s.call.Place, false
		}
		return t.evalAt(s.call.Place.Piece, s.owner.scope, &s.instance, attr.Expr), s.call.Block.At(attr.Expr.Span), true
	}
	a, given := t.pass.assigned[name]
	switch {
	case !given:
		return v, at, false
	case a.attr != nil:
		return t.evalAt(a.piece, &scope{}, nil, a.attr.Expr), syntax.Place{Piece: a.piece, Span: a.attr.Expr.Span}, true
	case wantsText:
		return value.OfString(a.text), t.cell.place, true
	}
	// Text that is no expression is a string, which conversion then accepts or names.
	v = value.OfString(a.text)
	if piece, e := syntax.ParseValue(t.Piece.File, a.text); e != nil && (!takesAnything || plain(e)) {
		before := len(t.Problems)
		if parsed := t.evalAt(piece, &scope{}, nil, e); parsed.Valid() {
			v = parsed
		}
		t.Problems = t.Problems[:before]
	}
	return v, t.cell.place, true
}

// plain tells a value from text, such as a date, that only happens to parse as arithmetic.
func plain(e *syntax.Expr) bool {
	return slices.Contains([]syntax.Form{syntax.Literal, syntax.Tuple, syntax.Object}, e.Form)
}

func (t *task) validate() {
	if !t.cell.value.Valid() {
		return
	}
	for _, block := range t.block.Blocks {
		t.inside(block, func() {
			if t.failed = false; block.Type == "validation" && !required(t, "condition", value.Value.AsBool) && !t.failed {
				t.Fail(t.at("condition"), "Invalid value for variable "+t.cell.decl.Name, "%s%s",
					required(t, "error_message", value.Value.AsString), t.valueOrigin())
			}
		})
	}
}

// valueOrigin is a line that says which file gives the variable its value, if one does.
func (t *task) valueOrigin() string {
	s, name := t.scope, t.cell.decl.Name
	if s.owner != nil {
		return fmt.Sprintf("\nThis was met in %s, on %s.", s.address, s.owner.at(name))
	} else if a := t.pass.assigned[name]; a.attr != nil {
		return fmt.Sprintf("\nThe value is from %s.", syntax.Place{Piece: a.piece, Span: a.attr.Span})
	}
	return ""
}
