package compiler

import (
	"strings"
	"testing"
)

// Each source compiles with nvcc. Where a wrong reading would compile too, it asserts the right one.
var asNvccReads = map[string]string{
	"the platform's macros": `
		#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || __BYTE_ORDER == __BIG_ENDIAN || __SIZEOF_POINTER__ != 8
		#error the wrong byte order or word
		#elif !defined(__x86_64__) || !defined(__NVCC__) || __GNUC__ < 5
		#error the wrong compiler
		#endif
		__global__ void k(int *x) { *x = __builtin_clz(*x) + __builtin_popcountll(*x); }`,
	"a header that may be there": `
		#if __has_include("factor.h") && !__has_include(<absent/config.h>)
		#include "factor.h"
		#endif
		__global__ void k(int *x) { *x = factor(); }`,
	"names taken from std": `
		using std::uint32_t; using std::size_t; using int16_t = std::int16_t;
		namespace own { typedef std::uint8_t uint8_t; }
		__global__ void k(uint32_t *x, int16_t a, own::uint8_t b, size_t i) { x[i] = std::max({1, a + b, 3}); }`,
	"integers in mathematics": `
		struct Vec { float x; };
		__device__ Vec sqrt(Vec v) { return {sqrt(v.x)}; }
		__global__ void k(float *x, int n) {
			static_assert(sizeof(fmax(*x, 0)) == 8 && sizeof(sqrt(n)) == 8 && sizeof(pow(*x, *x)) == 4 && sizeof(sqrt(*x)) == 4);
			*x = sqrt(Vec{*x}).x + std::log2(n) + pow(2, n) + pow(*x, 0.5) + fma(*x, 2, 1.0) + ldexp(1, n) + isnan(n);
		}`,
	"a specialization with no execution space": `
		template <class T> __device__ int f(T) { static_assert(sizeof(T) == 0); return 0; }
		template <> int f<float>(float) { return 1; }
		template <class T> __device__ int g(T *) { return 0; }
		template <class T> int g(T, T) { return host(); }
		template <> int g<int>(int, int) { return host(); }
		__global__ void k(float *x) { *x = f(*x) + g(x); }`,
	"a loop over a range": `
		struct Row { float *p; };
		__device__ float *begin(Row r) { return r.p; }
		__device__ float *end(Row r) { return r.p + 2; }
		__global__ void k(Row r) { for (float &x : r) x = 0; }`,
	"members for the host": `
		struct Shape {
			using Clock = std::chrono::steady_clock;
			typedef std::function<void()> Callback;
			inline static const std::string name = "shape";
			__device__ virtual float area() const = 0;
			virtual void print(std::ostream &to) const = 0;
			virtual int save() const;
		};
		struct Dot : Shape {
			__device__ float area() const override { return 0; }
			void print(std::ostream &to) const override { to << name; }
		};
		__global__ void k(Dot *at) { new (at) Dot; }`,
}

func TestSourcesMeanWhatTheyDoToNvcc(t *testing.T) {
	env := withNVRTC(t)
	for name, source := range asNvccReads {
		t.Run(name, func(t *testing.T) {
			req := request(t, env, "k.cu", source)
			write(t, beside(req, "factor.h"), factorHeader)
			program := compile(t, req)
			if kernel(t, program, "k"); strings.Contains(program.PTX, ".extern .func") {
				t.Errorf("a function is left undefined in\n%s", program.PTX)
			}
		})
	}
}

func TestNDEBUGInTheSourceTurnsAssertOff(t *testing.T) {
	const source = "#include <cassert>\n__global__ void k(int n) { assert(n > 0); }"
	for before, want := range map[string]bool{"": true, "#define NDEBUG\n": false} {
		if got := strings.Contains(compile(t, request(t, withNVRTC(t), "k.cu", before+source)).PTX, "__assertfail"); got != want {
			t.Errorf("after %q, the assertion is there: %v", before, got)
		}
	}
}
