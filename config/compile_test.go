package config

import (
	"os"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/internal/compiler"
)

func cudaWorkspace(t *testing.T) workspace {
	if _, err := compiler.Version(compiler.EnvFrom(os.Getenv)); err != nil {
		t.Skip("this needs NVRTC: ", err)
	}
	w := newWorkspace(t)
	w.write("factor.h", "#define FACTOR 2\n")
	w.write("scale.cu", "#include \"factor.h\"\ntemplate <typename T> __global__ void scale(T *x, unsigned n) { x[n] *= FACTOR + EXTRA; }\n")
	return w
}

func scaling(args string) string {
	return block(`program "c"`, `source = "scale.cu"`, "defines = { EXTRA = 1 }") + strings.Replace(launch("k", "scale<float>", args), "program.p", "program.c", 1)
}

func TestCUDAIsCheckedAgainstItsSourceTypes(t *testing.T) {
	w := cudaWorkspace(t)
	same(t, firstKernel(w.load(scaling(`cast(buffer.flag, "f32"), 0`))).Function, "scale<float>")
	w.refuses(scaling("buffer.flag, 0"), 10, `cast(buffer.flag, "f32")`)
	w.refuses(scaling("buffer.x, -1"), 10, "out of range")
	w.refuses(block(`program "c"`, "cuda = <<E", "__global__ void k() {", "  missing();", "}", "E"), 4, "missing")
}

func TestCompileWritesAndChecksPTX(t *testing.T) {
	w := cudaWorkspace(t)
	w.write("main.hcl", scaling("buffer.x, 0"))
	name := []string{"compiled/main.c.ptx"}
	compile := func(check bool, want []string, fails bool) {
		t.Helper()
		files, ds := Compile(w.dir, Options{}, check)
		same(t, []any{files, ds.HasErrors()}, []any{want, fails})
	}
	compile(true, name, true)
	compile(false, name, false)
	compile(false, nil, false)
	compile(true, nil, false)
	w.write("factor.h", "#define FACTOR 3\n")
	compile(true, name, true)
}
