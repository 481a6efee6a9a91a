package optimize

import (
	"cmp"
	"slices"
)

// Buffers are packed a batch at a time, each against all the others of its batch
// and the latest tenants of at most maxPlots ranges, so the cost grows linearly.
const (
	batchSize = 256
	maxPlots  = 512
	// maxTries is how many orders of placing a batch are tried.
	maxTries = 24
)

// plot is a range of a pool. Whatever follows its tenant may use it, and nothing may if it has none.
type plot struct {
	from, to int64
	tenant   *life
}

// pack gives offsets to lives that are sorted by birth.
func pack(lives []*life, d *dag) {
	lives = slices.DeleteFunc(slices.Clone(lives), func(l *life) bool { return l.first == nil })
	// Only a small pool is worth searching for long.
	tries := max(3, maxTries*batchSize/max(len(lives), batchSize))
	var plots []plot
	b := &batch{}
	for some := range slices.Chunk(lives, batchSize) {
		b.reset(plots, some, d)
		b.search(tries)
		plots = b.leftBehind()
	}
}

// batch is lives to place among plots. Both are items: the plots first.
type batch struct {
	plots []plot
	lives []*life
	// clashes has a row for each life, that says which items it must not overlap.
	clashes []bool
}

// tenancy is an item in place.
type tenancy struct {
	from, to int64
	item     int
}

func (b *batch) row(life int) []bool {
	items := len(b.plots) + len(b.lives)
	return b.clashes[life*items:][:items]
}

func (b *batch) reset(plots []plot, lives []*life, d *dag) {
	b.plots, b.lives = plots, lives
	b.clashes = append(b.clashes[:0], make([]bool, len(lives)*(len(plots)+len(lives)))...)
	var items []*life
	for i, p := range plots {
		items = append(items, cmp.Or(p.tenant, &life{}))
		for j := 0; j < len(lives) && p.tenant == nil; j++ {
			b.row(j)[i] = true
		}
	}
	d.unfinished(append(items, lives...), len(plots), func(i, j int) {
		b.row(j - len(plots))[i] = true
		if i >= len(plots) {
			b.row(i - len(plots))[j] = true
		}
	})
}

// search places the largest first, then by birth, and then moves ahead whichever
// ended highest, until the result is near what the lives at one depth add up to.
func (b *batch) search(tries int) {
	byBirth := make([]int, len(b.lives))
	for i := range byBirth {
		byBirth[i] = i
	}
	order := slices.Clone(byBirth)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(b.lives[j].size, b.lives[i].size) })
	enough, best := b.leastSize(), int64(-1)
	enough += enough / 16
	offsets := make([]int64, len(b.lives))
	for try := 0; try < tries && (best < 0 || best > enough); try++ {
		tried := order
		if try == 1 {
			tried = byBirth
		}
		size := b.place(tried, offsets)
		if best < 0 || size < best {
			best = size
			for i, l := range b.lives {
				l.offset = offsets[i]
			}
		}
		if try != 1 {
			low := func(i int) int { return int(min(1, (size-offsets[i]-b.lives[i].size)/max(size/50, 1))) }
			slices.SortStableFunc(order, func(i, j int) int { return low(i) - low(j) })
		}
	}
}

// leastSize is a size that the pool must have: no edges order steps of one depth.
func (b *batch) leastSize() (least int64) {
	if len(b.plots) > 0 {
		least = b.plots[len(b.plots)-1].to
	}
	var alive []*life
	for _, l := range b.lives {
		alive = append(slices.DeleteFunc(alive, func(a *life) bool { return a.dead < l.born }), l)
		var sum int64
		for _, a := range alive {
			sum += a.size
		}
		least = max(least, sum)
	}
	return least
}

// place puts each life in turn at the lowest offset that it can have, and returns where they end.
func (b *batch) place(order []int, offsets []int64) (size int64) {
	placed := make([]tenancy, 0, len(b.plots)+len(order))
	for i, p := range b.plots {
		placed = append(placed, tenancy{p.from, p.to, i})
	}
	for _, i := range order {
		l, clashes, offset := b.lives[i], b.row(i), int64(0)
		for _, t := range placed {
			if t.from >= offset+l.size {
				break
			} else if clashes[t.item] && t.to > offset {
				offset = alignUp(t.to, l.buffer.Alignment)
			}
		}
		at, _ := slices.BinarySearchFunc(placed, offset+1, func(t tenancy, from int64) int { return cmp.Compare(t.from, from) })
		placed = slices.Insert(placed, at, tenancy{offset, offset + l.size, len(b.plots) + i})
		offsets[i], size = offset, max(size, offset+l.size)
	}
	return size
}

// leftBehind returns the plots with their latest tenants, by ascending offset.
func (b *batch) leftBehind() []plot {
	plots := slices.Clone(b.plots)
	for i := range plots {
		// A tenant long gone is replaced by one that follows it, so that no later batch looks far back.
		if p := &plots[i]; p.tenant != nil && p.tenant.dead < b.lives[0].born {
			p.tenant = nil
			for j := 0; j < len(b.lives) && p.tenant == nil; j++ {
				if !b.row(j)[i] {
					p.tenant = &life{last: b.lives[j].first[:1], dead: b.lives[j].born}
				}
			}
		}
	}
	for _, l := range b.lives {
		taken := plot{l.offset, l.offset + l.size, l}
		first, _ := slices.BinarySearchFunc(plots, taken.from+1, func(p plot, at int64) int { return cmp.Compare(p.to, at) })
		end, _ := slices.BinarySearchFunc(plots, taken.to, func(p plot, at int64) int { return cmp.Compare(p.from, at) })
		parts := append(make([]plot, 0, 3), taken)
		if first < end && plots[first].from < taken.from {
			parts = slices.Insert(parts, 0, plot{plots[first].from, taken.from, plots[first].tenant})
		}
		if first < end && plots[end-1].to > taken.to {
			parts = append(parts, plot{taken.to, plots[end-1].to, plots[end-1].tenant})
		}
		plots = slices.Replace(plots, first, end, parts...)
	}
	if excess := len(plots) - maxPlots; excess > 0 {
		plots = slices.Replace(plots, 0, excess+1, plot{to: plots[excess].to})
	}
	return plots
}
