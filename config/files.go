package config

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

func fileFunctions() map[string]eval.Function {
	of := func(arity int, run func(eval.Args) value.Value) eval.Function {
		return eval.Function{Min: arity, Max: arity, Steps: 1, Run: run}
	}
	table := map[string]eval.Function{
		"basename":     of(1, func(a eval.Args) value.Value { return value.OfString(filepath.Base(a.Text(0))) }),
		"dirname":      of(1, func(a eval.Args) value.Value { return value.OfString(filepath.Dir(a.Text(0))) }),
		"abspath":      of(1, func(a eval.Args) value.Value { return value.OfString(pathIn(a)) }),
		"pathexpand":   of(1, callPathExpand),
		"file":         of(1, callFile),
		"fileexists":   of(1, callFileExists),
		"fileset":      of(2, callFileSet),
		"templatefile": of(2, callTemplateFile),
	}
	for name, sum := range eval.Hashes() {
		table["file"+name] = of(1, func(a eval.Args) value.Value {
			return ask(a, name, "", func(l *Loader, path string) (value.Value, error) {
				raw, err := l.readBytes(path, nil)
				return value.OfString(sum(raw)), err
			})
		})
	}
	return table
}

// question is what a function wants to know of a file or a folder.
type question struct{ path, about, pattern string }

// answer holds for a whole load, and is one of the graph's inputs. So is a failure, which try() can hide.
type answer struct {
	value  value.Value
	err    error
	digest graph.Digest
}

func taskOf(a eval.Args) *task { return a.Env().(*task) }

// pathIn is the path that a call has as its first argument.
func pathIn(a eval.Args) string {
	path, err := taskOf(a).path(a.Values[0])
	a.Check(0, err)
	return path
}

// ask is how every function looks at the disk, so that no look goes untracked.
func ask(a eval.Args, about, pattern string, look func(l *Loader, path string) (value.Value, error)) value.Value {
	t, q := taskOf(a), question{pathIn(a), about, pattern}
	if t.volatile = true; !a.Afford(stepsPerFile) {
		return value.Value{}
	}
	l := t.pass.Loader
	found, known := l.answers[q]
	if !known {
		l.watch(q.path)
		if found.value, found.err = look(l, q.path); found.err == nil {
			found.digest = digestOfAnswer(found.value)
		}
		l.answers[q] = found
	}
	a.Check(0, found.err)
	return found.value
}

func digestOfAnswer(v value.Value) graph.Digest {
	if text, err := v.AsString(); err == nil {
		return digestOf([]byte(text))
	}
	names, _ := value.Each(v.Items(), value.Value.AsString) // it is a set of them
	return digestOf([]byte(strings.Join(names, "\x00")))
}

// listInputs is what the load's graph was made from.
func (l *Loader) listInputs() (inputs []graph.Input) {
	for _, path := range slices.Sorted(maps.Keys(l.inputs)) {
		inputs = append(inputs, graph.Input{Path: path, Digest: l.inputs[path]})
	}
	for _, q := range slices.SortedFunc(maps.Keys(l.answers), func(a, b question) int {
		return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.about, b.about), cmp.Compare(a.pattern, b.pattern))
	}) {
		inputs = append(inputs, graph.Input{Path: q.path, Digest: l.answers[q].digest})
	}
	return inputs
}

func callFile(a eval.Args) value.Value {
	return ask(a, "text", "", func(l *Loader, path string) (value.Value, error) {
		raw, err := l.readBytes(path, nil)
		if err != nil {
			return value.Value{}, err
		}
		text, err := decode(path, raw, nil)
		return value.OfString(string(text)), err
	})
}

func callFileExists(a eval.Args) value.Value {
	return ask(a, "exists", "", func(_ *Loader, path string) (value.Value, error) {
		info, err := os.Stat(path)
		return value.OfBool(err == nil && info.Mode().IsRegular()), nil
	})
}

func callPathExpand(a eval.Args) value.Value {
	t, path := taskOf(a), a.Text(0)
	rest, atHome := strings.CutPrefix(path, "~")
	if !atHome {
		return value.OfString(path)
	}
	t.volatile = true
	home := t.pass.getenv("HOME")
	if home == "" || rest != "" && rest[0] != '/' {
		a.Check(0, errors.New("only ~ and ~/ can be expanded, and only where HOME is set"))
	}
	return value.OfString(filepath.Join(home, rest))
}

func callTemplateFile(a eval.Args) value.Value {
	text, _ := callFile(a).AsString()
	if a.Failed() {
		return value.Value{}
	}
	l, path := taskOf(a).pass.Loader, pathIn(a)
	template := l.templates[path]
	if template == nil || template.Text != text {
		template = syntax.ParseTemplate(l.relative(path), text)
	}
	template.Text, l.templates[path] = text, template // the same string compares at once
	return a.Render(template, 1)
}
