package ptx

import (
	"bytes"
	"slices"
)

// Equivalent reports whether two functions, and all that they call, are the
// same code but for names and source lines. An edit elsewhere in a source file
// renumbers a function's labels, and so changes its text.
func Equivalent(a, b *Function) bool {
	e := equivalence{
		functions: newBijection[Function](), variables: newBijection[Variable](),
		registers: newBijection[Register](), labels: newBijection[Label](),
	}
	return e.function(a, b)
}

type equivalence struct {
	functions bijection[Function]
	variables bijection[Variable]
	registers bijection[Register]
	labels    bijection[Label]
}

// bijection pairs the names of one side with those of the other.
type bijection[T any] struct{ forward, backward map[*T]*T }

func newBijection[T any]() bijection[T] { return bijection[T]{map[*T]*T{}, map[*T]*T{}} }

// pair reports whether a can stand for b, asking alike the first time that they meet.
func (m bijection[T]) pair(a, b *T, alike func() bool) bool {
	if a == nil || b == nil {
		return a == b
	}
	if m.forward[a] != nil || m.backward[b] != nil {
		return m.forward[a] == b
	}
	m.forward[a], m.backward[b] = b, a
	return alike()
}

func (e equivalence) function(a, b *Function) bool {
	return e.functions.pair(a, b, func() bool {
		return a.Defined == b.Defined && (a.Defined || a.Name == b.Name) && e.function(a.Alias, b.Alias) &&
			slices.EqualFunc(a.Results, b.Results, e.variable) && slices.EqualFunc(a.Params, b.Params, e.variable) &&
			slices.EqualFunc(a.Body, b.Body, e.instruction)
	})
}

func (e equivalence) variable(a, b *Variable) bool {
	return e.variables.pair(a, b, func() bool {
		// A buffer may set a variable by its name. Those that the compiler makes up start with $.
		named := (a.Space == Global || a.Space == Const) && a.Name[0] != '$'
		return a.Space == b.Space && a.Size == b.Size && (!named || a.Name == b.Name) && bytes.Equal(a.Init, b.Init) &&
			e.register(a.Register, b.Register) && slices.EqualFunc(a.Relocations, b.Relocations, e.relocation)
	})
}

func (e equivalence) relocation(a, b Relocation) bool {
	return a.Offset == b.Offset && a.Addend == b.Addend && e.variable(a.Variable, b.Variable) && e.function(a.Function, b.Function)
}

func (e equivalence) register(a, b *Register) bool {
	return e.registers.pair(a, b, func() bool { return a.Type == b.Type })
}

func (e equivalence) label(a, b *Label) bool { return e.labels.pair(a, b, func() bool { return true }) }

func (e equivalence) instruction(a, b Instruction) bool {
	return a.Opcode == b.Opcode && slices.Equal(a.Modifiers, b.Modifiers) && a.GuardNegated == b.GuardNegated &&
		e.register(a.Guard, b.Guard) && e.label(a.Label, b.Label) && slices.EqualFunc(a.Operands, b.Operands, e.operand)
}

func (e equivalence) operand(a, b Operand) bool {
	return a.Kind == b.Kind && a.Negated == b.Negated && a.Value == b.Value && a.Name == b.Name &&
		e.register(a.Register, b.Register) && e.variable(a.Variable, b.Variable) && e.function(a.Function, b.Function) &&
		e.label(a.Label, b.Label) && slices.EqualFunc(a.Items, b.Items, e.operand)
}
