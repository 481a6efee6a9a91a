package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/compiler"
)

// touches is what the code shows, but for the reads and the writes that the config declares.
func (t *task) touches(p *program, code *compiler.Kernel, args []graph.Arg, reads, writes []graph.Region) graph.Access {
	// Nobody can declare a variable that has no buffer, so those are always inferred.
	access := graph.Access{Reads: slices.Clone(reads), Writes: slices.Clone(writes)}
	add := func(region graph.Region, read, write, declarable bool) {
		if read && (reads == nil || !declarable) {
			access.Reads = append(access.Reads, region)
		}
		if write && (writes == nil || !declarable) {
			access.Writes = append(access.Writes, region)
		}
	}
	addVariable := func(symbol string, read, write bool) {
		t.read(&t.pass.symbolsSeen)
		region, declared := t.pass.symbols[graph.Symbol{Program: p.loadable.ID, Name: symbol}]
		if !declared {
			region = graph.Region{Buffer: p.address.Key(symbol), Size: 1}
		}
		add(region, read, write, declared)
	}
	opaque := code.Opaque
	for _, use := range code.Accesses {
		if use.Symbol != "" {
			addVariable(use.Symbol, use.Read, use.Write)
			continue
		}
		arg, found := &args[use.Param], false
		for _, pointer := range arg.Pointers {
			if pointer.At == use.Offset || use.Offset == compiler.AnyOffset {
				add(pointer.To, use.Read, use.Write, true)
				found = true
			}
		}
		if !found && use.Certain && holdsNumber(arg, use.Offset) {
			opaque = cmp.Or(opaque, fmt.Sprintf("args[%d] gives it an address as a number", use.Param))
		}
	}
	if code.Unchecked || opaque != "" {
		for _, arg := range args {
			for _, pointer := range arg.Pointers {
				add(pointer.To, true, true, true)
			}
		}
		for _, variable := range p.code.Variables {
			addVariable(variable.Symbol, true, !variable.Constant)
		}
	}
	if access.Opaque = opaque != "" && (reads == nil || writes == nil); access.Opaque {
		t.warn(t.block.Span, "Opaque kernel "+code.Name, "What it touches cannot be inferred: %s. It is ordered against every other node "+
			"until it declares both reads = [...] and writes = [...].", opaque)
	}
	t.Spend(t.block.Span, eval.StepsPerElement*int64(len(access.Reads)+len(access.Writes)))
	access.Reads, access.Writes = canonical(access.Reads), canonical(access.Writes)
	return access
}

// holdsNumber reports whether the bytes of an address in an argument are other than null.
func holdsNumber(arg *graph.Arg, offset int) bool {
	bytes := arg.Bytes
	if offset != compiler.AnyOffset {
		bytes = bytes[min(offset, len(bytes)):min(offset+pointerSize, len(bytes))]
	}
	return slices.ContainsFunc(bytes, func(b byte) bool { return b != 0 }) ||
		slices.ContainsFunc(arg.Counters, func(c graph.Counter) bool { return c.At == offset || offset == compiler.AnyOffset })
}

// canonical sorts regions and drops repeats, so that the order of listing them is no change.
func canonical(regions []graph.Region) []graph.Region {
	if len(regions) == 0 {
		return nil
	}
	slices.SortFunc(regions, func(a, b graph.Region) int {
		return cmp.Or(cmp.Compare(a.Buffer, b.Buffer), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Size, b.Size))
	})
	return slices.Compact(regions)
}
