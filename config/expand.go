package config

import (
	"fmt"
	"math"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/syntax"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

const (
	// maxInstances bounds the nodes and buffers of a workspace.
	maxInstances = 1_000_000
	// maxParts bounds the instances of bodies and the declarations in them, which may make no node at all.
	maxParts = 3_000_000
	// stepsPerInstance is what an instance costs besides its expressions.
	stepsPerInstance = 20
)

func (p *pass) tooMany(at syntax.Place) {
	p.budget.Stop(at.Errorf("Too many nodes and buffers", "The limit for a workspace is 1,000,000 nodes and buffers."))
}

// count holds a cell whose head is known to the limits.
func (p *pass) count(c *cell) {
	if c.kind.IsNode() || c.kind == syntax.Buffer {
		p.instances += len(c.instances)
	} else if c.repeats {
		p.parts += len(c.instances)
	}
	for _, child := range c.children {
		p.parts += len(child.cells)
	}
	if p.instances > maxInstances {
		p.tooMany(c.place)
	}
	p.roomForParts(c.place, 0)
}

func (p *pass) roomForParts(at syntax.Place, more int) bool {
	if p.parts+more > maxParts {
		p.budget.Stop(at.Errorf("Too many blocks", "The limit for a workspace is 1,000,000 nodes and buffers, "+
			"and 3,000,000 blocks and locals in all the instances of its bodies and modules."))
	}
	return !p.budget.Exhausted()
}

// fewestInstances is how many nodes and buffers some declarations are sure to make, going by literal
// counts, up to just past the limit. Nested counts are thus refused before a million bodies are opened.
func fewestInstances(decls []*syntax.Decl) (total int64) {
	for _, decl := range decls {
		var count, each int64 = 1, 0
		if repeat := decl.Repeat; repeat != nil {
			if count = 0; repeat.Name == "count" && repeat.Expr.Form == syntax.Literal {
				count, _ = repeat.Expr.Value.Small()
			}
		}
		if decl.Kind.IsNode() || decl.Kind == syntax.Buffer {
			each = 1
		}
		if decl.Kind.HoldsBody() {
			each += fewestInstances(decl.Block.Decls)
		}
		total = min(total+min(max(count, 0), maxInstances+1)*each, maxInstances+1)
	}
	return total
}

// expand works out the cell's instances, and reports whether they changed.
func (t *task) expand() bool {
	c := t.cell
	instances := []instance{{address: c.address}}
	c.sorted = false
	if repeat := c.decl.Repeat; repeat != nil && repeat.Name == "count" {
		instances = t.counted()
	} else if repeat != nil {
		instances = t.keyed()
	}
	if t.failed {
		instances = nil
	}
	same := func(a, b instance) bool { return a.address == b.address && value.Identical(a.value, b.value) }
	// No instances of count are another value than none of for_each.
	changed := t.failed != c.failed || !slices.EqualFunc(instances, c.instances, same) || len(instances) == 0
	if changed {
		c.instances, c.failed = instances, t.failed
	}
	return changed
}

// roomFor pays for so many addresses before they are made.
func (t *task) roomFor(instances int64, name string) bool {
	if instances > maxInstances || int(instances)+t.pass.instances > maxInstances && (t.cell.kind.IsNode() || t.cell.kind == syntax.Buffer) {
		t.pass.tooMany(t.cell.at(name))
	}
	const bytesPerStep = 8
	t.failed = t.failed || !t.Spend(t.at(name), min(instances, maxInstances)*int64(1+len(t.cell.address)/bytesPerStep))
	return !t.failed
}

func (t *task) counted() []instance {
	n := required(t, "count", func(v value.Value) (int64, error) {
		if v.Kind() == value.Number && value.Compare(v, value.OfInt(maxInstances)) > 0 {
			return maxInstances + 1, nil
		}
		return inRange(v, 0, math.MaxInt64)
	})
	if !t.roomFor(n, "count") {
		return nil
	}
	instances := make([]instance, n)
	for i := range instances {
		instances[i] = instance{address: t.cell.address.Index(i), key: value.OfInt(i)}
	}
	return instances
}

func (t *task) keyed() []instance {
	v, e := t.need("for_each")
	if e == nil {
		return nil
	} else if !v.Sequence() && v.Kind() != value.Map {
		t.check("for_each", e.Span, v.Mismatch("a map, or a list or set of strings"))
	}
	if !t.roomFor(int64(len(v.Items())), "for_each") {
		return nil
	}
	instances := make([]instance, len(v.Items()))
	seen := map[string]bool{}
	for i, item := range v.Items() {
		key, err := item.AsString()
		if v.Kind() == value.Map {
			key, err = v.Keys()[i], nil
		} else if err != nil {
			err = fmt.Errorf("%w; to repeat over other values, make a map of them", err)
		} else if seen[key] {
			err = fmt.Errorf("%.100q is in the list twice, and each instance needs a key of its own", key)
		}
		if !t.check("for_each", e.Element(i), err) || !t.Spend(e.Span, int64(len(key))) {
			return nil
		}
		seen[key], instances[i] = true, instance{t.cell.address.Key(key), value.OfString(key), item}
	}
	t.cell.sorted = v.Kind() != value.List
	return instances
}

// gather makes the value of the whole block out of one for each instance.
func (c *cell) gather(items []value.Value) value.Value {
	switch {
	case !c.repeats:
		return items[0]
	case c.decl.Repeat.Name == "count":
		return value.OfList(items)
	}
	keys := make([]string, len(items))
	for i, instance := range c.instances {
		keys[i], _ = instance.key.AsString()
	}
	return value.OfMap(keys, items)
}

// finder finds what an earlier load made for an address, so that it can be kept.
type finder[T any] struct {
	items   []T
	address func(*T) graph.Address
	// byAddress is made only once an item is not where it was.
	byAddress map[graph.Address]*T
}

func (f *finder[T]) find(position int, address graph.Address) *T {
	if position < len(f.items) && f.address(&f.items[position]) == address {
		return &f.items[position]
	}
	if f.byAddress == nil && len(f.items) > 0 {
		f.byAddress = make(map[graph.Address]*T, len(f.items))
		for i := range f.items {
			f.byAddress[f.address(&f.items[i])] = &f.items[i]
		}
	}
	return f.byAddress[address]
}
