package machine

import (
	"math"
	"math/big"
)

// floatMath is arithmetic in a format, under an instruction's modifiers.
//
// An operation is done in float64, to nearest, and also finds the sign of its
// error. That is enough to round correctly to any format in any mode.
type floatMath struct {
	format
	mode                      rounding
	ftz, sat, relu, satFinite bool
}

func (m floatMath) flush(x uint64) uint64 {
	if m.ftz && m.isSubnormal(x) {
		return x & m.sign()
	}
	return x
}

func (m floatMath) in(x uint64) float64 { return m.value(m.flush(x)) }

// out rounds a result. The exact one is above x if excess is positive, and below it if negative.
func (m floatMath) out(x, excess float64) uint64 {
	if x != x {
		return m.nan() * bit(!m.sat)
	}
	if excess > 0 || excess < 0 {
		var move bool
		if m.format == double {
			move = m.mode == upward && excess > 0 || m.mode == downward && excess < 0 || m.mode == towardZero && x != 0 && x < 0 != (excess < 0)
		} else {
			move = math.Float64bits(x)&1 == 0 // rounding to odd first makes a second rounding harmless
		}
		if move {
			x = math.Nextafter(x, math.Copysign(math.Inf(1), excess))
		}
	}
	switch {
	case (m.sat || m.relu) && x <= 0:
		x = 0
	case m.sat && x > 1:
		x = 1
	}
	result := m.round(x, m.mode)
	if m.satFinite && result&^m.sign() == m.infinity() {
		result--
	}
	// What is flushed is what would be subnormal if it were rounded with all its digits.
	if smallest := uint64(1) << m.fraction; m.ftz && result&^m.sign() == smallest && m.round(2*x, m.mode)&^m.sign() < 2*smallest {
		result--
	}
	return m.flush(result)
}

// propagate gives a double's NaN result the payload of the first operand that is a NaN. Narrower formats have only one.
func (m floatMath) propagate(a, b, c uint64) uint64 {
	for _, x := range [...]uint64{a, b, c} {
		if m.format == double && m.isNaN(x) {
			return x | m.quietBit()
		}
	}
	return m.out(math.NaN(), 0)
}

// exactSign is the sign of a*b + c - d, for finite doubles.
func exactSign(a, b, c, d float64) float64 {
	const allDigits = 4400
	x := new(big.Float).SetPrec(allDigits).Mul(big.NewFloat(a), big.NewFloat(b))
	return float64(x.Add(x, big.NewFloat(c)).Cmp(big.NewFloat(d)))
}

// fused is a*b + c. It returns false if that is a NaN.
func (m floatMath) fused(a, b, c float64) (uint64, bool) {
	var sum, excess float64
	if m.format == double {
		sum = math.FMA(a, b, c)
	} else {
		product := float64(a * b) // exact, as the operands are narrow
		sum = product + c
		part := sum - product
		excess = (product - (sum - part)) + (c - part)
	}
	switch {
	case sum != sum:
		return 0, false
	case m.format != double || m.mode == nearestEven || !isFinite(a) || !isFinite(b) || !isFinite(c):
	case !isFinite(sum):
		excess = -sum
	default:
		excess = exactSign(a, b, c, sum)
	}
	if sum == 0 && excess == 0 && m.mode == downward {
		sum = -math.FMA(-a, b, -c) // terms that cancel give -0
	}
	return m.out(sum, excess), true
}

func (m floatMath) fma(a, b, c uint64) uint64 {
	if result, ok := m.fused(m.in(a), m.in(b), m.in(c)); ok {
		return result
	}
	return m.propagate(b, c, a)
}

func (m floatMath) add(a, b, _ uint64) uint64 {
	if result, ok := m.fused(m.in(a), 1, m.in(b)); ok {
		return result
	}
	return m.propagate(b, a, 0)
}

func (m floatMath) sub(a, b, _ uint64) uint64 {
	if result, ok := m.fused(m.in(b), -1, m.in(a)); ok {
		return result
	}
	return m.propagate(b, a, 0)
}

func (m floatMath) mul(a, b, _ uint64) uint64 {
	x, y := m.in(a), m.in(b)
	if result, ok := m.fused(x, y, math.Copysign(0, x*y)); ok {
		return result
	}
	return m.propagate(b, a, 0)
}

// remainder has the sign of a - q*b, where q is near a/b.
func (m floatMath) remainder(a, q, b float64) float64 {
	switch {
	case m.mode == nearestEven || !isFinite(a) || !isFinite(b) || b == 0:
		return 0 // a double has enough digits for a narrow quotient or root to round to nearest twice
	case !isFinite(q):
		return -q * b
	case m.format == double:
		return exactSign(-q, b, a, 0)
	}
	return math.FMA(-q, b, a)
}

func (m floatMath) div(a, b, _ uint64) uint64 {
	x, y := m.in(a), m.in(b)
	q := x / y
	if q != q {
		return m.propagate(a, b, 0)
	}
	return m.out(q, m.remainder(x, q, y)*math.Copysign(1, y))
}

func (m floatMath) sqrt(a, _, _ uint64) uint64 {
	x := m.in(a)
	root := math.Sqrt(x)
	if root != root {
		return m.propagate(a, 0, 0)
	}
	return m.out(root, m.remainder(x, root, root))
}

// extreme is min or max. Unless keepNaN, it prefers a number to a NaN.
func (m floatMath) extreme(greatest, keepNaN bool) laneFunc {
	return func(a, b, _ uint64) uint64 {
		x, y := m.in(a), m.in(b)
		switch {
		case x != x && y != y, keepNaN && (x != x || y != y):
			return m.propagate(b, a, 0)
		case x != x:
			return m.flush(b)
		case y != y, x == y && math.Signbit(x) != greatest, x != y && x > y == greatest:
			return m.flush(a)
		}
		return m.flush(b)
	}
}
