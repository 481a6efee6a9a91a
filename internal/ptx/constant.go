package ptx

import (
	"math"
	"strconv"
	"strings"
)

// count reads a plain number that is not negative.
func (p *parser) count() int64 {
	if p.token.kind == numberToken {
		if c, ok := number(p.token.text); ok && c.Kind == IntegerOperand && c.Value >= 0 {
			p.next()
			return c.Value
		}
	}
	p.unexpected("a whole number")
	return 0
}

func number(text string) (Operand, bool) {
	prefix := strings.ToLower(text[:min(2, len(text))])
	switch {
	case prefix == "0f":
		bits, err := strconv.ParseUint(text[2:], 16, 32)
		return Operand{Kind: Float32Operand, Value: int64(bits)}, err == nil
	case prefix == "0d":
		bits, err := strconv.ParseUint(text[2:], 16, 64)
		return Operand{Kind: Float64Operand, Value: int64(bits)}, err == nil
	case prefix != "0x" && strings.ContainsAny(text, ".eE"):
		value, err := strconv.ParseFloat(text, 64)
		return Operand{Kind: Float64Operand, Value: int64(math.Float64bits(value))}, err == nil
	}
	value, err := strconv.ParseUint(strings.TrimSuffix(text, "U"), 0, 64)
	return Operand{Kind: IntegerOperand, Value: int64(value)}, err == nil
}

// offset reads the +4, +-4 or -4 that may follow a name.
func (p *parser) offset() int64 {
	if p.is("+") || p.is("-") {
		return p.integer()
	}
	return 0
}

func (p *parser) integer() int64 {
	line, c := p.token.line, p.constant()
	if c.Kind != IntegerOperand {
		fail(line, "expected a whole number")
	}
	return c.Value
}

// constant reads a constant expression, such as inline assembly may hold.
func (p *parser) constant() Operand { return p.binary(p.unary(), 1) }

func precedence(operator string) int {
	switch operator {
	case "|":
		return 1
	case "^":
		return 2
	case "&":
		return 3
	case "<<", ">>":
		return 4
	case "+", "-":
		return 5
	case "*", "/", "%":
		return 6
	}
	return 0
}

func (p *parser) binary(left Operand, lowest int) Operand {
	for precedence(p.token.text) >= lowest {
		operator := p.next()
		right := p.binary(p.unary(), precedence(operator.text)+1)
		if left.Kind != IntegerOperand || right.Kind != IntegerOperand {
			fail(operator.line, "%s needs whole numbers", operator)
		}
		if right.Value == 0 && (operator.text == "/" || operator.text == "%") {
			fail(operator.line, "division by zero")
		}
		switch operator.text {
		case "|":
			left.Value |= right.Value
		case "^":
			left.Value ^= right.Value
		case "&":
			left.Value &= right.Value
		case "<<":
			left.Value <<= uint64(right.Value)
		case ">>":
			left.Value >>= uint64(right.Value)
		case "+":
			left.Value += right.Value
		case "-":
			left.Value -= right.Value
		case "*":
			left.Value *= right.Value
		case "/":
			left.Value /= right.Value
		case "%":
			left.Value %= right.Value
		}
	}
	return left
}

func (p *parser) unary() Operand {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("WARP_SZ"):
		return Operand{Kind: IntegerOperand, Value: 32}
	case p.accept("("):
		c := p.constant()
		p.expect(")")
		return c
	case p.is("+") || p.is("-") || p.is("~") || p.is("!"):
		operator := p.next().text
		return applyUnary(operator, p.unary())
	case p.token.kind == numberToken:
		if c, ok := number(p.token.text); ok {
			p.next()
			return c
		}
	}
	p.unexpected("a number")
	return Operand{}
}

func applyUnary(operator string, c Operand) Operand {
	switch {
	case operator == "+":
	case c.Kind == Float32Operand:
		c.Value ^= 1 << 31
	case c.Kind == Float64Operand:
		c.Value ^= math.MinInt64
	case operator == "-":
		c.Value = -c.Value
	case operator == "~":
		c.Value = ^c.Value
	case c.Value == 0:
		c.Value = 1
	default:
		c.Value = 0
	}
	return c
}
