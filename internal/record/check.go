package record

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// largest bounds every size, so that no sum of them overflows.
const largest = 1 << 48

// checker refuses a state whose parts do not agree. A checksum does not vouch
// for that, and the planner and the engine index by these numbers unchecked.
type checker struct {
	*State
	buffers  map[graph.Address]*graph.Buffer
	programs map[graph.Digest]bool
}

func (s *State) check() error {
	g := s.Graph
	if len(s.Buffers) != len(g.Buffers) || len(s.Devices) == 0 {
		return errors.New("it lacks a device, or the condition of a buffer")
	}
	c := checker{s, make(map[graph.Address]*graph.Buffer, len(g.Buffers)), map[graph.Digest]bool{}}
	for _, program := range g.Programs {
		c.programs[program.ID] = true
	}
	for i := range g.Buffers {
		b := &g.Buffers[i]
		if c.buffers[b.Address] != nil || !c.buffer(b) {
			return inconsistent(b.Address)
		}
		c.buffers[b.Address] = b
	}
	if err := c.places(); err != nil {
		return err
	}
	for n := range g.AllNodes() {
		if !c.device(n.Device) || !c.op(n.Op) {
			return inconsistent(n.Address)
		}
	}
	for _, o := range g.Outputs {
		if o.Value == nil && !(c.region(o.Region) && sized(o.Type, o.Shape) && o.Region.Size == o.Shape.Length()*o.Type.Size()) {
			return inconsistent("output." + graph.Address(o.Name))
		}
	}
	if found := len(SetupsAmong(g.Setups, s.PendingSetups)); found < len(s.PendingSetups) {
		return inconsistent(s.PendingSetups[found])
	}
	return nil
}

func inconsistent(address graph.Address) error {
	return fmt.Errorf("what it says of %q does not fit the rest", address)
}

// within reports whether size bytes at an offset lie in a whole.
func within(offset, size, whole int64) bool {
	return offset >= 0 && size >= 0 && offset <= whole && size <= whole-offset
}

func sized(t graph.Type, shape graph.Shape) bool {
	size := float64(t.Size())
	for _, extent := range shape {
		if extent < 0 {
			return false
		}
		size *= float64(extent)
	}
	return t != 0 && size <= largest
}

func (c checker) device(index int) bool { return 0 <= index && index < len(c.Devices) }

func (c checker) buffer(b *graph.Buffer) bool {
	return b.Address != "" && sized(b.Type, b.Shape) && c.device(b.Device) &&
		bits.OnesCount64(uint64(b.Alignment)) == 1 && within(0, b.Alignment, graph.MaxAlignment) &&
		(b.Symbol == graph.Symbol{} || c.programs[b.Symbol.Program]) &&
		(b.Initial.Fill == nil || int64(len(b.Initial.Fill)) == b.Type.Size()) &&
		(b.Initial.Values == nil || int64(len(b.Initial.Values)) == b.Bytes())
}

// places checks that the stored buffers lie apart in arenas of their kind, and that no arena is without one.
func (c checker) places() error {
	var placed []int
	for i, condition := range c.Buffers {
		if b := &c.Graph.Buffers[i]; !b.Transient && !b.External {
			placed = append(placed, i)
		} else if condition != (Buffer{}) {
			return inconsistent(b.Address)
		}
	}
	slices.SortFunc(placed, func(i, j int) int {
		return cmp.Or(cmp.Compare(c.Buffers[i].Arena, c.Buffers[j].Arena), cmp.Compare(c.Buffers[i].Offset, c.Buffers[j].Offset))
	})
	arenas := map[int]Arena{}
	for _, arena := range c.Arenas {
		if arena.ID > 0 && within(0, arena.Size, largest) && arena.Size > 0 && arena.Size%graph.MaxAlignment == 0 {
			arenas[arena.ID] = arena
		}
	}
	ends := map[int]int64{}
	for _, i := range placed {
		b, place := &c.Graph.Buffers[i], c.Buffers[i].Place
		arena, ok := arenas[place.Arena]
		if !ok || arena.Host != b.Host || arena.Device != b.Device ||
			place.Offset < ends[arena.ID] || place.Offset%b.Alignment != 0 || !within(place.Offset, b.Bytes(), arena.Size) {
			return inconsistent(b.Address)
		}
		ends[arena.ID] = place.Offset + b.Bytes()
	}
	if len(ends) != len(c.Arenas) {
		return errors.New("it has an arena that holds nothing")
	}
	return nil
}

func (c checker) region(r graph.Region) bool {
	b := c.buffers[r.Buffer]
	return b != nil && within(r.Offset, r.Size, b.Bytes())
}

func (c checker) optional(r graph.Region) bool { return r == graph.Region{} || c.region(r) }

func (c checker) integer(r graph.Region) bool { return c.optional(r) && r.Size <= 8 }

func (c checker) op(op graph.Op) bool {
	switch op := op.(type) {
	case *graph.Kernel:
		// An access may name a program's variable, which is no buffer.
		access := func(r graph.Region) bool { return c.buffers[r.Buffer] == nil || c.region(r) }
		return c.programs[op.Program] && all(op.Args, c.arg) && all(op.Touches.Reads, access) && all(op.Touches.Writes, access)
	case *graph.Memcpy:
		return c.region(op.From) && c.region(op.To) && op.From.Size == op.To.Size
	case *graph.Memset:
		return c.region(op.To) && op.Type != 0 && int64(len(op.Value)) == op.Type.Size()
	case *graph.Gemm:
		return all([]graph.Matrix{op.A, op.B, op.C}, func(m graph.Matrix) bool { return c.region(m.Region) && m.Type != 0 })
	case *graph.Host:
		return all(op.Args, func(arg graph.HostArg) bool {
			return c.region(arg.Region) && c.buffers[arg.Region.Buffer].Host && arg.Type != 0 && arg.Region.Size%arg.Type.Size() == 0
		})
	case *graph.Conditional:
		return c.integer(op.Condition)
	case *graph.Loop:
		return c.integer(op.While) && c.integer(op.Index)
	}
	return true
}

func (c checker) arg(arg graph.Arg) bool {
	size := int64(len(arg.Bytes))
	return arg.Type.Size() <= size &&
		all(arg.Pointers, func(p graph.Pointer) bool { return within(int64(p.At), 8, size) && c.optional(p.To) }) &&
		all(arg.Counters, func(n graph.Counter) bool { return n.Type != 0 && within(int64(n.At), n.Type.Size(), size) })
}

func all[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}
