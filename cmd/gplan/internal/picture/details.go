package picture

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gplan-dev/gplan/cmd/gplan/internal/view"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/phrase"
	"github.com/gplan-dev/gplan/internal/tensor"
	"github.com/gplan-dev/gplan/plan"
)

// note is the few words under a node's name.
func note(n *graph.Node) string {
	if n.Disabled {
		return "disabled"
	}
	switch op := n.Op.(type) {
	case *graph.Kernel:
		name := op.Function
		if len(n.Sources) > 1 {
			name = fmt.Sprintf("%d fused", len(n.Sources))
		}
		return fmt.Sprintf("%s %s %s", name, op.Grid, op.Block)
	case *graph.Memcpy:
		return view.Bytes(op.To.Size)
	case *graph.Memset:
		return view.Bytes(op.To.Size)
	case *graph.Gemm:
		return fmt.Sprintf("%d x %d x %d", op.M, op.N, op.K)
	case *graph.Host:
		return op.Function
	case *graph.Conditional:
		return "if " + string(op.Condition.Buffer)
	case *graph.Loop:
		if op.While.Size == 0 {
			return fmt.Sprintf("%d times", op.MaxIterations)
		}
		return "while " + string(op.While.Buffer)
	}
	return ""
}

// details is what a click on a node shows.
type details struct {
	Pos       string       `json:"pos,omitempty"`
	Source    string       `json:"source,omitempty"`
	Changes   []plan.Field `json:"changes,omitempty"`
	Arguments []attribute  `json:"arguments,omitempty"`
	Reads     []string     `json:"reads,omitempty"`
	Writes    []string     `json:"writes,omitempty"`
}

// attribute is a name and a value.
type attribute [2]string

// describe gives the details of each declared node, by address. Sources are read from folder.
func describe(g *graph.Graph, changes []plan.Change, folder string) map[graph.Address]*details {
	buffers := map[graph.Address]*graph.Buffer{}
	for i := range g.Buffers {
		buffers[g.Buffers[i].Address] = &g.Buffers[i]
	}
	d := describer{find: func(address graph.Address) *graph.Buffer { return buffers[address] }, folder: folder, lines: map[string][]string{}}
	all := map[graph.Address]*details{}
	for n := range g.AllNodes() {
		access := n.Op.Access()
		all[n.Address] = &details{
			Pos: n.Pos.String(), Source: d.line(n.Pos), Arguments: append(d.arguments(n.Op), hints(n)...),
			Reads: d.regions(access.Reads, access.Opaque), Writes: d.regions(access.Writes, access.Opaque),
		}
	}
	for _, change := range changes {
		if all[change.Address] != nil {
			all[change.Address].Changes = change.Fields
		}
	}
	return all
}

type describer struct {
	find   phrase.Lookup
	folder string
	// lines holds each file that was read.
	lines map[string][]string
}

// line is empty where the file can no longer be read.
func (d describer) line(pos graph.Pos) string {
	const most = 200
	if d.lines[pos.File] == nil {
		raw, _ := os.ReadFile(filepath.Join(d.folder, pos.File))
		text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(raw))
		d.lines[pos.File] = strings.Split(text, "\n")
	}
	if lines := d.lines[pos.File]; 0 < pos.Line && pos.Line <= len(lines) {
		return fmt.Sprintf("%.*s", most, strings.TrimSpace(lines[pos.Line-1]))
	}
	return ""
}

// region also spells what stands for a program's variable or a file.
func (d describer) region(r graph.Region) string {
	if d.find(r.Buffer) == nil && r.Buffer != "" {
		return string(r.Buffer)
	}
	return phrase.Region(r, d.find)
}

func (d describer) regions(regions []graph.Region, opaque bool) (texts []string) {
	if opaque {
		return []string{"any memory"}
	}
	for _, r := range regions {
		texts = append(texts, d.region(r))
	}
	return texts
}

func (d describer) arguments(op graph.Op) (all []attribute) {
	argument := func(i int) string { return "args[" + strconv.Itoa(i) + "]" }
	switch op := op.(type) {
	case *graph.Kernel:
		all = []attribute{{"function", op.Function}, {"grid", op.Grid.String()}, {"block", op.Block.String()}}
		all = appendSet(appendSet(all, "shared_memory", op.SharedMemory), "cluster", op.Cluster)
		all = appendSet(appendSet(all, "cooperative", op.Cooperative), "priority", op.Priority)
		for i := range op.Args {
			all = append(all, attribute{argument(i), phrase.Arg(op.Args, i, d.find)})
		}
	case *graph.Memcpy:
		all = []attribute{{"from", d.region(op.From)}, {"to", d.region(op.To)}}
	case *graph.Memset:
		all = []attribute{{"to", d.region(op.To)}, {"value", tensor.Text(op.Type, op.Value)}}
	case *graph.Gemm:
		all = []attribute{{"a", d.region(op.A.Region)}, {"b", d.region(op.B.Region)}, {"c", d.region(op.C.Region)}}
		all = appendSet(appendSet(all, "transpose_a", op.A.Transpose), "transpose_b", op.B.Transpose)
		all = append(all, attribute{"m, n, k", fmt.Sprintf("%d, %d, %d", op.M, op.N, op.K)}, attribute{"alpha, beta", fmt.Sprintf("%v, %v", op.Alpha, op.Beta)})
		all = appendSet(appendSet(all, "batch", op.Batch), "tf32", op.TF32)
	case *graph.Host:
		all = appendSet([]attribute{{"function", op.Function}}, "file", op.File)
		for i, arg := range op.Args {
			all = append(all, attribute{argument(i), d.region(arg.Region)})
		}
	case *graph.EventRecord:
		all = appendSet(all, "event", op.External)
	case *graph.EventWait:
		all = []attribute{{"event", op.External + string(op.Record)}}
	case *graph.Conditional:
		all = []attribute{{"condition", d.region(op.Condition)}}
	case *graph.Loop:
		all = []attribute{{"max_iterations", fmt.Sprint(op.MaxIterations)}, {"while", d.region(op.While)}, {"index", d.region(op.Index)}}
	}
	return all
}

func hints(n *graph.Node) []attribute {
	all := appendSet(appendSet(nil, "device", n.Device), "cost", n.Cost)
	if n.Stream > 0 {
		all = append(all, attribute{"stream", strconv.Itoa(n.Stream - 1)})
	}
	return all
}

// appendSet leaves out a zero value.
func appendSet[T comparable](all []attribute, name string, value T) []attribute {
	if value == *new(T) {
		return all
	}
	return append(all, attribute{name, fmt.Sprint(value)})
}
