package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gplan-dev/gplan/graph"
)

// prelude declares what most cases use. It is a file of its own, so that lines of main.hcl count from one.
const prelude = `
program "p" { source = "kernels.ptx" }
buffer "x" {
  type  = "f32"
  shape = [4]
}
buffer "y" {
  type  = "f32"
  shape = [4]
}
buffer "flag" {
  type  = "i32"
  shape = [1]
}
`

type workspace struct {
	testing.TB
	dir string
}

func newWorkspace(t testing.TB) workspace {
	w := workspace{t, t.TempDir()}
	if err := os.CopyFS(w.dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	w.write("common.hcl", prelude)
	return w
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) write(name, text string) {
	w.Helper()
	if err := os.MkdirAll(filepath.Dir(w.path(name)), 0o755); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), []byte(text), 0o644); err != nil {
		w.Fatal(err)
	}
}

func (w workspace) try(text string, variables ...Variable) (*graph.Graph, Diagnostics) {
	w.write("main.hcl", text)
	return Load(w.dir, Options{Variables: variables})
}

func (w workspace) load(text string, variables ...Variable) *graph.Graph {
	w.Helper()
	g, ds := w.try(text, variables...)
	if ds.HasErrors() {
		w.Fatalf("%s\n%s", text, ds)
	}
	return g
}

// refuses expects exactly one error, on a line of main.hcl unless line is zero, with all of the words.
func (w workspace) refuses(text string, line int, words ...string) {
	w.Helper()
	g, ds := w.try(text)
	if g != nil || len(ds) != 1 {
		w.Errorf("want one error for %.300s\ngot %d:\n%s", text, len(ds), ds)
		return
	}
	if line > 0 && (ds[0].File != "main.hcl" || ds[0].Line != line) {
		w.Errorf("want main.hcl line %d:\n%s", line, ds)
	}
	for _, word := range words {
		if !strings.Contains(ds.String(), word) {
			w.Errorf("want %q in:\n%s", word, ds)
		}
	}
}

// block writes a block with one attribute or nested block a line.
func block(header string, lines ...string) string {
	return header + " {\n" + strings.Join(append(lines, ""), "\n") + "}\n"
}

// launch is a kernel block whose args are on its sixth line.
func launch(name, function, args string, more ...string) string {
	return block(fmt.Sprintf("kernel %q", name), append([]string{
		"program = program.p", fmt.Sprintf("function = %q", function), "grid = [1]", "block = [4]", "args = [" + args + "]"}, more...)...)
}

func bump(name, buffer string, more ...string) string {
	return launch(name, "bump", buffer+", 1, 4", more...)
}

func addresses(nodes []graph.Node) string {
	var names []string
	for node := range graph.Walk(nodes) {
		names = append(names, string(node.Address))
	}
	return strings.Join(names, " ")
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
