package syntax

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Kind is the sort of a declaration.
type Kind uint8

// The kinds. Those from Setup to Loop hold bodies, and those from Conditional on are nodes.
const (
	Variable Kind = iota + 1
	Local
	Program
	Buffer
	Output
	Check
	Moved
	Setup
	Module
	Group
	Conditional
	Loop
	Kernel
	Memcpy
	Memset
	Gemm
	Host
	Barrier
	EventRecord
	EventWait
)

// HoldsBody reports whether each instance has a scope of its own.
func (k Kind) HoldsBody() bool { return Setup <= k && k <= Loop }

// IsNode reports whether each instance is one node of a graph.
func (k Kind) IsNode() bool { return k >= Conditional }

// Decl is a block, or one attribute of a locals block.
type Decl struct {
	Kind Kind
	// Key is how a reference starts, such as "buffer.x" or "var.n". A block without a label has only its type.
	Key, Name string
	Place     Place
	// Block is the locals block of a Local, and Expr its value.
	Block *Block
	Expr  *Expr
	// Repeat is count or for_each, or nil.
	Repeat *Attr
}

// rule is what a block may hold.
type rule struct {
	kind     Kind
	labelled bool
	// required attributes are not among the optional ones. Open blocks take any others.
	required, optional []string
	open               bool
	blocks             []string
}

var rules = sync.OnceValue(func() map[string]rule {
	const (
		repeat = " count for_each"
		node   = repeat + " depends_on device stream cost"
		body   = "kernel memcpy memset gemm host barrier event_record event_wait group conditional loop module buffer locals"
	)
	block := func(kind Kind, required, optional, blocks string) rule {
		return rule{kind, kind != 0 && kind != Moved && kind != Setup, strings.Fields(required), strings.Fields(optional), kind == Module, strings.Fields(blocks)}
	}
	return map[string]rule{
		"":             block(0, "", "", body+" variable program output check moved setup"),
		"variable":     block(Variable, "", "type default description nullable", "validation"),
		"validation":   block(0, "condition error_message", "", ""),
		"locals":       {open: true},
		"program":      block(Program, "", "source cuda ptx defines include_dirs options"+repeat, ""),
		"buffer":       block(Buffer, "", "type shape fill values file format key file_offset transpose memory transient external program symbol alignment device"+repeat, "random lifecycle"),
		"random":       block(0, "", "seed uniform normal", ""),
		"lifecycle":    block(0, "", "prevent_destroy", ""),
		"output":       block(Output, "value", "file description", ""),
		"check":        block(Check, "value", "replays equals file key format rtol atol"+repeat, ""),
		"moved":        block(Moved, "from to", "", ""),
		"setup":        block(Setup, "", "", body),
		"module":       block(Module, "source", "depends_on"+repeat, ""),
		"group":        block(Group, "", node, body),
		"conditional":  block(Conditional, "condition", node, "then else"),
		"then":         block(0, "", "", body),
		"else":         block(0, "", "", body),
		"loop":         block(Loop, "max_iterations", "while index on_limit"+node, body),
		"kernel":       block(Kernel, "program", "function block grid threads args shared_memory reads writes fusible cluster cooperative priority enabled"+node, ""),
		"memcpy":       block(Memcpy, "from to", "enabled"+node, ""),
		"memset":       block(Memset, "to", "value enabled"+node, ""),
		"gemm":         block(Gemm, "a b c", "m n k alpha beta transpose_a transpose_b batch lda ldb ldc stride_a stride_b stride_c tf32"+node, ""),
		"host":         block(Host, "function", "args file"+node, ""),
		"barrier":      block(Barrier, "", node, ""),
		"event_record": block(EventRecord, "", "event"+node, ""),
		"event_wait":   block(EventWait, "event", node, ""),
	}
})

// ModuleAttributes are those that a module block takes for itself.
func ModuleAttributes() []string { return []string{"source", "count", "for_each", "depends_on"} }

// IsModuleInput reports whether an attribute of a module block sets a variable.
func IsModuleInput(name string) bool { return !slices.Contains(ModuleAttributes(), name) }

// KindOf is the kind that a reference starting with a name has, or zero.
func KindOf(root string) Kind {
	switch kind := rules()[root].kind; {
	case root == "var":
		return Variable
	case root == "local":
		return Local
	case kind == Program || kind == Buffer || kind > Setup:
		return kind
	}
	return 0
}

// Roots are the names that a reference may start with.
func Roots() []string {
	blocks := slices.DeleteFunc(slices.Collect(maps.Keys(rules())), func(name string) bool { return KindOf(name) == 0 })
	return append(blocks, "var", "local", "count", "each", "path")
}

// Nested is the first block of a type inside b, or nil.
func (b *Block) Nested(blockType string) *Block {
	if i := slices.IndexFunc(b.Blocks, func(nested *Block) bool { return nested.Type == blockType }); i >= 0 {
		return b.Blocks[i]
	}
	return nil
}

// noun starts a sentence about a block of some type.
func noun(blockType string) string {
	if strings.ContainsAny(blockType[:1], "aeiou") {
		return "An " + blockType + " block"
	}
	return "A " + blockType + " block"
}

func (p *Piece) mistake(at Span, summary, format string, args ...any) {
	const enough = 100
	if len(p.Mistakes) < enough {
		p.Mistakes = append(p.Mistakes, Place{p, at}.Errorf(summary, format, args...))
	}
}

// declare checks the blocks in the body of a block of some type, and lists what they declare.
func (p *Piece) declare(body *Body, parent string) (decls []*Decl) {
	allowed := rules()[parent].blocks
	var taken map[string]bool // at the top of a file, names are compared across pieces instead
	if parent != "" && len(body.Blocks) > 0 {
		taken = map[string]bool{}
	}
	claim := func(key string, at Span) bool {
		if taken[key] {
			p.mistake(at, "Duplicate "+key, "This %s block already has a %s.", parent, key)
			return false
		} else if taken != nil && key != "validation" {
			taken[key] = true
		}
		return true
	}
	for _, block := range body.Blocks {
		r, known := rules()[block.Type]
		switch {
		case !slices.Contains(allowed, block.Type):
			p.misplaced(block, parent, known)
		case !p.checkBlock(block, r):
		case block.Type == "locals":
			for _, attr := range block.Attrs {
				if key := "local." + attr.Name; claim(key, attr.Span) {
					decls = append(decls, &Decl{Kind: Local, Key: key, Name: attr.Name, Place: block.At(attr.Span), Block: block, Expr: attr.Expr})
				}
			}
		default:
			decl := &Decl{Kind: r.kind, Key: block.Type, Place: block.Place, Block: block, Repeat: block.Attr("count")}
			if r.kind == Variable {
				decl.Key, p.Variables = "var", append(p.Variables, block.Labels[0])
			}
			if r.labelled {
				decl.Name, decl.Key = block.Labels[0], decl.Key+"."+block.Labels[0]
			}
			if each := block.Attr("for_each"); each != nil && decl.Repeat != nil {
				p.mistake(each.Span, "Both count and for_each", "A block takes only one of the two.")
			} else if each != nil {
				decl.Repeat = each
			}
			if !slices.Contains(r.optional, "count") {
				decl.Repeat = nil
			}
			if claim(decl.Key, block.Span) && r.kind != 0 {
				decls = append(decls, decl)
			}
		}
	}
	return decls
}

func (p *Piece) misplaced(block *Block, parent string, known bool) {
	r := rules()[parent]
	switch {
	case slices.Contains(r.optional, block.Type) || slices.Contains(r.required, block.Type):
		p.mistake(block.Span, "Unsupported block", "%s is an attribute: write %[1]s = ...", block.Type)
	case known && parent == "":
		p.mistake(block.Span, "Unsupported block", "%s cannot stand at the top of a file.", noun(block.Type))
	case known:
		p.mistake(block.Span, "Unsupported block", "%s cannot stand in %s.", noun(block.Type), strings.ToLower(noun(parent)))
	default:
		p.mistake(block.Span, "Unsupported block", "There are no blocks of type %q.%s", block.Type, Suggest(block.Type, slices.Values(r.blocks)))
	}
}

// checkBlock reports whether the block has the labels that it takes to declare anything.
func (p *Piece) checkBlock(block *Block, r rule) bool {
	switch {
	case r.labelled && len(block.Labels) != 1:
		p.mistake(block.Span, "Wrong number of labels", `%s takes one name, as in %s "x".`, noun(block.Type), block.Type)
		return false
	case r.labelled && !isName(block.Labels[0]):
		p.mistake(block.Span, "Invalid name", "A name starts with a letter or an underscore, and holds only those, digits and dashes.")
		return false
	case !r.labelled && len(block.Labels) > 0:
		p.mistake(block.Span, "Wrong number of labels", "%s takes no name.", noun(block.Type))
	}
	for _, attr := range block.Attrs {
		switch {
		case r.open || slices.Contains(r.optional, attr.Name) || slices.Contains(r.required, attr.Name):
		case slices.Contains(r.blocks, attr.Name):
			p.mistake(attr.Span, "Unsupported attribute", "%s is a block: write it without the equals sign.", attr.Name)
		default:
			p.mistake(attr.Span, "Unsupported attribute", "%s has no attribute %q.%s",
				noun(block.Type), attr.Name, Suggest(attr.Name, slices.Values(slices.Concat(r.required, r.optional))))
		}
	}
	for _, name := range r.required {
		if block.Attr(name) == nil {
			p.mistake(block.Span, "Missing attribute "+name, "%s requires %q.", noun(block.Type), name)
		}
	}
	if r.kind == Conditional && block.Nested("then") == nil {
		p.mistake(block.Span, "Missing then block", "A conditional block requires a then block.")
	}
	block.Decls = p.declare(&block.Body, block.Type)
	return true
}

func isName(label string) bool {
	for i, r := range label {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '-' && !unicode.In(r, unicode.N, unicode.M)) {
			return false
		}
	}
	return label != ""
}
