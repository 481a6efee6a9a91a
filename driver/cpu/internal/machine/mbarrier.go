package machine

import "unsafe"

// memoryBarrier is an mbarrier: a word of shared memory, whose layout PTX leaves to the device.
// It holds the pending count, the expected count from bit 32, and the phase in bit 63.
type memoryBarrier uint64

const (
	expectedShift = 32
	phaseShift    = 63
	countMask     = 1<<20 - 1
)

func (b *memoryBarrier) arrive(count uint64) {
	if *b -= memoryBarrier(min(count&countMask, uint64(*b&countMask))); *b&countMask == 0 {
		*b = *b ^ 1<<phaseShift | *b>>expectedShift&countMask
	}
}

// eachBarrier makes a step that visits each lane's mbarrier.
func eachBarrier(a *access, visit func(w *warp, lane int, b *memoryBarrier)) step {
	return func(w *warp, mask uint32) {
		var pointers [warpSize]unsafe.Pointer
		w.pointers(a, mask, &pointers)
		for i := range lanes(mask) {
			visit(w, i, (*memoryBarrier)(pointers[i]))
		}
	}
}

func decodeMemoryBarrier(d *decoder) {
	s, action := d.takeSpace(), d.need("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait")
	d.takeOrdering()
	d.need("b64")
	switch action {
	case "init":
		o := d.operands(2)
		count := d.source(o[1], b32)
		d.out.step = eachBarrier(d.access(o[0], s, 8, false, true), func(w *warp, lane int, b *memoryBarrier) {
			n := memoryBarrier(w.row(count)[lane] & countMask)
			*b = n<<expectedShift | n
		})
	case "arrive", "arrive_drop":
		d.flag("noComplete")
		o := d.operands(min(max(len(d.in.Operands), 2), 3))
		state, count := d.result(o[0]), d.constant(1)
		if len(o) == 3 {
			count = d.source(o[2], b32)
		}
		d.out.step = eachBarrier(d.access(o[1], s, 8, true, true), func(w *warp, lane int, b *memoryBarrier) {
			n := w.row(count)[lane] & countMask
			w.row(state)[lane] = uint64(*b)
			if action == "arrive_drop" {
				*b -= memoryBarrier(n << expectedShift)
			}
			b.arrive(n)
		})
	case "test_wait", "try_wait":
		shift := phaseShift * bit(!d.flag("parity"))
		o := d.operands(min(max(len(d.in.Operands), 3), 4))
		done, phase := d.predicateResult(o[0]), d.source(o[2], b64)
		d.out.step = eachBarrier(d.access(o[1], s, 8, true, false), func(w *warp, lane int, b *memoryBarrier) {
			w.polled = true
			w.setPredicate(done, 1<<lane, uint32(-bit(uint64(*b>>phaseShift) != w.row(phase)[lane]>>shift&1)))
		})
	}
}

// decodeAsyncArrival takes cp.async.mbarrier.arrive. The copies are already done, so
// it arrives at once; without .noinc it would first raise the count, which cancels out.
func decodeAsyncArrival(d *decoder) {
	d.need("arrive")
	d.need("b64")
	if a := d.access(d.operands(1)[0], d.takeSpace(), 8, true, true); d.flag("noinc") {
		d.out.step = eachBarrier(a, func(_ *warp, _ int, b *memoryBarrier) { b.arrive(1) })
	}
}
