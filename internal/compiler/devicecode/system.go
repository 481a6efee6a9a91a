package devicecode

import (
	_ "embed"
	"path"
	"slices"
	"strings"
	"sync"
)

// isSystemHeader reports whether a header is the host's, or the CUDA runtime's.
// What device code needs of these is built into NVRTC, or is in the prelude.
func isSystemHeader(name string) bool {
	return path.Ext(name) == "" || strings.HasPrefix(name, "sys/") || strings.HasPrefix(name, "bits/") || slices.Contains(strings.Fields(`
		assert.h complex.h ctype.h dirent.h dlfcn.h endian.h errno.h fcntl.h fenv.h float.h getopt.h glob.h inttypes.h iso646.h limits.h locale.h malloc.h math.h memory.h omp.h pthread.h
		signal.h stdalign.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h strings.h time.h unistd.h windows.h
		builtin_types.h cuda.h cuda_device_runtime_api.h cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h device_atomic_functions.h
		device_functions.h device_launch_parameters.h device_types.h driver_types.h math_functions.h vector_functions.h vector_types.h cub/cub.cuh thrust/complex.h`), name)
}

// libraryInclude is an #include of one of CUDA's device headers. Some take
// seconds to compile, so it stays only if device code reaches a name that starts with prefix.
type libraryInclude struct {
	file         *file
	at           int32
	name, prefix string
}

func (l libraryInclude) neededBy(reached map[string]bool) bool {
	if l.prefix != "curand" {
		return l.prefix == "" || reached[l.prefix]
	}
	for name := range reached {
		if strings.HasPrefix(name, l.prefix) {
			return true
		}
	}
	return false
}

func libraryHeader(name string) (prefix string, ok bool) {
	for _, library := range [...][2]string{
		{"cuda_fp16.h", ""}, {"cuda_bf16.h", ""}, {"cuda_fp8.h", ""}, {"cuda_fp6.h", ""}, {"cuda_fp4.h", ""}, {"cuComplex.h", ""}, {"math_constants.h", ""},
		{"cuda_pipeline.h", ""}, {"cuda_pipeline_primitives.h", ""}, {"cuda_awbarrier.h", ""}, {"cuda_awbarrier_primitives.h", ""}, {"nv/target", ""},
		{"cooperative_groups", "cooperative_groups"}, {"mma.h", "nvcuda"}, {"nvfunctional", "nvstd"}, {"curand_kernel.h", "curand"},
		{"cub/block/", "cub"}, {"cub/warp/", "cub"}, {"cub/thread/", "cub"},
		{"thrust/pair.h", "thrust"}, {"thrust/tuple.h", "thrust"},
	} {
		if strings.HasPrefix(name, library[0]) {
			return library[1], true
		}
	}
	return "cuda", strings.HasPrefix(name, "cuda/") && path.Ext(name) == ""
}

func isSystemMacro(name string) bool {
	switch name {
	case "__CUDACC__", "__CUDACC_RTC__", "__cplusplus", "assert", "__forceinline__", "__noinline__", "__align__", "__launch_bounds__":
		return true
	}
	return isExecutionSpace(name) || standsIn(macroSection, name) || standsIn(renamedSection, name)
}

// mayBeSystemMacro reports whether NVRTC or a CUDA header may define a name.
func mayBeSystemMacro(name string) bool {
	startsWith := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	return startsWith("_", "CUDA_", "CUDART", "CU_", "CUB_", "CCCL_", "THRUST_", "NV_", "cuda") &&
		!startsWith("_WIN", "_MSC_", "_OPENMP", "__APPLE__", "__HIP", "__MINGW", "__CYGWIN", "__INTELLISENSE__", "__OPENCL")
}

const (
	preludeName = "gplan_prelude.h"
	// The sections of prelude.txt that are not named for a namespace.
	renamedSection, macroSection                 = "renamed", "macros"
	globalSection, overloadSection, guessSection = "global", "overloads", "guesses"
)

//go:embed prelude.txt
var preludeText string

// snippet stands in for one name of a system header.
type snippet struct{ section, name, code string }

var snippets = sync.OnceValues(func() (list []snippet, byKey map[[2]string]string) {
	byKey = map[[2]string]string{}
	var section string
	for line := range strings.Lines(preludeText) {
		line = strings.TrimSpace(line)
		if names, code, ok := strings.Cut(line, " => "); ok && !strings.HasPrefix(line, "//") {
			for name := range strings.FieldsSeq(names) {
				s := snippet{section, name, strings.NewReplacer("$", name, `\n`, "\n").Replace(code)}
				list, byKey[[2]string{section, name}] = append(list, s), s.code
			}
		} else if strings.HasPrefix(line, "[") {
			section = strings.Trim(line, "[]")
		}
	}
	return list, byKey
})

func standsIn(section, name string) bool {
	_, byKey := snippets()
	return byKey[[2]string{section, name}] != ""
}

// standardType resolves a name such as uint32_t, and leaves any other as it is.
func standardType(name string) string {
	_, byKey := snippets()
	if code, ok := strings.CutPrefix(byKey[[2]string{globalSection, name}], "typedef "); ok {
		return strings.TrimSuffix(code, " "+name+";")
	}
	return name
}

// borrows reports whether a declaration only repeats the system's name, as "using std::uint32_t" does.
func (s *selection) borrows(d *declaration, name string) bool {
	for i := d.start; i < d.end && d.has("using", "typedef"); i++ {
		if s.text(i) == "::" && s.text(i+1) == name && (s.text(i-1) == "std" || s.text(i-1) == "using" || s.text(i-1) == "=") {
			return true
		}
	}
	return false
}

// prelude declares just those names of the system's headers that the code uses,
// so it costs next to nothing to compile and clashes with none of the user's own.
func prelude(s *selection, mentioned map[string]bool, headersMissing bool) string {
	list, _ := snippets()
	var chosen []string
	needed := map[string]bool{} // by later snippets
	for _, sn := range slices.Backward(list) {
		use := s.reached[sn.name] || needed[sn.name]
		own := slices.ContainsFunc(s.byName[sn.name], func(d *declaration) bool { return !s.borrows(d, sn.name) })
		switch sn.section {
		case renamedSection:
			use = mentioned[sn.name]
		case overloadSection:
		case macroSection:
			use = (use || mentioned[sn.name]) && !own
		case globalSection:
			use = use && !own
		case guessSection:
			use = use && !own && headersMissing
		default:
			use = use && s.reached[sn.section]
		}
		if use && !slices.Contains(chosen, sn.code) {
			chosen = append(chosen, sn.code)
			for _, t := range tokensOf(sn.code) {
				needed[t.text] = true
			}
		}
	}
	slices.Reverse(chosen)
	return strings.Join(chosen, "\n") + "\n"
}
