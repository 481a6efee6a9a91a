package config

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
)

// stepsPerProgram bounds a workspace to some thousands of programs, each of which may take NVRTC seconds.
const stepsPerProgram = 10_000

// program is one instance of a program block. Templates are compiled only for
// the names that kernels ask for, so a pass gathers those, and compiling follows it.
type program struct {
	address graph.Address
	cell    *cell
	request compiler.Request
	// asked is the whole request, as the last load to compile the program made it.
	asked compiler.Request
	load  int
	// sought are the files that compiling it read or missed.
	sought []string

	// code is nil until it compiles, and compiled moves with it.
	code     *compiler.Program
	compiled memo
	private  bool
	err      error
	loadable *graph.Program
	kernels  map[string]*compiler.Kernel
}

func (*program) Noun() string     { return "a program" }
func (p *program) String() string { return string(p.address) }

// want is a name that will be looked for in a program.
type want struct {
	program *program
	name    string
	symbol  bool
}

func asProgram(v value.Value) (*program, error) {
	if p, ok := v.Object().(*program); ok {
		return p, nil
	}
	return nil, v.Mismatch("a program such as program.p")
}

// codeFor asks for a name in a program, and reports whether there is code to look in.
func (t *task) codeFor(w want) bool {
	t.read(&w.program.compiled)
	if wants := t.cell.wants; len(wants) == 0 || wants[len(wants)-1] != w {
		t.cell.wants = append(wants, w)
	}
	t.failed = t.failed || w.program.code == nil
	return w.program.code != nil
}

func (p *program) kernel(name string) (k *compiler.Kernel, err error) {
	if k = p.kernels[name]; k == nil {
		if k, err = p.code.Kernel(name); err == nil {
			p.kernels[name] = k
		}
	}
	return k, err
}

func (t *task) programs() value.Value {
	t.expand()
	items := make([]value.Value, len(t.cell.instances))
	ok := t.eachInstance(func(i int) {
		request := t.request()
		if t.failed || !t.Spend(t.block.Span, stepsPerProgram) {
			return
		}
		p := t.pass.programs[t.instance.address]
		if p == nil {
			p = &program{address: t.instance.address}
			t.pass.programs[p.address] = p
		}
		p.cell, p.request, items[i] = t.cell, request, value.OfThing(p)
	})
	if !ok {
		return value.Value{}
	}
	return t.cell.gather(items)
}

func (t *task) request() compiler.Request {
	request := compiler.Request{
		Path: optional(t, "source", "", t.path), Committed: t.committed(),
		Defines: t.defines(), IncludeDirs: elements(t, "include_dirs", t.path), Options: elements(t, "options", value.Value.AsString),
	}
	given := slices.DeleteFunc([]string{"source", "cuda", "ptx"}, func(name string) bool { return !t.has(name) })
	switch {
	case len(given) != 1:
		t.fail(t.block.Span, "Invalid program", "A program takes exactly one of source, cuda and ptx.")
	case given[0] != "source":
		request.Inline, request.Text, request.Path, request.Kind = true, t.text(given[0]), t.pass.absolute(t.Piece.File), compiler.CUDA
		if given[0] == "ptx" {
			request.Kind = compiler.PTX
		}
	case request.Path != "":
		var err error
		request.Kind, err = compiler.KindOf(request.Path)
		t.check("source", t.at("source"), err)
	}
	return request
}

// defines takes a map of names to values, or a list of NAME and NAME=VALUE.
func (t *task) defines() []string {
	v, e := t.get("defines")
	if e == nil {
		return nil
	} else if v.Kind() != value.Map {
		return elements(t, "defines", value.Value.AsString)
	}
	defines := slices.Clone(v.Keys())
	for i, item := range v.Items() {
		text, err := item.AsString()
		if item.Kind() == value.Bool { // the preprocessor's #if has no true
			text = fmt.Sprint(item.Bit())
		}
		if item.Kind() != value.Null && t.check("defines", e.Span, err) {
			defines[i] += "=" + text
		}
	}
	return defines
}

// committed names the program's PTX after its address and the root's file that
// it comes from, since workspaces may share a folder.
func (t *task) committed() string {
	top := t.cell
	for top.scope.owner != nil {
		top = top.scope.owner
	}
	address := strings.NewReplacer(`["`, "-", `"]`, "", "[", "-", "]", "").Replace(strings.TrimPrefix(string(t.instance.address), "program."))
	return t.pass.absolute(filepath.Join("compiled", strings.TrimSuffix(top.place.Piece.File, ".hcl")+"."+url.PathEscape(address)+".ptx"))
}
