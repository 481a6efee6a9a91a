package ptx

import "slices"

// maxFlowCells bounds the labels times the registers that a routine follows along its branches.
const maxFlowCells = 1 << 19

// routine is the state of one function under analysis. Most registers are
// written once, and have one provenance. A 64-bit register that is written
// again has one at each label, since hand-written code reuses registers.
type routine struct {
	function *Function
	values   []provenance // by register
	reused   []int        // the indexes of those registers
	isReused []bool
	atLabel  map[*Label][]provenance // parallel to reused
}

func newRoutine(f *Function) *routine {
	r := &routine{function: f, values: make([]provenance, len(f.Registers)), isReused: make([]bool, len(f.Registers)), atLabel: map[*Label][]provenance{}}
	writes := make([]int, len(f.Registers))
	labels := 1
	for _, in := range f.Body {
		if in.Label != nil || in.Opcode == "bra" {
			labels++
		}
		if len(in.Operands) > 0 {
			for _, register := range destinations(in.Operands[0]) {
				writes[register.Index]++
			}
		}
	}
	for _, v := range slices.Concat(f.Params, f.Results) {
		if r.uses(v.Register) {
			writes[v.Register.Index] = 0 // calls read and write it too
		}
	}
	for i, register := range f.Registers {
		if writes[i] > 1 && register.Type.Size() == 8 && register.Type != "f64" && (len(r.reused)+1)*labels <= maxFlowCells {
			r.reused, r.isReused[i] = append(r.reused, i), true
		}
	}
	return r
}

func (r *routine) uses(register *Register) bool {
	return register != nil && register.Index < len(r.values) && r.function.Registers[register.Index] == register
}

// destinations are the registers that an instruction's first operand names for writing.
func destinations(o Operand) []*Register {
	switch o.Kind {
	case RegisterOperand:
		return []*Register{o.Register}
	case VectorOperand, PairOperand, ListOperand:
		var registers []*Register
		for _, item := range o.Items {
			registers = append(registers, destinations(item)...)
		}
		return registers
	}
	return nil
}

// run interprets the body once, in written order.
func (r *routine) run(a *analysis) {
	r.forget()
	for i := 0; i < len(r.function.Body) && a.steps < maxSteps; i++ {
		in := &r.function.Body[i]
		a.steps++
		switch in.Opcode {
		case "":
			if in.Label != nil {
				for j, value := range r.flowTo(a, in.Label) {
					r.values[r.reused[j]] = value
				}
			}
		case "bra", "brx", "ret", "exit", "trap":
			for _, operand := range in.Operands {
				for _, target := range append([]Operand{operand}, operand.Items...) {
					if target.Kind == LabelOperand {
						r.flowTo(a, target.Label)
					}
				}
			}
			if in.Guard == nil {
				r.forget()
			}
		default:
			step{a, r, in}.run()
		}
	}
}

// forget marks a point that nothing falls through to.
func (r *routine) forget() {
	for _, i := range r.reused {
		r.values[i] = provenance{}
	}
}

func (r *routine) flowTo(a *analysis, label *Label) []provenance {
	state := r.atLabel[label]
	if state == nil {
		state = make([]provenance, len(r.reused))
		r.atLabel[label] = state
	}
	a.steps += len(state)
	for j, i := range r.reused {
		a.changed = widen(&state[j], r.values[i]) || a.changed
	}
	return state
}
