package apply

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/blueprint"
	"github.com/gplan-dev/gplan/internal/hidden"
	"github.com/gplan-dev/gplan/internal/record"
	"github.com/gplan-dev/gplan/plan"
	"github.com/gplan-dev/gplan/state"
)

// binding gives a plan's buffers their addresses, and its kernels their code.
// During an apply the old binding and the new both work.
type binding struct {
	*Engine
	*blueprint.Blueprint
	plan *plan.Plan
	// generation rises when programs must be loaded afresh.
	generation   int
	lastLaunched launched
	lastFunction driver.Function
	surveyed     survey
	// unpublished says that the programs' variables have yet to be given the symbol buffers' contents.
	unpublished bool
	// substitutes take the places of some buffers, by index, in a rehearsal.
	substitutes map[int]location
}

func (e *Engine) newBinding(p *plan.Plan) *binding {
	b := &binding{Engine: e, Blueprint: hidden.Of(p), plan: p, unpublished: true}
	if e.applied != nil {
		b.generation = e.applied.generation
	}
	if b.ReloadCode {
		b.generation++
	}
	return b
}

// bind returns a binding for a state that no plan led to. The plan from a
// settled state to its own graph changes nothing, and says where everything lies.
func (e *Engine) bind(s *record.State) (*binding, error) {
	p, err := plan.New(hidden.New[state.State](s.Settled()), s.Graph, plan.Options{Unoptimized: s.Unoptimized})
	if err != nil {
		return nil, err
	}
	return e.newBinding(p), nil
}

// location is where a buffer's bytes lie. Arena is nil for memory that is not the engine's.
type location struct {
	buffer  *graph.Buffer
	index   int
	arena   driver.Arena
	address driver.Pointer
}

// home is where a buffer's contents rest between commands.
func (b *binding) home(address graph.Address) (location, error) {
	index, ok := b.Index[address]
	if !ok {
		return location{}, fmt.Errorf("the applied graph has no %s", address)
	}
	if substitute, ok := b.substitutes[index]; ok {
		return substitute, nil
	}
	at := location{buffer: &b.Next.Graph.Buffers[index], index: index}
	place := b.Next.Buffers[index].Place
	switch {
	case at.buffer.External:
		if at.address = b.opts.External[address]; at.address == 0 {
			return at, fmt.Errorf("%s is external, and Options.External has no memory for it", address)
		}
		return at, nil
	case at.buffer.Transient:
		at.arena, place.Offset = b.pools[b.PoolOf(at.buffer)], b.Offsets[address]
	default:
		at.arena = b.arenas[place.Arena]
	}
	at.address = at.arena.Address() + driver.Pointer(place.Offset)
	return at, nil
}

// live is where nodes find a buffer: its home, unless it is a program's variable.
func (b *binding) live(address graph.Address) (location, error) {
	at, err := b.home(address)
	if err != nil || at.buffer.Symbol.Name == "" {
		return at, err
	}
	loaded, err := b.module(at.buffer.Symbol.Program, at.buffer.Device)
	if err != nil {
		return at, err
	}
	at.arena = nil
	at.address, err = variable(loaded, at.buffer)
	return at, err
}

func (b *binding) pointer(region graph.Region) (driver.Pointer, error) {
	if region.Buffer == "" {
		return 0, nil
	}
	at, err := b.live(region.Buffer)
	return at.address + driver.Pointer(region.Offset), err
}

// allocate makes the arenas and pools that the plan adds, and returns the plan's arenas with their addresses.
func (b *binding) allocate() ([]record.Arena, error) {
	arenas := slices.Clone(b.Next.Arenas)
	for i, arena := range arenas {
		if b.arenas[arena.ID] == nil {
			if err := b.newArena(arena); err != nil {
				return nil, b.explainAllocation(err, arena.Device, arena.Host, b.tenants(arena.ID))
			}
		}
		arenas[i].Address = uint64(b.arenas[arena.ID].Address())
	}
	for _, pool := range b.Pools {
		if b.pools[pool] != nil {
			continue
		}
		arena, err := b.devices[pool.Device].Allocate(driver.ArenaSpec{Size: pool.Size, Host: pool.Host})
		if err != nil {
			return nil, b.explainAllocation(err, pool.Device, pool.Host, "the transient buffers")
		}
		b.pools[pool] = arena
	}
	return arenas, nil
}

func (e *Engine) newArena(spec record.Arena) error {
	device := e.devices[spec.Device]
	arena, err := device.Allocate(driver.ArenaSpec{Size: spec.Size, Host: spec.Host, At: driver.Pointer(spec.Address)})
	if err != nil {
		return err
	}
	e.arenas[spec.ID] = arena
	if e.keeper == nil || !device.Info().Exportable {
		return nil
	}
	memory, err := arena.Export()
	if err != nil {
		return err
	}
	return errors.Join(e.keeper.Hold(spec.ID, memory), memory.Close())
}

func (b *binding) tenants(arena int) string {
	inside := b.Next.Indexes(func(buffer record.Buffer) bool { return buffer.Arena == arena })
	first := b.Next.Graph.Buffers[inside[0]].Address
	if len(inside) == 1 {
		return string(first)
	}
	return fmt.Sprintf("%s and %d more", first, len(inside)-1)
}

// explainAllocation gives the bytes that the plan still needs of one kind of memory, and those that are free.
func (b *binding) explainAllocation(err error, device int, host bool, what string) error {
	if !errors.Is(err, driver.ErrOutOfMemory) {
		return fmt.Errorf("cannot allocate %s: %w", what, err)
	}
	var needed int64
	for _, arena := range b.Next.Arenas {
		if b.arenas[arena.ID] == nil && arena.Device == device && arena.Host == host {
			needed += arena.Size
		}
	}
	for _, pool := range b.Pools {
		if b.pools[pool] == nil && pool.Device == device && pool.Host == host {
			needed += pool.Size
		}
	}
	room := "of pinned host memory are needed"
	if free, _, err := b.devices[device].Memory(); err == nil && !host {
		room = fmt.Sprintf("are needed, and %d bytes are free on %s", free, b.devices[device].Info().Name)
	}
	return fmt.Errorf("cannot allocate %s: %w: %d bytes %s. Nothing was changed. Old buffers are held until the new ones exist, "+
		"so make the buffers smaller, or remove the old ones in an apply of their own first", what, driver.ErrOutOfMemory, needed, room)
}

// sweep frees whatever the applied plan does not use: old things after an apply, and new ones after a failed one.
func (e *Engine) sweep() error {
	var errs []error
	used := map[int]bool{}
	for _, arena := range e.state().Arenas {
		used[arena.ID] = true
	}
	for id, arena := range e.arenas {
		if used[id] {
			continue
		}
		errs = append(errs, arena.Destroy())
		if delete(e.arenas, id); e.keeper != nil {
			e.keeper.Release(id)
		}
	}
	for pool, arena := range e.pools {
		if e.applied == nil || !slices.Contains(e.applied.Pools, pool) {
			errs = append(errs, arena.Destroy())
			delete(e.pools, pool)
		}
	}
	return errors.Join(append(errs, e.unloadUnused())...)
}
