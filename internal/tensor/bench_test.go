package tensor

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

var benchShape = graph.Shape{4096, 4096}

func benchFile(b *testing.B, t graph.Type) string {
	return put(b, "x.npy", append(npyHeader(t, benchShape, 0), make([]byte, benchShape.Length()*t.Size())...))
}

func benchReads(b *testing.B, r io.ReaderAt) {
	size, staging := 4*benchShape.Length(), make([]byte, 8<<20)
	b.SetBytes(size)
	for b.Loop() {
		for offset := int64(0); offset < size; offset += int64(len(staging)) {
			noError(b, readFull(r, staging, offset))
		}
	}
}

// BenchmarkRead fills an f32 buffer from one goroutine. Its peer is a bare pread.
func BenchmarkRead(b *testing.B) {
	b.Run("pread", func(b *testing.B) { benchReads(b, must(os.Open(benchFile(b, graph.F32)))) })
	for _, c := range []struct {
		name      string
		stored    graph.Type
		transpose bool
	}{{"f32", graph.F32, false}, {"transposed", graph.F32, true}, {"f64", graph.F64, false}, {"f16", graph.F16, false}} {
		b.Run(c.name, func(b *testing.B) {
			request := Tensor{File: graph.File{Path: benchFile(b, c.stored), Transpose: c.transpose}, Type: graph.F32}
			benchReads(b, must(open(must(Describe(request, Tensor{})))))
		})
	}
	for name, normal := range map[string]bool{"uniform": false, "normal": true} {
		b.Run(name, func(b *testing.B) {
			benchReads(b, must(Open(graph.Contents{Random: &graph.Random{Normal: normal, B: 1}}, graph.F32, benchShape)))
		})
	}
}

func BenchmarkDescribe(b *testing.B) {
	for name, path := range map[string]string{
		"npy":  benchFile(b, graph.F32),
		"text": put(b, "x.csv", bytes.Repeat([]byte("1.2345678,-23.456789,3456.7891\n"), 1<<18)),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(must(os.Stat(path)).Size())
			for b.Loop() {
				must(Describe(at(path), Tensor{}))
			}
		})
	}
}
