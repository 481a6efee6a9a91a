package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
	"golang.org/x/sync/errgroup"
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

// requestFor completes a program's request with what changes from load to load.
func (l *Loader) requestFor(p *program, wants []want) compiler.Request {
	request := p.request
	request.Target, request.LineInfo, request.Env = l.opts.Target, l.opts.LineInfo, compiler.EnvFrom(l.getenv)
	if request.Inline {
		at := p.cell.at("cuda")
		if request.Kind == compiler.PTX {
			at = p.cell.at("ptx")
		}
		if request.Line = at.Locate().Line; strings.HasPrefix(at.Piece.Text[at.Start:], "<<") {
			request.Line++
		}
	}
	for _, w := range wants {
		if w.symbol {
			request.Symbols = append(request.Symbols, w.name)
		} else {
			request.Kernels = append(request.Kernels, w.name)
		}
	}
	return request
}

func (l *Loader) getenv(name string) string {
	if l.opts.Env == nil {
		return os.Getenv(name)
	}
	for _, entry := range slices.Backward(l.opts.Env) {
		if key, text, _ := strings.Cut(entry, "="); key == name {
			return text
		}
	}
	return ""
}

// compileAll compiles the programs that a pass met, side by side, and reports whether any code changed.
func (l *Loader) compileAll(c *collector) (changed bool) {
	wants := c.wantsByProgram()
	codes := make([]*compiler.Program, len(c.programs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, p := range c.programs {
		request := l.requestFor(p, wants[p])
		if p.load == l.loads && reflect.DeepEqual(request, p.asked) {
			codes[i] = p.code
			continue
		}
		p.load, p.asked = l.loads, request
		compile := func() error {
			codes[i], p.err = l.compiler.Compile(request)
			return nil
		}
		if i == len(c.programs)-1 {
			_ = compile()
		} else {
			group.Go(compile)
		}
	}
	_ = group.Wait() // each program keeps its own error
	for i, p := range c.programs {
		changed = p.adopt(codes[i], len(p.asked.Symbols) > 0) || changed
	}
	return changed
}

func (c *collector) wantsByProgram() map[*program][]want {
	wants := map[*program][]want{}
	for _, w := range slices.SortedFunc(maps.Keys(c.wants), func(a, b want) int { return cmp.Compare(a.name, b.name) }) {
		wants[w.program] = append(wants[w.program], w)
	}
	return wants
}

// adopt reports whether the code, or its identity, is new to the program. Code whose variables can change,
// by its kernels or through symbol buffers, belongs to one address. Any other is shared, and may be renamed freely.
func (p *program) adopt(code *compiler.Program, hasSymbols bool) bool {
	private := code != nil && (code.Stateful || hasSymbols)
	if code == p.code && private == p.private {
		return false
	}
	p.code, p.private, p.kernels = code, private, map[string]*compiler.Kernel{}
	if p.compiled.version++; code == nil {
		return true
	}
	id := code.Code
	if private {
		id = digestOf(append(id[:], p.address...))
	}
	if old := p.loadable; old == nil || old.ID != id || old.PTX != code.PTX || !bytes.Equal(old.Binary, code.Binary) {
		p.loadable = &graph.Program{Address: p.address, ID: id, PTX: code.PTX, Binary: code.Binary}
	}
	return true
}

// noteFiles records what the program was made from, or failed to be.
func (l *Loader) noteFiles(p *program) {
	l.watch(p.request.Path)
	for _, folder := range p.request.IncludeDirs {
		l.watch(folder)
	}
	if p.code == nil {
		l.watch(filepath.Dir(p.request.Path)) // where a missing header would appear
		return
	}
	for _, input := range p.code.Inputs {
		l.watch(input.Path)
		l.inputs[input.Path] = input.Digest
	}
}

// codeProblems turns a program's failure to compile into problems, at the lines of its own source where it has them.
func (l *Loader) codeProblems(p *program, err error) (problems []syntax.Problem) {
	mistakes, ok := errors.AsType[compiler.Errors](err)
	if !ok {
		return []syntax.Problem{p.cell.at("source").Errorf("Cannot load "+string(p.cell.address), "%s", eval.Sentence(err))}
	}
	for _, mistake := range mistakes[:min(len(mistakes), maxDiagnostics)] {
		l.watch(mistake.File)
		summary, detail, _ := strings.Cut(mistake.Message, "\n")
		if len(summary) > maxSummary {
			detail = mistake.Message
		}
		at := syntax.InFile(l.relative(mistake.File), mistake.Line, lineOf(mistake.File, mistake.Line))
		problems = append(problems, at.Errorf(summary, "%s", strings.TrimSpace(fmt.Sprintf("%s\nThis was met in compiling %s.", detail, p.cell.address))))
	}
	return problems
}

// lineOf is a line of a text file, or empty where that cannot be had.
func lineOf(path string, number int) string {
	raw, _ := readLimited(path, nil, maxBytes)
	text, _ := decode(path, raw, nil)
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	return ""
}
