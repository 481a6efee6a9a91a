package optimize

import (
	"cmp"
	"slices"

	"github.com/gplan-dev/gplan/graph"
)

// share places the transients that need memory in pools. With the passes on, two
// overlap if every use of one is ordered, by the edges, before every use of the other.
func (r *run) share() {
	r.Offsets = make(map[graph.Address]int64, len(r.transients))
	flow := &flow{run: r, lives: make(map[graph.Address]*life, len(r.transients))}
	pools := map[Pool][]*life{}
	for i := range r.input.Buffers {
		b := &r.input.Buffers[i]
		if !b.Transient {
			continue
		}
		if r.BytesSaved += b.Bytes(); !r.forwarded[b.Address] {
			pool := Pool{Device: b.Device, Host: b.Host}
			flow.lives[b.Address] = &life{buffer: b, size: b.Bytes()}
			if pools[pool] == nil {
				r.Pools = append(r.Pools, pool)
			}
			pools[pool] = append(pools[pool], flow.lives[b.Address])
		}
	}
	shared := r.opts.Passes && !r.opaque && len(flow.lives) > 1
	if shared {
		flow.trace()
	}
	for i := range r.Pools {
		pool, lives := &r.Pools[i], pools[r.Pools[i]]
		slices.SortFunc(lives, func(a, b *life) int {
			if order := cmp.Or(cmp.Compare(a.born, b.born), cmp.Compare(b.size, a.size)); order != 0 {
				return order
			}
			return cmp.Compare(a.buffer.Address, b.buffer.Address)
		})
		if shared {
			pack(lives, &flow.dag)
		}
		for _, l := range lives {
			if !shared {
				l.offset = alignUp(pool.Size, l.buffer.Alignment)
			}
			r.Offsets[l.buffer.Address] = l.offset
			pool.Size, pool.Alignment = max(pool.Size, l.offset+l.size), max(pool.Alignment, l.buffer.Alignment, 1)
		}
		r.BytesSaved -= pool.Size
	}
	r.BytesSaved = max(r.BytesSaved, 0)
	slices.SortFunc(r.Pools, func(a, b Pool) int { return cmp.Or(a.Device-b.Device, bit(a.Host)-bit(b.Host)) })
}

func alignUp(offset, alignment int64) int64 {
	alignment = max(alignment, 1)
	return (offset + alignment - 1) &^ (alignment - 1)
}
