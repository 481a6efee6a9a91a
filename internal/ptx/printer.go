package ptx

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// String prints the module as PTX with the same meaning. Registers are declared
// as the bodies use them, and names within a function are made unique, so a
// rewrite may move instructions between functions along with their Variables.
// Debug sections are left out, and inlined code gets its outermost location.
func (m *Module) String() string {
	p := &printer{globals: map[string]bool{}, files: map[*File]int{}}
	p.printf(".version %d.%d\n.target %s\n.address_size %d\n\n", m.Version.Major, m.Version.Minor, m.Target, m.AddressSize)
	for _, v := range m.Variables {
		p.globals[v.Name] = true
	}
	for _, f := range m.Functions {
		p.globals[f.Name] = true
	}
	referenced := referencedFunctions(m)
	for _, f := range m.Functions {
		if !f.Defined || referenced[f] {
			p.header(f)
			p.printf(";\n")
		}
	}
	p.names = names{}
	for _, v := range m.Variables {
		p.printf("%s;\n", p.declaration(v, v.Name))
	}
	for _, f := range m.Functions {
		if f.Defined {
			p.printf("\n")
			p.header(f)
			p.body(f)
		}
	}
	for _, f := range m.Functions {
		if f.Alias != nil {
			p.printf(".alias %s, %s;\n", f.Name, f.Alias.Name)
		}
	}
	for i, file := range p.fileOrder {
		p.printf(".file %d \"%s\"\n", i+1, file.Name)
	}
	return p.out.String()
}

// referencedFunctions finds those that need declaring ahead of their use.
func referencedFunctions(m *Module) map[*Function]bool {
	referenced := map[*Function]bool{}
	note := func(variables []*Variable) {
		for _, v := range variables {
			for _, r := range v.Relocations {
				referenced[r.Function] = true
			}
		}
	}
	note(m.Variables)
	for _, f := range m.Functions {
		note(f.Variables)
		referenced[f] = referenced[f] || !f.Entry
		for i := range f.Body {
			for _, o := range f.Body[i].Operands {
				if o.Kind == FunctionOperand {
					referenced[o.Function] = true
				}
			}
		}
	}
	return referenced
}

type printer struct {
	out       strings.Builder
	globals   map[string]bool
	files     map[*File]int
	fileOrder []*File
	names
}

// names is the printer's state within a function.
type names struct {
	taken     map[string]bool
	suffix    int
	variables map[*Variable]string
	registers map[*Register]string
	labels    map[*Label]string
	targets   map[*Operand]string
	// undeclared holds declarations that must precede the current instruction.
	undeclared []string
	// registerOrder holds the registers that the function must declare.
	registerOrder []*Register
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func (p *printer) unique(wanted string) string {
	name := wanted
	for p.taken[name] || p.globals[name] || name == "_" || name == "WARP_SZ" {
		p.suffix++
		name = wanted + "_" + strconv.Itoa(p.suffix)
	}
	put(&p.taken, name, true)
	return name
}

func (p *printer) header(f *Function) {
	p.names = names{}
	if f.Linkage != "" {
		p.printf(".%s ", f.Linkage)
	}
	kind := ".func"
	if f.Entry {
		kind = ".entry"
	}
	p.printf("%s %s", kind, p.signature(f, f.Name, p.declareLocal))
}

func (p *printer) declareLocal(v *Variable) string {
	name := p.unique(v.Name)
	put(&p.variables, v, name)
	if v.Register != nil {
		put(&p.registers, v.Register, name)
	}
	return p.declaration(v, name)
}

func (p *printer) signature(f *Function, name string, declare func(*Variable) string) string {
	var text strings.Builder
	if len(f.Results) > 0 {
		text.WriteString("(" + join(f.Results, declare) + ") ")
	}
	text.WriteString(name + "(" + join(f.Params, declare) + ")")
	for _, d := range f.Directives {
		text.WriteString("\n." + d.Name + " " + join(d.Values, func(v int64) string { return strconv.FormatInt(v, 10) }))
	}
	return text.String()
}

func join[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}

func (p *printer) declaration(v *Variable, name string) string {
	var words []string
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	size := int64(v.Type.Size())
	add(v.Linkage != "", ".%s", v.Linkage)
	add(true, ".%s", v.Space)
	add(v.Managed, ".attribute(.managed)")
	add(v.Align > 0 && (v.Array || v.Align != size), ".align %d", v.Align)
	add(true, ".%s", v.Type)
	if v.Pointer != nil {
		add(true, ".ptr")
		add(v.Pointer.Space != "", ".%s", v.Pointer.Space)
		add(v.Pointer.Align > 0, ".align %d", v.Pointer.Align)
	}
	add(!v.Array, "%s", name)
	add(v.Array && v.Size == 0, "%s[]", name)
	add(v.Array && v.Size > 0, "%s[%d]", name, v.Size/size)
	if len(v.Init) > 0 {
		add(v.Array, "= {%s}", initialValues(v))
		add(!v.Array, "= %s", initialValues(v))
	}
	return strings.Join(words, " ")
}

func initialValues(v *Variable) string {
	var values []string
	size := v.Type.Size()
	for element := range slices.Chunk(v.Init, size) {
		var bytes [16]byte
		copy(bytes[:], element)
		bits := binary.LittleEndian.Uint64(bytes[:])
		switch v.Type {
		case "f32":
			values = append(values, fmt.Sprintf("0f%08X", bits))
		case "f64":
			values = append(values, fmt.Sprintf("0d%016X", bits))
		default:
			values = append(values, strconv.FormatUint(bits, 10))
		}
	}
	for _, r := range v.Relocations {
		var text string
		if r.Variable != nil {
			text = r.Variable.Name
		} else {
			text = r.Function.Name
		}
		if r.Generic {
			text = "generic(" + text + ")"
		}
		text += offsetText(r.Addend)
		if r.Size == 1 {
			text = fmt.Sprintf("0x%X(%s)", uint64(0xff)<<r.Shift, text)
		}
		values[r.Offset/int64(size)] = text
	}
	return strings.Join(values, ", ")
}

func offsetText(offset int64) string {
	if offset == 0 {
		return ""
	}
	return "+" + strconv.FormatInt(offset, 10)
}

func (p *printer) body(f *Function) {
	p.printf("\n{\n")
	for _, v := range f.Variables {
		p.printf("\t%s;\n", p.declareLocal(v))
	}
	var lines []string
	var source *Location
	for i := range f.Body {
		in := &f.Body[i]
		if in.Source != nil && in.Source != source && in.Opcode != "" {
			source = in.Source
			lines = append(lines, p.location(source.Outermost()))
		}
		line := p.instruction(in)
		lines = append(append(lines, p.undeclared...), line)
		p.undeclared = nil
	}
	for _, r := range p.registerOrder {
		p.printf("\t.reg .%s %s;\n", r.Type, p.registers[r])
	}
	p.printf("%s\n}\n", strings.Join(lines, "\n"))
}

func (p *printer) location(l *Location) string {
	if p.files[l.File] == 0 {
		p.fileOrder = append(p.fileOrder, l.File)
		p.files[l.File] = len(p.fileOrder)
	}
	return fmt.Sprintf("\t.loc %d %d %d", p.files[l.File], l.Line, l.Column)
}

func (p *printer) instruction(in *Instruction) string {
	switch {
	case in.Label != nil:
		return p.label(in.Label) + ":"
	case in.Pragma != "":
		return "\t.pragma " + in.Pragma + ";"
	}
	guard := ""
	if in.Guard != nil {
		guard = "@" + p.register(in.Guard) + " "
		if in.GuardNegated {
			guard = "@!" + guard[1:]
		}
	}
	return "\t" + strings.TrimSpace(guard+in.Name()+" "+join(in.Operands, p.operand)) + ";"
}

func (p *printer) label(l *Label) string {
	if p.labels[l] == "" {
		put(&p.labels, l, p.unique(l.Name))
	}
	return p.labels[l]
}

func (p *printer) register(r *Register) string {
	if p.registers[r] == "" {
		put(&p.registers, r, p.unique(r.Name))
		p.registerOrder = append(p.registerOrder, r)
	}
	return p.registers[r]
}

func (p *printer) variable(v *Variable) string {
	if name, local := p.variables[v]; local {
		return name
	}
	return v.Name
}

func (p *printer) operand(o Operand) string {
	switch o.Kind {
	case RegisterOperand:
		text := p.register(o.Register) + o.Name
		switch {
		case !o.Negated:
			return text
		case o.Register.Type == "pred":
			return "!" + text
		}
		return "-" + text
	case IntegerOperand:
		return strconv.FormatInt(o.Value, 10)
	case Float32Operand:
		return fmt.Sprintf("0f%08X", uint32(o.Value))
	case Float64Operand:
		return fmt.Sprintf("0d%016X", uint64(o.Value))
	case VariableOperand:
		return p.variable(o.Variable) + offsetText(o.Value)
	case FunctionOperand:
		return o.Function.Name
	case LabelOperand:
		return p.label(o.Label)
	case AddressOperand:
		return p.address(o)
	case VectorOperand:
		return "{" + join(o.Items, p.operand) + "}"
	case ListOperand:
		return "(" + join(o.Items, p.operand) + ")"
	case PairOperand:
		return p.operand(o.Items[0]) + "|" + p.operand(o.Items[1])
	case SinkOperand:
		return "_"
	case PrototypeOperand:
		name := p.unique("$prototype")
		signature := p.signature(o.Function, "_", func(v *Variable) string { return p.declaration(v, "_") })
		p.undeclared = append(p.undeclared, name+": .callprototype "+signature+";")
		return name
	case TargetsOperand:
		return p.targetList(o.Items)
	}
	return o.Name
}

func (p *printer) address(o Operand) string {
	text := strconv.FormatInt(o.Value, 10)
	if o.Register != nil {
		text = p.register(o.Register) + offsetText(o.Value)
	} else if o.Variable != nil {
		text = p.variable(o.Variable) + offsetText(o.Value)
	}
	if len(o.Items) > 0 {
		text += ", " + join(o.Items, p.operand)
	}
	return "[" + text + "]"
}

func (p *printer) targetList(items []Operand) string {
	first := &items[0]
	if p.targets[first] == "" {
		directive := ": .branchtargets "
		if first.Kind == FunctionOperand {
			directive = ": .calltargets "
		}
		put(&p.targets, first, p.unique("$targets"))
		p.undeclared = append(p.undeclared, p.targets[first]+directive+join(items, p.operand)+";")
	}
	return p.targets[first]
}
