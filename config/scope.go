package config

import (
	"slices"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// scope is one instance of a body: the root, a module, a group, a setup, a loop or a branch.
type scope struct {
	// owner declares the scope; the root has none.
	owner *cell
	// call is the owner's declaration, as the scope last saw it.
	call *syntax.Decl
	// instance is the owner's. Its address is a conditional's own, where address ends in then or else.
	instance instance
	address  graph.Address
	// parent is where a name is looked for next. The root and modules have none.
	parent *scope
	// list is the scope that the nodes end up in: this one, or one around a group or a module.
	list   *scope
	source *source
	depth  int
	// repeated says that other scopes may hold the same declarations.
	repeated bool

	decls []*syntax.Decl
	// cells go with decls. A duplicate has none.
	cells      []*cell
	named      map[string]*cell
	duplicates []*syntax.Decl
	// expands says that some cell has, or once had, count, for_each or a body.
	expands bool

	// given moves with each.value and with the values of variables.
	given memo
	// handed moves with common, which the scope's nodes inherit.
	handed memo
	common common
	// nodes is what the scope last gave, if it is a list other than the root.
	nodes []graph.Node
	// whole is the conditional or loop whose first list this is, as it last was.
	whole *filled
}

// filled is an op without its lists, and a node that has it with them.
type filled struct {
	bare graph.Op
	node graph.Node
}

// cell is one declaration in one scope, with all of its instances.
type cell struct {
	// head is what references to the cell see, and body is the rest. Nodes can
	// thus name each other without waiting for each other's attributes.
	head, body memo
	decl       *syntax.Decl
	// These repeat what every load wants of decl, to spare it the trip.
	kind    syntax.Kind
	repeats bool
	place   syntax.Place
	below   int

	scope   *scope
	address graph.Address

	// Results of the head.
	value  value.Value
	failed bool
	// sorted says that instances go by sorted key, which nobody chose.
	sorted    bool
	instances []instance
	children  []*scope
	buffers   []graph.Buffer

	// Results of the body.
	nodes []graph.Node
	// outer are dependencies that lie outside the conditional or loop around the cell.
	outer []dependency
	// wants are the names that either looked for in CUDA C++.
	wants   []want
	results *results
}

// instance is one pass of count or for_each, or the only one of a block without them.
type instance struct {
	address graph.Address
	// key is count.index or each.key, and value each.value.
	key, value value.Value
}

func (s *scope) within(key string) graph.Address {
	if s.address == "" {
		return graph.Address(key)
	}
	return s.address + "." + graph.Address(key)
}

// nodeScope is the Scope of the nodes declared here.
func (s *scope) nodeScope() graph.Address {
	if s.list == s {
		return ""
	}
	return s.address
}

// listKind is the kind of block whose list the scope's nodes end up in; zero for the root.
func (s *scope) listKind() syntax.Kind {
	if s.list.owner == nil {
		return 0
	}
	return s.list.owner.kind
}

// outerList is the list that holds the conditional or loop whose body s is, or nil.
func (s *scope) outerList() *scope {
	if !s.listKind().IsNode() {
		return nil
	}
	return s.owner.scope.list
}

// declare makes the scope hold decls. A cell lives on while its name does, and
// only the stretch that differs from the last declarations is looked at. It
// reports whether they may differ.
func (s *scope) declare(decls []*syntax.Decl) bool {
	old := s.decls
	if len(old) == len(decls) && (len(old) == 0 || &old[0] == &decls[0]) {
		return false
	}
	first, kept := 0, 0
	for first < min(len(old), len(decls)) && old[first] == decls[first] {
		first++
	}
	for first+kept < min(len(old), len(decls)) && old[len(old)-1-kept] == decls[len(decls)-1-kept] {
		kept++
	}
	// Unnamed blocks are numbered, and which of two duplicates counts depends on all of them.
	unnamed := func(d *syntax.Decl) bool { return d.Name == "" }
	if s.duplicates != nil || slices.ContainsFunc(old[first:len(old)-kept], unnamed) || slices.ContainsFunc(decls[first:len(decls)-kept], unnamed) {
		first, kept = 0, 0
	}
	s.decls = decls
	if s.replace(first, kept); s.duplicates != nil && first+kept > 0 {
		s.replace(0, 0)
	}
	return true
}

// replace gives cells to all the declarations but so many at each end.
func (s *scope) replace(first, kept int) {
	if s.named == nil {
		s.named = make(map[string]*cell, len(s.decls))
	}
	replaced := s.cells[first : len(s.cells)-kept]
	for _, c := range replaced {
		if c != nil {
			c.scope = nil // free to be claimed
		}
	}
	s.duplicates = nil
	cells := make([]*cell, len(s.decls)-first-kept)
	var unnamed [syntax.Setup + 1]int
	for i, decl := range s.decls[first : len(s.decls)-kept] {
		key := decl.Key
		if decl.Name == "" {
			if n := unnamed[decl.Kind]; n > 0 {
				key = string(graph.Address(key).Index(n))
			}
			unnamed[decl.Kind]++
		}
		c := s.named[key]
		if c == nil {
			c = &cell{kind: decl.Kind, address: s.within(key)}
			c.head.cell, c.body.cell, s.named[key] = c, c, c
		} else if c.scope != nil {
			s.duplicates = append(s.duplicates, decl)
			continue
		}
		if c.scope, cells[i] = s, c; c.decl != decl {
			c.decl, c.place, c.below, c.repeats = decl, decl.Place, decl.Block.Below, decl.Repeat != nil
			c.head.holds, c.body.holds = false, false
		}
		if c.repeats || c.kind.HoldsBody() {
			s.expands = true
		}
	}
	for _, c := range replaced {
		if c != nil && c.scope == nil {
			delete(s.named, string(c.address[len(s.within("")):]))
			*c = cell{head: memo{version: c.head.version + 1}}
		}
	}
	s.cells = slices.Replace(s.cells, first, len(s.cells)-kept, cells...)
}

// lookup finds the innermost cell under a key.
func (s *scope) lookup(key string) *cell {
	for ; s != nil; s = s.parent {
		if c := s.named[key]; c != nil {
			return c
		}
	}
	return nil
}

func (c *cell) pos() graph.Pos {
	return graph.Pos{File: c.place.Piece.File, Line: c.place.Piece.Line + c.below}
}

// at is the place of one of the cell's attributes, or else of its header.
func (c *cell) at(name string) syntax.Place {
	if attr := c.decl.Block.Attr(name); attr != nil {
		return c.decl.Block.At(attr.Expr.Span)
	}
	return c.place
}
