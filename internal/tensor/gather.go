package tensor

const (
	// maxGap is how many unwanted bytes cost less to read than one more system call.
	maxGap    = 4096
	cacheLine = 64
)

// box is a block of a column-major array on its way to row-major order.
// Strides and offsets count elements.
type box struct {
	*array
	extent, fromStride, windowStride, toStride []int64
	dst, window                                []byte
}

// gather fills dst from row-major element first on. It cuts that range into
// boxes, each whole on its last axes, and reads them through a small window.
func (a *array) gather(dst []byte, first int64) error {
	window := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(window)
	axes := len(a.shape)
	b := box{a, make([]int64, axes), make([]int64, axes), make([]int64, axes), make([]int64, axes), dst, window[:]}
	for axis := range axes {
		b.fromStride[axis], b.toStride[axis] = a.shape[:axis].Length(), a.shape[axis+1:].Length()
	}
	for done, count := int64(0), int64(len(dst))/a.typ.Size(); done < count; {
		at, from, taken := first+done, int64(0), int64(0)
		for axis, step := range b.toStride {
			index := at / step % a.shape[axis]
			from += index * b.fromStride[axis]
			switch {
			case taken > 0:
				b.extent[axis] = a.shape[axis]
			case at%step == 0 && step <= count-done:
				b.extent[axis] = min(a.shape[axis]-index, (count-done)/step)
				taken = b.extent[axis] * step
			default:
				b.extent[axis] = 1
			}
		}
		if err := b.move(from, done); err != nil {
			return err
		}
		done += taken
	}
	return nil
}

// move halves the box until it fits the window. Its first axes are read in one
// run, gaps and all, for as long as the gaps are small; the rest take a read an index.
func (b *box) move(from, to int64) error {
	size, span, run, dense, outer := b.typ.Size(), int64(1), int64(1), 0, 0
	for axis, extent := range b.extent {
		b.windowStride[axis] = span + cacheLine/size // a power of two would crowd a few cache sets
		if dense == axis && (extent == 1 || (b.fromStride[axis]-span)*size <= maxGap) {
			b.windowStride[axis], dense = b.fromStride[axis], axis+1
			run += (extent - 1) * b.fromStride[axis]
		}
		if extent > 1 {
			span, outer = span+(extent-1)*b.windowStride[axis], axis
		}
	}
	if span*size <= chunkSize {
		if err := b.load(dense, run, from, 0); err != nil {
			return err
		}
		b.scatter(0, outer, 0, to)
		return nil
	}
	whole := b.extent[outer]
	half := whole / 2
	b.extent[outer] = half
	if err := b.move(from, to); err != nil {
		return err
	}
	b.extent[outer] = whole - half
	err := b.move(from+half*b.fromStride[outer], to+half*b.toStride[outer])
	b.extent[outer] = whole
	return err
}

// load reads a run into the window for each index of the axes from axis on.
func (b *box) load(axis int, run, from, to int64) error {
	if size := b.typ.Size(); axis == len(b.extent) {
		return readFull(b.data, b.window[to*size:(to+run)*size], from*size)
	}
	for i := range b.extent[axis] {
		if err := b.load(axis+1, run, from+i*b.fromStride[axis], to+i*b.windowStride[axis]); err != nil {
			return err
		}
	}
	return nil
}

// scatter copies from the window, along the axes up to last.
func (b *box) scatter(axis, last int, from, to int64) {
	size, fromStep, toStep := b.typ.Size(), b.windowStride[axis], b.toStride[axis]
	dst, window := b.dst, b.window
	if axis == last && size == 4 {
		for range b.extent[axis] {
			*(*[4]byte)(dst[4*to:]) = [4]byte(window[4*from:])
			from, to = from+fromStep, to+toStep
		}
		return
	}
	for range b.extent[axis] {
		if axis < last {
			b.scatter(axis+1, last, from, to)
		} else {
			copy(dst[size*to:], window[size*from:][:size])
		}
		from, to = from+fromStep, to+toStep
	}
}
