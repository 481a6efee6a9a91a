package ptx

import "strings"

func (p *parser) operand() Operand {
	o := p.single()
	if p.accept("|") {
		return Operand{Kind: PairOperand, Items: []Operand{o, p.single()}}
	}
	return o
}

func (p *parser) single() Operand {
	switch {
	case p.accept("{"):
		return Operand{Kind: VectorOperand, Items: p.items("}")}
	case p.accept("["):
		return p.address()
	case p.accept("_"):
		return Operand{Kind: SinkOperand}
	case p.is("!") || p.is("-"):
		operator := p.next()
		if !p.atName() {
			return p.binary(applyUnary(operator.text, p.unary()), 1)
		}
		o := p.named()
		if o.Kind != RegisterOperand {
			fail(operator.line, "%s needs a register or a number", operator)
		}
		o.Negated = true
		return o
	case p.atName():
		return p.named()
	case p.token.kind != numberToken && !p.is("(") && !p.is("+") && !p.is("~") && !p.is("WARP_SZ"):
		p.unexpected("an operand")
	}
	return p.constant()
}

func (p *parser) atName() bool { return p.token.kind == nameToken && !p.is("WARP_SZ") }

func (p *parser) items(closing string) (items []Operand) {
	p.enter()
	if !p.is(closing) {
		p.each(func() { items = append(items, p.operand()) })
	}
	p.expect(closing)
	p.leave()
	return items
}

func (p *parser) named() Operand {
	o := p.lookUp(p.next().text)
	switch {
	case o.Kind == VariableOperand && p.accept("["):
		o.Value = p.integer() * int64(o.Variable.Type.Size())
		p.expect("]")
	case o.Kind == VariableOperand:
		o.Value = p.offset()
	case p.token.kind != directiveToken:
	case o.Kind == VectorOperand:
		lane := strings.Index("xyzwrgba", p.token.text[1:]) % 4
		if len(p.token.text) != 2 || lane < 0 || lane >= len(o.Items) {
			p.unexpected("an element of the vector")
		}
		p.next()
		return o.Items[lane]
	case o.Kind != FunctionOperand:
		o.Name += p.next().text
	}
	return o
}

func (p *parser) address() Operand {
	o := Operand{Kind: AddressOperand}
	if p.atName() {
		base := p.lookUp(p.token.text)
		if o.Register, o.Variable = base.Register, base.Variable; o.Register == nil && o.Variable == nil {
			fail(p.token.line, "%s is not a declared register or variable", p.token)
		}
		p.next()
		o.Value = p.offset()
	} else {
		o.Value = p.integer()
	}
	if p.accept(",") {
		o.Items = p.items("]")
	} else {
		p.expect("]")
	}
	p.accept(".unified")
	return o
}
