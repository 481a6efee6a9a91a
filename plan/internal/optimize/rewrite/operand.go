package rewrite

import (
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/internal/ptx"
)

// typeOf is an instruction's last type, which for a conversion is that of its source.
func typeOf(in *ptx.Instruction) ptx.Type {
	if len(in.Modifiers) == 0 {
		return ""
	}
	return ptx.Type(in.Modifiers[len(in.Modifiers)-1])
}

func integer(t ptx.Type) bool {
	return len(t) > 1 && strings.IndexByte("bus", t[0]) >= 0 && strings.Trim(string(t[1:]), "0123456789") == ""
}

func signed(t ptx.Type) bool { return integer(t) && t[0] == 's' }

// elements are the parts of a vector, a pair or a list, or else the operand itself.
func elements(operand ptx.Operand) []ptx.Operand {
	if operand.Kind == ptx.VectorOperand || operand.Kind == ptx.PairOperand || operand.Kind == ptx.ListOperand {
		return operand.Items
	}
	return []ptx.Operand{operand}
}

// results are the operands that an instruction may set.
func results(in *ptx.Instruction) []ptx.Operand {
	if len(in.Operands) == 0 || in.Operands[0].Kind == ptx.AddressOperand {
		return nil
	}
	return elements(in.Operands[0])
}

func addressAndData(in *ptx.Instruction) (address, data ptx.Operand) {
	if in.Opcode == "st" {
		return in.Operands[0], in.Operands[1]
	}
	return in.Operands[1], in.Operands[0]
}

// global reports whether a load or store may reach a buffer.
func global(in *ptx.Instruction) bool {
	return !slices.ContainsFunc(in.Modifiers, func(modifier string) bool {
		space, _, _ := strings.Cut(modifier, "::")
		return space == "param" || space == "local" || space == "shared" || space == "const"
	})
}

func assumesReadOnly(in *ptx.Instruction) bool {
	return in.Opcode == "ldu" || in.Opcode == "ld" && in.Has("nc")
}
