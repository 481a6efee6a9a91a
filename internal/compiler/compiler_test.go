package compiler

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler/nvrtc"
)

// withoutNVRTC is an environment in which NVRTC is missing, whatever the machine has.
var withoutNVRTC = Env{Library: "/nowhere/libnvrtc.so"}

// withNVRTC is the test's environment with a disk cache of its own.
func withNVRTC(t testing.TB) Env {
	t.Helper()
	env := EnvFrom(os.Getenv)
	if _, err := Version(env); err != nil {
		t.Skip("needs NVRTC: set CUDA_HOME or GPLAN_NVRTC")
	}
	env.CacheHome = t.TempDir()
	return env
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// request writes a source into a new folder.
func request(t testing.TB, env Env, name, text string, kernels ...string) Request {
	t.Helper()
	dir := t.TempDir()
	kind, err := KindOf(name)
	if err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, name), text)
	return Request{Kind: kind, Path: filepath.Join(dir, name), Kernels: kernels, Env: env, Committed: filepath.Join(dir, "compiled", "p.ptx")}
}

func beside(req Request, name string) string { return filepath.Join(filepath.Dir(req.Path), name) }

func compile(t testing.TB, req Request) *Program {
	t.Helper()
	program, err := new(Compiler).Compile(req)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func kernel(t testing.TB, program *Program, name string) *Kernel {
	t.Helper()
	k, err := program.Kernel(name)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

const somePTX = `.version 8.0
.target sm_75
.address_size 64
.const .align 4 .b8 _ZN4demo4tapsE[8] = {1, 2};
.extern .shared .align 16 .b8 part[];
.visible .entry plain(.param .u64 x, .param .u64 unused, .param .s32 n, .param .b32 bits, .param .align 8 .b8 s[16]) .reqntid 32, 2
{
	.reg .b64 %rd<2>; .reg .f32 %f;
	ld.param.u64 %rd0, [x];
	ld.shared.f32 %f, [part];
	st.global.f32 [%rd0], %f;
}
.visible .entry _ZN4demo5scaleEP6float4PK6__halfPvPPfbm(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d, .param .u8 e, .param .u64 f) .maxntid 16, 4 { ret; }
.visible .entry _Z4overPf(.param .u64 a) { ret; }
.visible .entry _Z4overPd(.param .u64 a) { ret; }
.visible .entry sample(.param .u64 t) { .reg .b64 %rd; .reg .f32 %f<4>; tex.1d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%rd, {%f0}]; }
`

func TestSignaturesOfPTX(t *testing.T) {
	program := compile(t, request(t, withoutNVRTC, "k.ptx", somePTX))
	want := &Kernel{
		Entry: "plain", Name: "plain", RequiredBlock: graph.Dim3{32, 2, 1}, ExternShared: true,
		Params: []Param{
			{Kind: Pointer, Size: 8, Align: 8, Type: graph.F32},
			{Kind: Word, Size: 8, Align: 8, Type: graph.U64, AnySign: true},
			{Kind: Scalar, Size: 4, Align: 4, Type: graph.I32, AnySign: true},
			{Kind: Scalar, Size: 4, Align: 4, AnySign: true},
			{Kind: Bytes, Size: 16, Align: 8},
		},
		Accesses: []Access{{Write: true, Certain: true, Element: "f32"}},
	}
	if diff := cmp.Diff(want, kernel(t, program, "plain")); diff != "" {
		t.Error(diff)
	}

	scale := kernel(t, program, "scale")
	var types []graph.Type
	for _, param := range scale.Params {
		types = append(types, param.Type)
	}
	if want := []graph.Type{graph.F32, graph.F16, 0, 0, graph.U8, graph.U64}; !slices.Equal(types, want) || !scale.Params[4].Bool || scale.MaxThreads != 64 {
		t.Errorf("got %+v, want the types %v", scale, want)
	}

	taps, err := program.Variable("taps")
	if diff := cmp.Diff(Variable{Name: "demo::taps", Symbol: "_ZN4demo4tapsE", Size: 8, Constant: true, Initial: []byte{1, 2, 0, 0, 0, 0, 0, 0}}, taps); err != nil || diff != "" || !program.Stateful {
		t.Error(err, diff, program.Stateful)
	}
}

func TestNames(t *testing.T) {
	program := compile(t, request(t, withoutNVRTC, "k.ptx", somePTX))
	for name, entry := range map[string]string{"_Z4overPd": "_Z4overPd", "over(float *)": "_Z4overPf", "::plain": "plain"} {
		if got := kernel(t, program, name).Entry; got != entry {
			t.Errorf("%s is %s, want %s", name, got, entry)
		}
	}
	for name, parts := range map[string][]string{
		"over":   {"ambiguous", "over(float*)", "over(double*)"},
		"scal":   {`Did you mean "demo::scale"`, "plain"},
		"sample": {"sample", "textures"},
	} {
		_, err := program.Kernel(name)
		wantError(t, err, parts...)
	}
}

func TestHowAFileIsSavedIsNoChange(t *testing.T) {
	for name, text := range map[string]string{"k.ptx": somePTX, "k.cu": "#define N \\\n 3\nnamespace { __global__ void k(int *x) { *x = N; } }\n"} {
		t.Run(name, func(t *testing.T) {
			env := withoutNVRTC
			if name == "k.cu" {
				env = withNVRTC(t)
			}
			utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			clean := compile(t, request(t, env, name, text))
			for i, saved := range []string{strings.ReplaceAll(text, "\n", "\r\n"), "\ufeff" + text, utf16, "// caf\xe9\n\n/* x */  " + text} {
				program := compile(t, request(t, env, "other"+name, saved))
				if program.Code != clean.Code || i < 3 && program.Inputs[0].Digest != clean.Inputs[0].Digest {
					t.Errorf("variant %d is a change", i)
				}
			}
			if compile(t, request(t, env, name, strings.NewReplacer(" 3\n", " 6\n", "{1, 2}", "{1, 3}").Replace(text))).Code == clean.Code {
				t.Error("an edit is no change")
			}
		})
	}
}

func TestWhereTheSourceLayIsNoChange(t *testing.T) {
	placed := strings.Replace(somePTX, "\tld.param", "\t.loc 1 7 0\n\tld.param", 1) + `.file 1 "/home/a/k.py"`
	if compile(t, request(t, withoutNVRTC, "k.ptx", placed)).Code != compile(t, request(t, withoutNVRTC, "k.ptx", somePTX)).Code {
		t.Error(".loc and .file are a change")
	}
}

func TestASameSizeEditWithinAClockTickIsSeen(t *testing.T) {
	var c Compiler
	req := request(t, withoutNVRTC, "k.ptx", somePTX)
	first, _ := c.Compile(req)
	if again, _ := c.Compile(req); first == nil || again != first {
		t.Fatal("an unchanged request was built again")
	}
	if stamp := c.slot(req.canonical().key()).files.seen[0].stamp; stamp != (graph.Stamp{}) {
		t.Errorf("a file that was just written is trusted by its stamp %v", stamp)
	}
	write(t, req.Path, strings.Replace(somePTX, "{1, 2}", "{1, 3}", 1))
	if edited, err := c.Compile(req); err != nil || edited.Code == first.Code {
		t.Errorf("the edit was missed: %v", err)
	}
}

func TestErrorsInInlineCodeAreAtTheConfigsLine(t *testing.T) {
	check := func(t *testing.T, req Request) {
		req.Path, req.Inline, req.Line = "/w/main.hcl", true, 10
		_, err := new(Compiler).Compile(req)
		if list, _ := errors.AsType[Errors](err); len(list) == 0 || list[0].File != req.Path || list[0].Line != 12 {
			t.Errorf("got %v, want an error at main.hcl:12", err)
		}
	}
	check(t, Request{Kind: PTX, Text: ".version 8.0\n.target sm_75\nnonsense"})
	t.Run("CUDA", func(t *testing.T) {
		check(t, Request{Kind: CUDA, Text: "\n__global__ void k() {\nnonsense; }", Env: withNVRTC(t)})
	})
}

const wholeProgram = `#include <assert.h>
#include <cmath>
#include <cstdint>
#include <vector>
#include "lib/factor.h"
#include <absent_host_library.h>
using namespace std;
const float half_turn = M_PI, turn = 2 * half_turn;
struct Job { std::vector<int> log; float gain; Job() { log.push_back(1); } };
namespace demo {
template <typename T, int Extra> static __global__ void stretch(T *x, uint32_t n) {
  assert(n < INT_MAX);
  x[n] = std::min<T>(std::sqrt(x[n]) * factor() + Extra + turn, INFINITY);
}
}
extern "C" __global__ void report(const Job *job, int64_t n) { printf("%f %lld\n", job->gain, n); }
int main() { demo::stretch<float, 1><<<1, 4>>>(nullptr, 4); std::cout << "}"; }
`

const factorHeader = "#pragma once\n#include <string>\nstd::string hostName();\n__device__ inline int factor() { return 2; }\n"

func wholeRequest(t *testing.T, env Env) Request {
	req := request(t, env, "whole.cu", wholeProgram, "demo::stretch<float, 1>", "stretch<double,2>", "report")
	write(t, beside(req, "lib/factor.h"), factorHeader)
	return req
}

func TestAWholeProgram(t *testing.T) {
	var c Compiler
	req := wholeRequest(t, withNVRTC(t))
	req.Kernels = append(req.Kernels, "stretch<nothing, 1>", "absent<int>")
	req.Target = graph.Target{Arch: 90, Native: true}
	programs := make([]*Program, 4)
	var group sync.WaitGroup
	for i := range programs {
		group.Go(func() { programs[i], _ = c.Compile(req) })
	}
	group.Wait()
	program, err := c.Compile(req)
	if err != nil || len(slices.Compact(programs)) != 1 {
		t.Fatalf("%v; %d programs for one request", err, len(programs))
	}
	if len(program.Binary) == 0 || program.Stateful || len(program.Inputs) != 2 {
		t.Errorf("cubin of %d bytes, variables %v, inputs %v", len(program.Binary), program.Variables, program.Inputs)
	}
	if k := kernel(t, program, "stretch<double, 2>"); k.Params[0].Type != graph.F64 || k.Params[1].Type != graph.U32 || k.Opaque != "" {
		t.Errorf("got %+v", k)
	}
	if k := kernel(t, program, "report"); k.Params[0].Type != 0 || k.Params[1].Type != graph.I64 || k.Params[1].AnySign || k.Opaque != "" || !k.Prints {
		t.Errorf("got %+v", k)
	}
	for name, part := range map[string]string{"stretch<nothing, 1>": `"nothing" is undefined`, "absent<int>": "demo::stretch<...>", "stretch": "ambiguous"} {
		_, err := program.Kernel(name)
		wantError(t, err, part)
	}

	write(t, beside(req, "lib/factor.h"), strings.Replace(factorHeader, "2", "3", 1))
	if edited, err := c.Compile(req); err != nil || edited.Code == program.Code {
		t.Errorf("the header's edit was missed: %v", err)
	}
	write(t, beside(req, "lib/factor.h"), strings.Replace(factorHeader, "2", "Missing", 1))
	_, err = c.Compile(req)
	wantError(t, err, beside(req, "lib/factor.h")+":4:", "Missing", "absent_host_library.h was not found")
}

func TestAHeaderThatAppearsIsAnEdit(t *testing.T) {
	var c Compiler
	req := request(t, withNVRTC(t), "k.cu", "#include \"n.h\"\n__global__ void k(int *x) { *x = N + M; }")
	req.Options = []string{"-O3", "-I", "include", "-DM=1", "--use_fast_math", "-arch=sm_60"}
	write(t, beside(req, "include/n.h"), "#define N 1")
	first, err := c.Compile(req)
	if err != nil {
		t.Fatal(err)
	}
	write(t, beside(req, "n.h"), "#define N 2")
	if second, err := c.Compile(req); err != nil || second.Code == first.Code {
		t.Errorf("the nearer header was missed: %v", err)
	}
	req.Options = append(req.Options, "--no-such-option")
	_, err = c.Compile(req)
	wantError(t, err, "--no-such-option")
}

func TestCodeThatCannotAllCompileHere(t *testing.T) {
	env := withNVRTC(t)
	newer := request(t, env, "k.cu", "__global__ void k(unsigned *x) { *x = __reduce_add_sync(~0u, *x); }")
	if text := compile(t, newer).PTX; !strings.Contains(text, ".target sm_90") {
		t.Error("code for a newer device was not built for sm_90")
	}
	newer.Target.Arch = 75
	_, err := new(Compiler).Compile(newer)
	wantError(t, err, "__reduce_add_sync")

	compile(t, request(t, env, "k.cu", "__device__ void f(unsigned long *x) {} __global__ void k(uint64_t *x) { f(x); }"))

	partial := request(t, env, "k.cu", "#include <library.h>\n__global__ void a(LibraryType x) {}\n__global__ void b() {}", "b")
	kernel(t, compile(t, partial), "b")
	partial.Kernels = []string{"a", "b"}
	_, err = new(Compiler).Compile(partial)
	wantError(t, err, "k.cu:2:", "library.h")
}

func TestCUDAsOwnHeaders(t *testing.T) {
	env := withNVRTC(t)
	if install, _ := nvrtc.Find(env); len(install.Includes) == 0 {
		t.Skip("needs the CUDA headers")
	}
	req := request(t, env, "k.cu", `#include <cuda_bf16.h>
		#include <cuda_fp16.h>
		#include <cooperative_groups.h>
		#include "helpers.h"
		namespace cg = cooperative_groups;
		extern "C" __global__ void k(const half2 *x, __nv_bfloat16 *y, half s) {
			y[0] = __float2bfloat16(__low2float(x[0]) * float(s) * std::numeric_limits<float>::epsilon());
			cg::this_grid().sync();
		}`)
	write(t, beside(req, "helpers.h"), "// cooperative groups has a header of this name too")
	program := compile(t, req)
	k := kernel(t, program, "k")
	if k.Params[0].Type != graph.F16 || k.Params[1].Type != graph.BF16 || k.Params[2].Type != graph.F16 || k.Opaque != "" || len(k.Accesses) != 2 || program.Stateful {
		t.Errorf("got %+v with variables %v", k, program.Variables)
	}
}

func TestLineInfoNamesTheUsersFile(t *testing.T) {
	req := request(t, withNVRTC(t), "k.cu", "int main() {}\n__global__ void k(int **x) {\n**x = 1; }")
	req.LineInfo = true
	if reason := kernel(t, compile(t, req), "k").Opaque; !strings.Contains(reason, " k.cu:3 ") {
		t.Errorf("got %q", reason)
	}
}

func TestCommittedPTX(t *testing.T) {
	req := wholeRequest(t, withNVRTC(t))
	if err := CheckCommitted(req); !errors.Is(err, ErrStale) {
		t.Errorf("before it is written: %v", err)
	}
	for _, want := range []bool{true, false} {
		if changed, err := WriteCommitted(req); err != nil || changed != want {
			t.Fatalf("changed is %v, want %v; %v", changed, want, err)
		}
	}
	committed, _ := os.ReadFile(req.Committed)
	if text := string(committed); !strings.Contains(text, ".version 8.7\n.target sm_75") || strings.Contains(text, filepath.Dir(req.Path)) {
		t.Errorf("it is not portable:\n%s", text)
	}

	// Another checkout, with other line ends and no NVRTC.
	clone := func() Request {
		other := wholeRequest(t, withoutNVRTC)
		other.Target = graph.Target{Arch: 90, Native: true}
		write(t, other.Path, strings.ReplaceAll(wholeProgram+"// a comment\n", "\n", "\r\n"))
		write(t, other.Committed, strings.ReplaceAll(string(committed), "\n", "\r\n"))
		return other
	}
	program := compile(t, clone())
	if kernel(t, program, "stretch<double,2>").Params[0].Type != graph.F64 || kernel(t, program, "report").Params[1].Type != graph.I64 || len(program.Inputs) != 2 {
		t.Error("the committed PTX lost signatures or inputs")
	}
	for name, edit := range map[string]func(*Request){
		"source": func(r *Request) { write(t, r.Path, strings.Replace(wholeProgram, "+ Extra", "- Extra", 1)) },
		"header": func(r *Request) { write(t, beside(*r, "lib/factor.h"), strings.Replace(factorHeader, "2", "3", 1)) },
		"define": func(r *Request) { r.Defines = []string{"NDEBUG"} },
		"option": func(r *Request) { r.Options = []string{"--fmad=false"} },
		"name":   func(r *Request) { r.Kernels = append(r.Kernels, "stretch<float, 7>") },
		"ptx":    func(r *Request) { write(t, r.Committed, strings.Replace(string(committed), "sqrt", "rsqrt", 1)) },
	} {
		other := clone()
		edit(&other)
		if err := CheckCommitted(other); !errors.Is(err, ErrStale) {
			t.Errorf("after editing the %s: %v", name, err)
		}
		_, err := new(Compiler).Compile(other)
		wantError(t, err, "compiled/p.ptx is stale", "pip install")
	}
}

func TestMissingNVRTC(t *testing.T) {
	notALibrary := filepath.Join(t.TempDir(), "libnvrtc.so")
	write(t, notALibrary, "text")
	for _, env := range []Env{withoutNVRTC, {Library: notALibrary}} {
		_, err := new(Compiler).Compile(request(t, env, "k.cu", "__global__ void k() {}"))
		wantError(t, err, env.Library, "pip install", "conda", "GPLAN_NVRTC")
	}
}

func TestTheDiskCacheSparesLoadingNVRTC(t *testing.T) {
	// This library cannot be loaded, so only the cache can answer.
	env := Env{Library: filepath.Join(t.TempDir(), "libnvrtc.so"), CacheHome: t.TempDir()}
	write(t, env.Library, "version 1")
	req := request(t, env, "k.cu", "__global__ void k() {}")
	j, err := prepare(req, "__global__ void k() {} // the same code", new(fileSet))
	if err != nil {
		t.Fatal(err)
	}
	install, _ := nvrtc.Find(env)
	_, key := j.call(install)
	cache := diskCacheFor(env)
	cache.put(key, object{PTX: somePTX})
	kernel(t, compile(t, req), "plain")

	entry, _ := os.ReadFile(cache.path(key))
	for name, edit := range map[string]func(*Request){
		"target":   func(r *Request) { r.Target.Arch = 90 },
		"option":   func(r *Request) { r.Options = []string{"-G"} },
		"define":   func(r *Request) { r.Defines = []string{"A"} },
		"entry":    func(*Request) { write(t, cache.path(key), strings.Replace(string(entry), "plain", "plane", 1)) },
		"compiler": func(r *Request) { r.Env.Library += ".13"; write(t, r.Env.Library, "version 2") },
	} {
		other := req
		write(t, cache.path(key), string(entry))
		edit(&other)
		if _, err := new(Compiler).Compile(other); !errors.Is(err, nvrtc.ErrMissing) {
			t.Errorf("with another %s: %v", name, err)
		}
	}
}

func TestTheDiskCacheIsBoundedAndOptional(t *testing.T) {
	cache := diskCache{t.TempDir(), 1000 * cacheShards}
	for i := range byte(10) {
		cache.put(graph.Digest{1: i}, object{PTX: strings.Repeat("x", 300)})
	}
	if entries, _ := os.ReadDir(filepath.Dir(cache.path(graph.Digest{}))); len(entries) != 2 {
		t.Errorf("%d entries of over 333 bytes in a shard of 1,000", len(entries))
	}
	env := withNVRTC(t)
	env.CacheHome = filepath.Join(env.CacheHome, "a file")
	write(t, env.CacheHome, "")
	compile(t, request(t, env, "k.cu", "__global__ void k() {}"))
}

func TestMachineCode(t *testing.T) {
	_, err := new(Compiler).Compile(request(t, withoutNVRTC, "k.cubin", "text"))
	wantError(t, err, "neither a cubin nor a fatbin")

	req := request(t, withNVRTC(t), "k.cu", "__constant__ float taps[3]; __global__ void k(float *x, short n) { *x = taps[n]; }")
	req.Target = graph.Target{Arch: 90, Native: true}
	cubin := string(compile(t, req).Binary)
	program := compile(t, request(t, withoutNVRTC, "k.cubin", cubin))
	want := &Kernel{Entry: "_Z1kPfs", Name: "k", Unchecked: true, Params: []Param{{Kind: Bytes, Size: 8}, {Kind: Bytes, Size: 2}}}
	if diff := cmp.Diff(want, kernel(t, program, "k")); diff != "" {
		t.Error(diff)
	}
	if taps, err := program.Variable("taps"); err != nil || taps.Size != 12 || !taps.FromCode {
		t.Errorf("got %+v, %v", taps, err)
	}
	for size := 0; size < len(cubin); size += 61 {
		if _, err := inspectBinary([]byte(cubin[:size])); err == nil {
			t.Fatalf("a cubin cut to %d bytes was taken", size)
		}
	}
	for i := range len(cubin) { // damage must not panic
		damaged := []byte(cubin)
		damaged[i] ^= 0xff
		if program, err := inspectBinary(damaged); err == nil {
			_, _ = program.Kernel("k")
		}
	}
}

func TestFatbins(t *testing.T) {
	fatbin := func(flags uint64) Request {
		member := make([]byte, 64)
		le.PutUint32(member[4:], uint32(len(member)))
		le.PutUint64(member[8:], uint64(len(somePTX)))
		le.PutUint64(member[40:], flags)
		header := le.AppendUint64([]byte(fatbinMagic+"\x01\x00\x10\x00"), uint64(len(member)+len(somePTX)))
		return request(t, withoutNVRTC, "k.fatbin", string(header)+string(member)+somePTX)
	}
	if k := kernel(t, compile(t, fatbin(0)), "over(float*)"); k.Params[0].Type != graph.F32 || !k.Accesses[0].Write {
		t.Errorf("with its PTX in reach, got %+v", k)
	}
	if k := kernel(t, compile(t, fatbin(0x8000)), "any"); !k.Unchecked || k.Entry != "any" {
		t.Errorf("compressed, got %+v", k)
	}
}

// BenchmarkEdit compares a source edit with what NVRTC alone takes for the same kernel.
func BenchmarkEdit(b *testing.B) {
	const saxpy = "__global__ void saxpy(float a, float *x, float *y) { y[threadIdx.x] += a * x[threadIdx.x]; }\n"
	env := withNVRTC(b)
	env.CacheHome, env.Home = "", ""
	req := request(b, env, "k.cu", "#include <stdio.h>\n"+saxpy+"int main() { saxpy<<<1, 1>>>(0, 0, 0); }")
	b.Run("gplan", func(b *testing.B) {
		for b.Loop() {
			kernel(b, compile(b, req), "saxpy")
		}
	})
	b.Run("nvrtc", func(b *testing.B) {
		install, _ := nvrtc.Find(env)
		lib, _ := install.Load()
		for b.Loop() {
			if _, err := lib.Compile(nvrtc.Job{Source: nvrtc.File{Name: "k.cu", Text: saxpy}}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("unchanged", func(b *testing.B) {
		var c Compiler
		_, _ = c.Compile(req)
		for b.Loop() {
			if _, err := c.Compile(req); err != nil {
				b.Fatal(err)
			}
		}
	})
}
