package lift_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/config"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/calls"
	"github.com/gplan-dev/gplan/internal/compiler"
	"github.com/gplan-dev/gplan/internal/lift"
)

// Each record in testdata/records is of the program with its name, on an sm_90 GPU. The one named window is
// of heat, with -skip 4 -launches 10. They hold what the GPU gave, which the CPU device must give again.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, name string) *calls.Record {
	t.Helper()
	record, err := calls.Open(filepath.Join("testdata/records", name))
	must(t, err)
	t.Cleanup(func() { record.Close() })
	return record
}

// runner also fails a config that loads with a warning.
func runner(t *testing.T) lift.Runner {
	holder, err := apply.Open(apply.Options{Device: cmp.Or(os.Getenv("GPLAN_DEVICE"), "cpu")})
	must(t, err)
	t.Cleanup(func() { holder.Close() })
	return func(path string, buffers []graph.Address) ([][]byte, error) {
		if _, diagnostics := config.Load(path, config.Options{Target: holder.State().Target()}); len(diagnostics) > 0 {
			t.Error(diagnostics)
		}
		return lift.RunnerOn(holder.Devices())(path, buffers)
	}
}

// withSource gives the options for an import with a program's source, which takes NVRTC.
func withSource(t *testing.T, name string) lift.Options {
	t.Helper()
	env := compiler.EnvFrom(os.Getenv)
	if _, err := compiler.Version(env); err != nil {
		t.Skip("this needs NVRTC")
	}
	source, err := filepath.Abs("testdata/" + name + ".cu")
	must(t, err)
	return lift.Options{Out: t.TempDir(), Sources: []string{source}, Env: env, Run: runner(t)}
}

// written returns the config with single spaces, after checking that it is formatted.
func written(t *testing.T, dir string) string {
	t.Helper()
	if changed, diagnostics := config.Format(dir, true); len(changed)+len(diagnostics) > 0 {
		t.Errorf("the config is not in the canonical style: %v %v", changed, diagnostics)
	}
	text, err := os.ReadFile(filepath.Join(dir, "main.hcl"))
	must(t, err)
	return strings.Join(strings.Fields(string(text)), " ")
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("there is no %s in:\n%s", want, text)
		}
	}
}

func TestProgramsGiveTheBitsThatTheyGaveOnAGPU(t *testing.T) {
	for name, c := range map[string]struct {
		source           string
		launches         int
		config, warnings []string
	}{
		"heat": {launches: 20, config: []string{
			"count = 10", "struct(buffer.old, buffer.next, i16(var.cells)), 2 * count.index", `symbol = "rate" values = [0.5, 0.001]`, "value = buffer.calls equals = 25",
		}},
		"window":   {source: "heat", launches: 10, config: []string{"count = 5", "4 + 2 * count.index", `symbol = "calls" fill = 9`}},
		"lu":       {launches: 46, config: []string{`"eliminate<double>"`, "[cdiv(23 - count.index, 8), 23 - count.index]", "view(buffer.corner, 25 * count.index,", "stream = 0"}},
		"pointers": {launches: 3, config: []string{"records = [buffer.first, buffer.", "[buffer.first, view(buffer.first, 128, 0)]", "value = view(buffer.t, 2, 1) equals = 1612"}},
		"inplace":  {launches: 6, config: []string{`memory = "host"`, "values = [2, 3, 4, 5, 6]", "equals = 16"}, warnings: []string{"frozen"}},
		"streams":  {launches: 5, config: []string{"count = 4", "cooperative = true"}, warnings: []string{"cuLaunchHostFunc", "frozen"}},
		"graphs":   {launches: 12, config: []string{"count = 5", "[7, 5, 11, 5, 13, 5, 5][count.index]"}, warnings: []string{"frozen"}},
		"images":   {launches: 1, config: []string{"texture(buffer.line)", "{ width = 8 }", `filter = "linear", normalized = true, address = "wrap"`, "window("}},
		"silent":   {launches: 2, config: []string{"value = buffer.largest equals = 225"}},
		"loose":    {launches: 1, config: []string{"texture(buffer.line), null, var.none", `check "out"`}, warnings: []string{"argument 2 of launch 1", "host function"}},
		"steps":    {launches: 60, config: []string{"count = 6", "view(buffer.result_seen, count.index, 1)"}, warnings: []string{"frozen"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := withSource(t, cmp.Or(c.source, name))
			report, err := lift.Import(open(t, name), opts)
			must(t, err)
			if !report.Exact || report.Launches != c.launches || !slices.EqualFunc(report.Warnings, c.warnings, strings.Contains) {
				t.Errorf("the report is %+v", report)
			}
			contains(t, written(t, opts.Out), append(c.config, ".cu\"")...)
		})
	}
}

// scripted is a runner that only loads the config, and then gives heat's results after a change.
func scripted(t *testing.T, record *calls.Record, change func(run int, cells, count []byte)) lift.Runner {
	var seen [][]byte
	for _, e := range record.Events {
		if e.Copy != nil && e.Copy.To.Host {
			seen = append(seen, record.Bytes(e.Copy.Data))
		}
	}
	runs := 0
	return func(path string, _ []graph.Address) ([][]byte, error) {
		_, diagnostics := config.Load(path, config.Options{})
		cells, count := slices.Clone(seen[0]), slices.Clone(seen[1])
		change(runs, cells, count)
		runs++
		return [][]byte{cells, count}, diagnostics.Err()
	}
}

func TestOnlyRoundingThatVariesIsForgiven(t *testing.T) {
	add := func(cells []byte, amount float32) {
		x := math.Float32frombits(binary.LittleEndian.Uint32(cells[40:]))
		binary.LittleEndian.PutUint32(cells[40:], math.Float32bits(x+amount))
	}
	for name, c := range map[string]struct {
		change          func(run int, cells, count []byte)
		config, failure string
	}{
		"machine code":         {change: func(int, []byte, []byte) {}, config: "i32(96), i32(0)), i32(2 * count.index), f32(0.200000003 * count.index)]"},
		"varying":              {change: func(run int, cells, _ []byte) { add(cells, 1e-4*float32(run%3)) }, config: "atol = 0.002"},
		"steadily wrong":       {change: func(_ int, cells, _ []byte) { add(cells, 1e-5) }, failure: "element 10 of buffer.diffuse_arg0 is"},
		"varying, and wrong":   {change: func(run int, cells, _ []byte) { add(cells, 0.01+1e-5*float32(run%3)) }, failure: "element 10 of"},
		"varying wildly":       {change: func(run int, cells, _ []byte) { add(cells, float32(1+run%3)) }, failure: "element 10 of"},
		"wrong in a later run": {change: func(run int, cells, _ []byte) { add(cells, []float32{0, 1e-4, 0, 100, 0, 0}[run%6]) }, failure: "more than rounding"},
		"a NaN in a later run": {change: func(run int, cells, _ []byte) { add(cells, []float32{0, 1e-4, 0, float32(math.NaN()), 0, 0}[run%6]) }, failure: "more than rounding"},
		"a NaN":                {change: func(_ int, cells, _ []byte) { add(cells, float32(math.NaN())) }, failure: "element 10 of"},
		"varying integers":     {change: func(run int, _, count []byte) { count[0] += byte(run % 3) }, failure: "buffer.calls holds integers that differ"},
		"wrong once it moves":  {change: func(run int, _, count []byte) { count[0] += map[int]byte{1: 1}[run%6] }, failure: "element 0 of buffer.calls"},
	} {
		t.Run(name, func(t *testing.T) {
			record, out := open(t, "heat"), t.TempDir()
			report, err := lift.Import(record, lift.Options{Out: out, Run: scripted(t, record, c.change)})
			if c.failure == "" {
				must(t, err)
				contains(t, written(t, out), c.config)
			} else if err == nil {
				t.Fatal("it was verified")
			} else {
				contains(t, err.Error(), c.failure)
				contains(t, written(t, out), "NOT VERIFIED")
			}
			if report.Verified != (c.failure == "") || report.Exact != (name == "machine code") {
				t.Errorf("the report is %+v", report)
			}
		})
	}
}

func TestASourceThatGivesOtherResultsGivesWayToMachineCode(t *testing.T) {
	record, opts := open(t, "heat"), withSource(t, "heat")
	text, err := os.ReadFile(opts.Sources[0])
	must(t, err)
	opts.Sources[0] = filepath.Join(t.TempDir(), "heat.cu")
	must(t, os.WriteFile(opts.Sources[0], []byte(strings.Replace(string(text), "calls++", "calls += 2", 1)), 0o666))
	real, machine := opts.Run, scripted(t, record, func(int, []byte, []byte) {})
	opts.Run = func(path string, buffers []graph.Address) ([][]byte, error) {
		if strings.Contains(written(t, opts.Out), ".cubin") {
			return machine(path, buffers)
		}
		return real(path, buffers)
	}
	report, err := lift.Import(record, opts)
	must(t, err)
	contains(t, strings.Join(report.Warnings, "\n"), "machine code", "buffer.calls is 45, where the program had 25")
	if _, err := os.Stat(filepath.Join(opts.Out, "code/heat.cu")); err == nil {
		t.Error("the source was left in the workspace")
	}
}

func TestWhatCannotBeExpressedIsNamed(t *testing.T) {
	cube := open(t, "images")
	for _, e := range cube.Events {
		if e.Texture != nil {
			e.Texture.Unlike = "is over a cube"
		}
	}
	idle := open(t, "lu")
	idle.Events = slices.DeleteFunc(idle.Events, func(e calls.Event) bool { return e.Launch != nil })
	for want, record := range map[string]*calls.Record{
		"cuSurfObjectCreate":                    open(t, "surface"),
		"cuTexObjectCreate that is over a cube": cube,
		"launched no kernel":                    idle,
	} {
		out := t.TempDir()
		_, err := lift.Import(record, lift.Options{Out: out})
		if left, _ := os.ReadDir(out); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("want an error with %q and no files, got %v and %v", want, err, left)
		}
	}
}

func TestAStrayPointerThatIsUsedIsNamed(t *testing.T) {
	t.Setenv("GPLAN_DEVICE", "cpu") // a fault would lose a GPU to this process, and so to the later tests
	// The second is what -1 looks like, which is one less than the lowest address.
	for _, stray := range []uint64{0x1234_5678_9000, math.MaxUint64} {
		record, opts := open(t, "lu"), withSource(t, "lu")
		for _, e := range record.Events {
			if e.Launch != nil && e.Launch.Kernel == 1 {
				binary.LittleEndian.PutUint64(e.Launch.Args[0], stray)
			}
		}
		report, err := lift.Import(record, opts)
		if err == nil || report.Verified {
			t.Fatal("it was verified")
		}
		contains(t, err.Error(), fmt.Sprintf("argument 0 of launch 2, of eliminate, is a pointer, %#x", stray))
	}
}

func TestNodesStayInOrderIfAViewLeavesOutTheEndOfABuffer(t *testing.T) {
	for size, inOrder := range map[int64]bool{4: false, 7: true} {
		record, opts := open(t, "steps"), withSource(t, "steps")
		for _, e := range record.Events {
			if m := e.Memory; m != nil && m.Size == 4 {
				m.Size, m.Contents.Size = size, size
			}
		}
		_, err := lift.Import(record, opts)
		must(t, err)
		if text := written(t, opts.Out); strings.Contains(text, "stream = 0") != inOrder {
			t.Errorf("with %d bytes behind a float *:\n%s", size, text)
		}
	}
}

// The layout here says that one array of heat is an input, and the other scratch memory or a weight.
func TestACallHasInputsWeightsAndScratchMemory(t *testing.T) {
	record := open(t, "window")
	var arrays []lift.Range
	for _, e := range record.Events {
		if m := e.Memory; m != nil && m.Symbol == "" {
			arrays = append(arrays, lift.Range{Address: m.Address, Size: m.Size, Type: graph.F32, Shape: graph.Shape{8, 12}})
		}
	}
	input, weight := arrays[0], arrays[1]
	input.Name, weight.Name = "field", "layer.0.bias"
	result := lift.Range{Name: "result", Address: input.Address + 160, Size: 64, Type: graph.F32, Shape: graph.Shape{4, 4}}
	opts := withSource(t, "heat")
	opts.Layout = &lift.Layout{Inputs: []lift.Range{input}, Held: []lift.Range{weight}, Results: []lift.Range{result}}
	_, err := lift.Import(record, opts)
	must(t, err)
	contains(t, written(t, opts.Out), `buffer "field" { type = "f32" shape = [8, 12] file = "data/field.npy"`,
		`file = "weights.safetensors" key = "layer.0.bias"`, `output "result" { value = buffer.result }`, "from = view(buffer.field, 40, 16)")

	// Tensors that overlap in the allocator, one after the other, are one buffer.
	opts.Out, opts.Layout.Held = t.TempDir(), nil
	opts.Layout.Scratch = []lift.Range{{Address: weight.Address, Size: 256}, {Address: weight.Address + 128, Size: 256}}
	opts.Run = func(string, []graph.Address) ([][]byte, error) {
		return nil, errors.New("only the config matters here")
	}
	if _, err := lift.Import(record, opts); err == nil {
		t.Fatal("it was verified with no run")
	}
	contains(t, written(t, opts.Out), `buffer "scratch" { type = "u8" shape = [384] transient = true }`)
}

func TestADamagedRecordIsRefused(t *testing.T) {
	events, err := os.ReadFile("testdata/records/heat/events.jsonl")
	must(t, err)
	data, err := os.ReadFile("testdata/records/heat/data")
	must(t, err)
	for _, damage := range [][2]string{{`"kernel":0`, `"kernel":1`}, {`"params":[24`, `"params":[32`}, {`"width":384`, `"width":-1`}, {`"offset":`, `"offset":9`}, {`{"end":{}}`, `{"en`}} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "data"), data, 0o666))
		must(t, os.WriteFile(filepath.Join(dir, "events.jsonl"), []byte(strings.Replace(string(events), damage[0], damage[1], 1)), 0o666))
		if _, err := calls.Open(dir); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("with %s: %v", damage[1], err)
		}
	}
}
