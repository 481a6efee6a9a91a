package tensor

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

// The files are those of `peers.py write`.
func TestWhatPeersWrite(t *testing.T) {
	const count = ": 0 1 2 3 4 5 6 7 8 9 10 11"
	for file, want := range map[string]string{
		"v1.npy":              "f16 [2, 2, 3]" + count,
		"v2.npy":              "f16 [2, 2, 3]" + count,
		"v3.npy":              "f16 [2, 2, 3]" + count,
		"bool.npy":            "u8 [2, 3]: 0 0 0 0 1 1",
		"stored.npz b":        "u16 [2, 2, 3]" + count,
		"deflated.npz b":      "u16 [2, 2, 3]" + count,
		"model.safetensors b": "i8 [2, 2, 3]" + count,
		"rgb.png":             "u8 [2, 2, 3]" + count,
		"rgba.png":            "u8 [1, 3, 4]" + count,
		"gray_alpha.png":      "u8 [2, 3, 2]" + count,
		"gray16.png":          "u16 [2, 3]: 0 1000 2000 3000 4000 5000",
		"bilevel.png":         "u8 [2, 3]: 0 0 0 0 255 255",
		"palette.png":         "u8 [1, 2, 3]: 3 4 5 0 1 2",
		"palette_alpha.png":   "u8 [1, 2, 4]: 3 4 5 255 0 1 2 0",
	} {
		name, key, _ := strings.Cut(file, " ")
		wantLoad(t, Tensor{File: graph.File{Path: "testdata/peers/" + name, Key: key}}, want)
	}
}

func TestPeersReadOurFiles(t *testing.T) {
	if exec.Command("python3", "-c", "import numpy, PIL, safetensors").Run() != nil {
		t.Skip("needs a python3 with numpy, pillow and safetensors")
	}
	const values = " [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 120]\n"
	folder := t.TempDir()
	args, want := []string{"testdata/peers.py", "read", fixture}, "uint8 [3] [1, 2, 3]\nfloat32 [1, 3] [1, 2, 3]\n"
	for _, c := range []struct {
		name      string
		typ       graph.Type
		shape     graph.Shape
		collected bool
		want      string
	}{
		{"a.npy", graph.BF16, graph.Shape{12}, false, "float32 [12]"},
		{"b.npy", graph.I8, graph.Shape{3, 4}, true, "int8 [1, 3, 4]"},
		{"a.safetensors", graph.F16, graph.Shape{3, 4}, false, "float16 [3, 4]"},
		{"b.safetensors", graph.U64, graph.Shape{12}, true, "uint64 [1, 12]"},
		{"a.png", graph.U16, graph.Shape{3, 4}, false, "uint16 [3, 4]"},
		{"b.png", graph.U8, graph.Shape{2, 3, 2}, false, "uint8 [2, 3, 2]"},
	} {
		path := filepath.Join(folder, c.name)
		if c.collected {
			collector := must(CreateCollector(Pattern{Text: path}, "x", c.typ, c.shape))
			noError(t, collector.Put(pack(c.typ, twelve)))
			noError(t, collector.Commit())
		} else {
			noError(t, save(path, c.typ, c.shape, pack(c.typ, twelve)))
		}
		args, want = append(args, path), want+c.want+values
	}
	if got, err := exec.Command("python3", args...).CombinedOutput(); string(got) != want {
		t.Errorf("%v: got\n%swant\n%s", err, got, want)
	}
}
