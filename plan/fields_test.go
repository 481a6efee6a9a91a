package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/hidden"
)

// eachLeaf visits every number, string and flag below a value.
func eachLeaf(path string, v reflect.Value, visit func(string, reflect.Value)) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			eachLeaf(path+"."+field.Name, value, visit)
		}
	case reflect.Slice, reflect.Array:
		if v.Len() == 0 && v.Type().Elem() != reflect.TypeFor[graph.Node]() {
			// Eight bytes are an element of any type.
			length := either(v.Type().Elem().Kind() == reflect.Uint8, 8, 1)
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			eachLeaf(path, v.Index(i), visit)
		}
	default:
		visit(path, v)
	}
}

func setLeaf(v reflect.Value, n int) {
	switch {
	case v.Kind() == reflect.Bool:
		v.SetBool(n == 2)
	case v.Kind() == reflect.String:
		v.SetString([]string{1: "buffer.a", 2: "buffer.b"}[n])
	case v.Type() == reflect.TypeFor[graph.Type]():
		v.SetUint(uint64([]graph.Type{1: graph.F32, 2: graph.F64}[n]))
	default:
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
	}
}

// TestEveryFieldIsCompared fails for a field that is added to an op and not to the differ.
func TestEveryFieldIsCompared(t *testing.T) {
	// The driver is given none of these, other than as edges or as a counter's value.
	unseen := []string{
		"kernel.Function", "kernel.Fusible", "kernel.Touches", "kernel.Args.Type", "kernel.Args.Pointers.To.Size",
		"kernel.Args.Counters.Since", "event_wait.Record",
	}
	g := &graph.Graph{Buffers: []graph.Buffer{floats("a", 8), floats("b", 8)}}
	p := &planner{Blueprint: hidden.Of(applied(t, g)), old: g, new: g}
	p.oldBuffers = p.Index
	for _, op := range []graph.Op{
		&graph.Kernel{}, &graph.Memcpy{}, &graph.Memset{}, &graph.Gemm{}, &graph.Host{}, &graph.Barrier{},
		&graph.EventRecord{}, &graph.EventWait{}, &graph.Conditional{}, &graph.Loop{},
	} {
		full := func() reflect.Value {
			v := reflect.New(reflect.TypeOf(op).Elem())
			eachLeaf("", v.Elem(), func(_ string, leaf reflect.Value) { setLeaf(leaf, 1) })
			return v
		}
		before, after := full(), full()
		compare := func() differ {
			d := differ{planner: p, describe: true}
			d.node(&graph.Node{Op: before.Interface().(graph.Op)}, &graph.Node{Op: after.Interface().(graph.Op)})
			return d
		}
		if d := compare(); len(d.fields) > 0 {
			t.Errorf("equal %s ops differ in %v", op.Kind(), d.fields)
		}
		eachLeaf(op.Kind(), after.Elem(), func(path string, leaf reflect.Value) {
			setLeaf(leaf, 2)
			defer setLeaf(leaf, 1)
			want := !slices.ContainsFunc(unseen, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
			if d := compare(); (d.effect > cosmetic) != want || want && len(d.fields) == 0 {
				t.Errorf("editing %s has effect %d and fields %v", path, d.effect, d.fields)
			}
		})
	}
}
