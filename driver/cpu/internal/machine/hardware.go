package machine

import (
	"math"
	"unsafe"
)

// hardwareRows is the fast path for plain arithmetic on floats and doubles, or nil.
// It leaves to exact the rare results that the processor would give differently.
func hardwareRows(name string, m floatMath, exact laneFunc) rowFunc {
	isSingle, isDouble := m == floatMath{format: single}, m == floatMath{format: double}
	switch {
	case isSingle && name == "fma":
		return func(d, a, b, c *row, n int) {
			for i := fusedSingles(d, a, b, c, 0, n); i < n; i = fusedSingles(d, a, b, c, i+1, n) {
				d[i] = exact(a[i], b[i], c[i])
			}
		}
	case isDouble && name == "fma":
		return func(d, a, b, c *row, n int) {
			for i := range d[:n] {
				if x := math.FMA(as[float64](&a[i]), as[float64](&b[i]), as[float64](&c[i])); x == x {
					d[i] = math.Float64bits(x)
				} else {
					d[i] = exact(a[i], b[i], c[i])
				}
			}
		}
	case isSingle:
		return plainRows[float32](name, exact)
	case isDouble:
		return plainRows[float64](name, exact)
	}
	return nil
}

func as[T float32 | float64](x *uint64) T { return *(*T)(unsafe.Pointer(x)) }

// fusedSingles computes lanes from one up to n in float64, and returns the first
// where a second rounding could be wrong: at a midpoint, a subnormal, or a NaN.
func fusedSingles(d, a, b, c *row, from, n int) int {
	const smallestNormal = (1023 - 126) << 53 // of a float, as a double without its sign
	_, _, _, _ = d[0], a[0], b[0], c[0]
	for i, end := uint(from), min(uint(n), warpSize); i < end; i++ {
		x := float64(as[float32](&a[i]))*float64(as[float32](&b[i])) + float64(as[float32](&c[i]))
		whole := math.Float64bits(x)
		if uint32(whole)<<3 == 1<<31 || whole<<1-1 < smallestNormal-1 || x != x {
			return int(i)
		}
		d[i] = fromSingle(float32(x))
	}
	return n
}

// plainRows relies on IEEE arithmetic, which differs from a GPU's only in its NaNs.
func plainRows[T float32 | float64](name string, exact laneFunc) rowFunc {
	if name != "add" && name != "sub" && name != "mul" && name != "div" {
		return nil
	}
	operation := name[0]
	return func(d, a, b, _ *row, n int) {
		for i := plain[T](operation, d, a, b, 0, n); i < n; i = plain[T](operation, d, a, b, i+1, n) {
			d[i] = exact(a[i], b[i], 0)
		}
	}
}

// plain computes lanes from one up to n, and returns the first that is a NaN.
func plain[T float32 | float64](operation byte, d, a, b *row, from, n int) int {
	_, _, _ = d[0], a[0], b[0]
	for i, end := uint(from), min(uint(n), warpSize); i < end; i++ {
		x, y := as[T](&a[i]), as[T](&b[i])
		switch {
		case operation == 'a':
			x += y
		case operation == 'm':
			x *= y
		case operation == 's':
			x -= y
		default:
			x /= y
		}
		if x != x {
			return int(i)
		}
		if unsafe.Sizeof(x) == 4 {
			d[i] = fromSingle(float32(x))
		} else {
			d[i] = math.Float64bits(float64(x))
		}
	}
	return n
}
