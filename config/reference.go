package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// ref is the value of a node, a group or a module: one instance, or as an origin all of them.
type ref struct {
	cell    *cell
	address graph.Address
	// inner is the scope that the instance holds; the first of a conditional's two.
	inner *scope
}

func (r ref) Noun() string   { return string(r.address) }
func (r ref) String() string { return string(r.address) }

// names is a reference that has only reached a block type, such as group.layer.kernel.
type names struct {
	scope *scope
	root  string
}

func (n names) Noun() string { return "the block type " + n.root }

// Resolve implements eval.Env.
func (t *task) Resolve(e *syntax.Expr) value.Value {
	key, _ := e.Value.AsString()
	if e.PerInstance {
		return t.repetition(e, key)
	}
	if c := t.visible(key); c != nil {
		if t.sharing > 0 && (t.home == nil || c.scope.depth > t.home.depth) {
			t.home = c.scope
		}
		return t.valueOf(c)
	}
	return t.undeclared(e, key)
}

// visible is the innermost cell that a reference can name under a key, or nil.
func (t *task) visible(key string) *cell {
	if c := t.scope.lookup(key); c != nil && c.kind != syntax.Output && c.kind != syntax.Check {
		return c
	}
	return nil
}

// undeclared is the value of a reference that no block answers: a path, or else a mistake.
func (t *task) undeclared(e *syntax.Expr, key string) value.Value {
	switch key {
	case "path.module":
		return value.OfString(t.folder())
	case "path.root":
		return value.OfString(t.pass.folder)
	}
	t.volatile = true // the name may yet be declared
	switch {
	case e.Name == "path":
		return t.Fail(e.Span, "Unknown name", "There are path.module and path.root.")
	case syntax.KindOf(e.Name) == 0:
		return t.Fail(e.Span, "Unknown name", "%s", t.unknownRoot(e.Name))
	case key == "":
		return t.Fail(e.Span, "Incomplete reference", "A name must follow, as in %s.x.", e.Name)
	}
	return t.Fail(e.Span, "Reference to undeclared "+key, "No %s is declared here.%s", key, t.suggestName(t.scope, true, e.Name, key[len(e.Name)+1:]))
}

func (t *task) unknownRoot(name string) string {
	if _, err := graph.ParseType(name); err == nil || name == "host" || name == "device" {
		return fmt.Sprintf("There is no %s. If the word is meant, write %[1]q in quotes.", name)
	}
	for _, root := range [...]string{"var", "local", "buffer", "program"} {
		if t.scope.lookup(root+"."+name) != nil {
			return fmt.Sprintf("There is no %s. Did you mean %s.%[1]s?", name, root)
		}
	}
	return fmt.Sprintf("There is no %s: a reference starts with a kind, as in var.n or buffer.x.%s", name, t.Suggest(name, syntax.Roots()))
}

// suggestName looks among the names of one kind in a scope, and perhaps in those around it.
func (t *task) suggestName(s *scope, outward bool, root, name string) string {
	var known []string
	for ; s != nil && t.Budget.MaySuggest(len(s.decls)); s = s.parent {
		for _, decl := range s.decls {
			if strings.TrimSuffix(decl.Key, "."+decl.Name) == root {
				known = append(known, decl.Name)
			}
		}
		if !outward {
			break
		}
	}
	return syntax.Suggest(name, slices.Values(known))
}

// repetition is count.index, each.key or each.value, of the nearest block that has it.
func (t *task) repetition(e *syntax.Expr, key string) value.Value {
	kind, attribute := value.Number, "count"
	if e.Name == "each" {
		kind, attribute = value.String, "for_each"
	}
	nearest := t.instance
	for s := t.scope; nearest == nil || nearest.key.Kind() != kind; s = s.parent {
		if s == nil || s.parent == nil {
			return t.Fail(e.Span, "No "+attribute+" here", "%s can be used only inside a block that sets %s.", e.Name, attribute)
		}
		t.read(&s.given)
		nearest = &s.instance
	}
	switch key {
	case "count.index", "each.key":
		return nearest.key
	case "each.value":
		return nearest.value
	}
	_, name, _ := strings.Cut(key, ".")
	return t.Fail(e.Span, "Unsupported attribute", "There are count.index, each.key and each.value.%s", t.Suggest(name, []string{"index", "key", "value"}))
}

func (t *task) valueOf(c *cell) value.Value {
	if !t.read(&c.head) {
		return value.Value{}
	}
	if c.kind > syntax.Setup && !c.value.Valid() && !c.failed {
		c.value = c.references()
	}
	return c.value
}

func (c *cell) references() value.Value {
	items := make([]value.Value, len(c.instances))
	for i, instance := range c.instances {
		r := ref{cell: c, address: instance.address}
		if len(c.children) > 0 {
			r.inner = c.scopesOf(i)[0]
		}
		items[i] = value.OfThing(r)
	}
	if c.repeats {
		return c.gather(items).From(ref{cell: c, address: c.address})
	}
	return items[0]
}

// scopesOf are the scopes of one instance.
func (c *cell) scopesOf(instance int) []*scope {
	each := len(c.children) / len(c.instances)
	return c.children[instance*each : (instance+1)*each]
}

// Attr implements eval.Env.
func (t *task) Attr(thing value.Object, name string) (value.Value, error) {
	switch thing := thing.(type) {
	case *buffer:
		return thing.attr(name, t)
	case names:
		if c := thing.scope.named[thing.root+"."+name]; c != nil {
			return t.valueOf(c), nil
		}
		t.volatile = true
		return value.Value{}, fmt.Errorf("%s holds no %s.%.100s.%s", thing.scope.address, thing.root, name, t.suggestName(thing.scope, false, thing.root, name))
	case ref:
		if thing.inner != nil {
			return t.member(thing, name)
		}
	}
	return value.Value{}, errors.New(thing.Noun() + " has no attributes")
}

// member steps into a body: to a module's output, a conditional's branch or a block type.
func (t *task) member(r ref, name string) (value.Value, error) {
	t.read(&r.cell.head) // which keeps the scope's declarations current
	if c := r.inner.named["output."+name]; c != nil {
		return t.valueOf(c), nil
	}
	t.volatile = t.volatile || r.cell.kind == syntax.Module // an output of this name may yet be declared
	if r.cell.kind == syntax.Conditional && r.address == r.inner.instance.address {
		for _, branch := range r.cell.children {
			if branch.address == r.address+"."+graph.Address(name) {
				return value.OfThing(ref{r.cell, branch.address, branch}), nil
			}
		}
	} else if syntax.KindOf(name) >= syntax.Program {
		return value.OfThing(names{r.inner, name}), nil
	} else if r.cell.kind == syntax.Module {
		return value.Value{}, fmt.Errorf("%s has no output %.100q.%s", r.address, name, t.suggestName(r.inner, false, "output", name))
	}
	t.volatile = true
	return value.Value{}, fmt.Errorf("%s has no %.100q: what it holds is named as in group.g.buffer.x or conditional.c.then.kernel.k", r.address, name)
}

// sharedValue is the value of an expression for every scope inside home.
type sharedValue struct {
	value value.Value
	home  *scope
	reads []*memo
}

// Share implements eval.Env. It keeps a for over n buffers, in a group with n instances, from costing n squared.
func (t *task) Share(e *syntax.Expr) value.Value {
	const worthSharing = 500
	if !t.scope.repeated {
		return t.Afresh(e)
	}
	shared, found := t.pass.shared[e]
	if found && t.scope.inside(shared.home) {
		for _, m := range shared.reads {
			t.read(m)
		}
	} else {
		outerHome, start, before := t.home, len(t.trace), t.Budget.Spent-t.othersSteps
		t.home = nil
		t.sharing++
		shared = sharedValue{value: t.Afresh(e), home: t.home}
		t.sharing--
		if shared.value.Valid() && !t.volatile && shared.home != t.scope && t.Budget.Spent-t.othersSteps-before > worthSharing {
			shared.reads = slices.Clone(t.trace[start:])
			t.pass.shared[e] = shared
		}
		if t.home = outerHome; t.sharing == 0 {
			t.trace = t.trace[:0]
		}
	}
	if shared.home != nil && (t.home == nil || shared.home.depth > t.home.depth) {
		t.home = shared.home
	}
	return shared.value
}

// inside reports whether names that s lacks are looked for in outer. Every scope is inside nil.
func (s *scope) inside(outer *scope) bool {
	for s != outer && s != nil {
		s = s.parent
	}
	return s == outer
}
