package config

import (
	"errors"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/value"
	"github.com/gplan-dev/gplan/graph"
)

// dependency is an address in a list of nodes.
type dependency struct {
	list    *scope
	address graph.Address
}

var errAcrossSetup = errors.New("setup runs at apply, apart from replays and other setups, so no order reaches into or out of it")

// dependencies reads depends_on. It returns the addresses in the cell's own
// list, and adds those in the lists around it to the cell's outer ones.
func (t *task) dependencies() (addresses []graph.Address) {
	v, e := t.get("depends_on")
	if e == nil {
		return nil
	}
	add := func(d dependency) {
		if t.Spend(e.Span, eval.StepsPerElement); d.list == t.cell.scope.list {
			addresses = append(addresses, d.address)
		} else if outer := t.cell.outer; len(outer) == 0 || outer[len(outer)-1] != d {
			t.cell.outer = append(outer, d)
		}
	}
	if v.Origin() != nil || !v.Sequence() {
		t.check("depends_on", e.Span, t.eachDependency(v, add))
		return addresses
	}
	for i, item := range v.Items() {
		t.check("depends_on", e.Element(i), t.eachDependency(item, add))
	}
	return addresses
}

func (t *task) eachDependency(v value.Value, add func(dependency)) error {
	r, isRef := v.Object().(ref)
	if origin, whole := v.Origin().(ref); whole {
		r, isRef = origin, true
	}
	switch {
	case isRef:
		d, err := lift(r, t.cell.scope.list)
		if err == nil {
			add(d)
		}
		return err
	case v.Sequence() || v.Kind() == value.Map:
		for _, item := range v.Items() {
			if err := t.eachDependency(item, add); err != nil {
				return err
			}
		}
		return nil
	case v.Kind() == value.Null:
		return nil
	}
	return v.Mismatch("a node, a group or a module")
}

// lift finds what stands for r in the innermost list that holds both it and from.
func lift(r ref, from *scope) (dependency, error) {
	d := dependency{r.cell.scope.list, r.address}
	if r.inner != nil { // a branch stands for its conditional
		d.address = r.inner.instance.address
	}
	for ; d.list != nil; d.list, d.address = d.list.outerList(), d.list.instance.address {
		for around := from; around != nil; around = around.outerList() {
			if around == d.list {
				return d, nil
			}
		}
	}
	return d, errAcrossSetup
}

func sortedAddresses(addresses []graph.Address) []graph.Address {
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
