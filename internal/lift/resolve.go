package lift

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/internal/calls"
	"github.com/gplan-dev/gplan/internal/compiler"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// step is one thing that the program did, in terms of buffers. It has one of its fields.
type step struct {
	launch   *launch
	transfer *transfer
	// peek is memory that the host could read in place.
	peek *buffer
}

// place is a byte of a buffer. One with no buffer is on the host.
type place struct {
	buffer *buffer
	offset int64
	// rowPitch and slicePitch are as in calls.Place.
	rowPitch, slicePitch int64
}

// pointer is an address within some bytes, or a texture's handle.
type pointer struct {
	at      int64
	to      place
	texture *calls.Texture
}

type launch struct {
	*calls.Launch
	kernel *kernel
	// pointers has those of each argument.
	pointers [][]pointer
}

// transfer is a copy or a fill.
type transfer struct {
	to, from place
	calls.Extent
	// element is a fill's.
	element []byte
	// data is what came from the host or went there, and stored tells it from other data.
	data     []byte
	stored   calls.Bytes
	pointers []pointer
	// birth is an upload of what memory held when it entered the record, and final a download of what it held in the end.
	birth, final bool
}

func (t *transfer) isUpload() bool   { return t.from.buffer == nil && t.element == nil }
func (t *transfer) isDownload() bool { return t.to.buffer == nil }

// end is the one on the device, of an upload or a download.
func (t *transfer) end() place { return cmp.Or(t.to, t.from) }

// part is the piece of an allocation that lies in one buffer.
type part struct {
	start, end, allocation uint64
	buffer                 *buffer
}

// resolver follows what is where, through the events of a record.
type resolver struct {
	record  *calls.Record
	cutter  *cutter
	kernels []*kernel
	// literal is that of the approach.
	literal bool

	// These are what it has found, for the draft's fields of the same names.
	buffers          []*buffer
	steps            []step
	launches         int
	warnings, strays []string

	// live is in order of address.
	live     []part
	listed   map[*buffer]bool
	textures map[uint64]*calls.Texture
	// hostFunctions counts those by call.
	hostFunctions map[string]int
	// noted are the parameters that have had a stray pointer.
	noted map[*param]bool
	// sent has where each pointer that was stored then pointed.
	sent map[uint64]place
	// unscanned have data whose pointers are yet to be found.
	unscanned []*transfer
}

func (d *draft) resolve(record *calls.Record) error {
	r := resolver{
		record: record, cutter: newCutter(record, d.layout, d.literal), kernels: d.code.kernels, literal: d.literal,
		listed: map[*buffer]bool{}, textures: map[uint64]*calls.Texture{}, hostFunctions: map[string]int{}, noted: map[*param]bool{}, sent: map[uint64]place{},
	}
	err := r.takeAll(d.layout)
	d.buffers, d.steps, d.launches, d.strays, d.warnings = r.buffers, r.steps, r.launches, r.strays, append(d.warnings, r.warnings...)
	return err
}

func (r *resolver) warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// takeAll takes the record's events, and then the results of the layout, if there is one.
func (r *resolver) takeAll(layout *Layout) error {
	for _, e := range r.record.Events {
		// The targets of a birth's pointers enter the record just after it.
		if e.Memory == nil && e.Module == nil {
			r.scan()
		}
		if err := r.take(e); err != nil {
			return err
		} else if e.Copy != nil {
			r.scan()
		}
	}
	r.scan()
	if layout == nil {
		return nil
	}
	r.warnings = append(r.warnings, layout.Warnings...)
	for _, result := range layout.Results {
		if err := r.takeResult(result); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) take(e calls.Event) error {
	switch {
	case e.Memory != nil:
		r.takeMemory(e.Memory)
	case e.Free != 0:
		first, last := r.partsOf(e.Free)
		r.live = slices.Delete(r.live, first, last)
	case e.Texture != nil:
		r.textures[e.Texture.Handle] = e.Texture
	case e.Launch != nil:
		return r.takeLaunch(e.Launch)
	case e.Copy != nil:
		return r.takeTransfer(e.Call, &transfer{Extent: e.Copy.Extent}, e.Copy.To, e.Copy.From, e.Copy.Data)
	case e.Fill != nil:
		return r.takeTransfer(e.Call, &transfer{Extent: e.Fill.Extent, element: e.Fill.Element}, e.Fill.To, calls.Place{Host: true}, calls.Bytes{})
	case e.Final != nil:
		first, last := r.partsOf(e.Final.Address)
		for _, p := range r.live[first:last] {
			r.addSnapshot(p, e.Final.Contents, true)
		}
	case e.Peek != 0:
		if at, found := r.find(e.Peek); found {
			r.steps = append(r.steps, step{peek: at.buffer})
		}
	case e.HostFunction:
		r.hostFunctions[e.Call]++
		if r.hostFunctions[e.Call] == 1 {
			r.warnf("The program ran a host function through %s. That is not imported; what it gave the GPU is kept as data.", e.Call)
		}
	case e.Module == nil && e.Kernel == nil && e.StackSize == 0 && e.HeapSize == 0: // readCode took those
		return errors.New("the record has an event that this gplan does not know")
	}
	return nil
}

// after is the index of the first part that ends after an address.
func (r *resolver) after(address uint64) int {
	i, _ := slices.BinarySearchFunc(r.live, address, func(p part, a uint64) int { return cmp.Compare(p.end-1, a) })
	return i
}

func (r *resolver) partsOf(allocation uint64) (first, last int) {
	first = r.after(allocation)
	for last = first; last < len(r.live) && r.live[last].allocation == allocation; {
		last++
	}
	return first, last
}

func (r *resolver) find(address uint64) (place, bool) {
	i := r.after(address)
	if i == len(r.live) || address < r.live[i].start {
		return place{}, false
	}
	return place{buffer: r.live[i].buffer, offset: int64(address - r.live[i].buffer.span.Address)}, true
}

// findPointer also takes an address at the end of something, or in the slack after that.
func (r *resolver) findPointer(address uint64) (place, bool) {
	if at, found := r.find(address); found || r.after(address) == 0 {
		return at, found
	}
	before := r.live[r.after(address)-1]
	span := before.buffer.span
	return place{buffer: before.buffer, offset: min(int64(address-span.Address), span.Size)}, address <= uint64(tensor.RoundUp(int64(before.end), calls.AllocationUnit))
}

func (r *resolver) takeMemory(m *calls.Memory) {
	for _, b := range r.cutter.cut(m) {
		p := part{max(m.Address, b.span.Address), min(m.Address+uint64(m.Size), b.span.end()), m.Address, b}
		r.live = slices.Insert(r.live, r.after(p.start), p)
		if !r.listed[b] {
			r.listed[b], r.buffers = true, append(r.buffers, b)
		}
		if b.fromCode() {
			b.initial = []segment{{0, r.record.Bytes(m.Contents)}}
		} else if !b.scratch || b.held {
			r.addSnapshot(p, m.Contents, false)
		}
	}
}

// addSnapshot takes a part's share of the contents of its allocation.
func (r *resolver) addSnapshot(p part, contents calls.Bytes, final bool) {
	skip := min(int64(p.start-p.allocation), contents.Size)
	contents.Offset, contents.Size = contents.Offset+skip, min(int64(p.end-p.start), contents.Size-skip)
	t := &transfer{Extent: calls.Extent{Width: contents.Size, Height: 1, Depth: 1}, data: r.record.Bytes(contents), stored: contents, birth: !final, final: final}
	at := place{buffer: p.buffer, offset: int64(p.start - p.buffer.span.Address)}
	if final {
		t.from = at
	} else {
		t.to = at
	}
	r.steps = append(r.steps, step{transfer: t})
	r.unscanned = append(r.unscanned, t)
}

// scan finds the pointers in the data that has been taken.
func (r *resolver) scan() {
	for _, t := range r.unscanned {
		if b := t.end().buffer; t.stored.Zeros || b.Type != 0 && !mayHoldPointers(b.Type) && (!r.literal || b.span.Type != 0) {
			continue
		}
		for at, word := range calls.Addresses(t.data) {
			to, found := r.findPointer(word)
			if found && t.isUpload() {
				r.sent[word] = to
			} else if !found && t.isDownload() {
				to, found = r.sent[word] // its target may have been freed since
			}
			if found {
				t.pointers = append(t.pointers, pointer{at: at, to: to})
			}
		}
	}
	r.unscanned = nil
}

func (r *resolver) takeTransfer(call string, t *transfer, to, from calls.Place, data calls.Bytes) error {
	var toErr, fromErr error
	t.to, toErr = r.place(to, t.Extent)
	t.from, fromErr = r.place(from, t.Extent)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return fmt.Errorf("%s, after launch %d, %w", cmp.Or(call, "the host"), r.launches, err)
	}
	if data.Size > 0 {
		t.data, t.stored, r.unscanned = r.record.Bytes(data), data, append(r.unscanned, t)
	}
	r.steps = append(r.steps, step{transfer: t})
	return nil
}

func (r *resolver) place(p calls.Place, e calls.Extent) (place, error) {
	if p.Host {
		return place{}, nil
	}
	at, found := r.find(p.Address)
	if !found || at.offset+p.Span(e) > at.buffer.span.Size {
		return place{}, fmt.Errorf("uses %d bytes at %#x, which lie in no one allocation", p.Span(e), p.Address)
	}
	at.rowPitch, at.slicePitch = p.RowPitch, p.SlicePitch
	return at, nil
}

func (r *resolver) takeLaunch(recorded *calls.Launch) error {
	r.launches++
	l := &launch{Launch: recorded, kernel: r.kernels[recorded.Kernel], pointers: make([][]pointer, len(recorded.Args))}
	for i, arg := range l.Args {
		param := l.kernel.params[i]
		for at := int64(0); len(arg)%8 == 0 && at < int64(len(arg)); at += 8 {
			p, found, err := r.takeWord(param, at, binary.LittleEndian.Uint64(arg[at:]))
			if err != nil {
				return fmt.Errorf("launch %d, of %.200s: argument %d %w", r.launches, l.kernel.name, i, err)
			} else if found {
				l.pointers[i] = append(l.pointers[i], p)
			} else if param.Kind == compiler.Pointer && !calls.AllZeros(arg) {
				r.noteStray(l, i)
			}
		}
	}
	l.describeBuffers()
	r.steps = append(r.steps, step{launch: l})
	return nil
}

// takeWord decides whether eight bytes of an argument are a pointer, a texture or a number.
func (r *resolver) takeWord(p *param, at int64, word uint64) (_ pointer, found bool, _ error) {
	if word == 0 || !p.mayPointAt(at) {
		return pointer{}, false, nil
	}
	// The end of one allocation may be the start of the next, and then only the name tells which is meant.
	if to, found := r.find(word - 1); found && !r.literal && slices.Contains([]string{"end", "last"}, p.nameAt(at)) {
		to.offset++
		return pointer{at: at, to: to}, true, nil
	} else if to, found := r.findPointer(word); found {
		return pointer{at: at, to: to}, true, nil
	}
	t := r.textures[word]
	if t == nil || p.Kind == compiler.Pointer || !p.mayBeTexture(at, r.literal) {
		return pointer{}, false, nil
	} else if t.Unlike != "" {
		return pointer{}, false, fmt.Errorf("is a texture from cuTexObjectCreate that %s, which a workspace cannot express", t.Unlike)
	}
	to, found := r.find(t.Address)
	return pointer{at: at, to: to, texture: t}, found, nil
}

// noteStray notes a pointer argument that lies in no allocation. Only a run can show that the kernel does not use it.
// NVIDIA's libraries pass many such, so those are not worth a warning.
func (r *resolver) noteStray(l *launch, arg int) {
	if r.noted[l.kernel.params[arg]] {
		return
	}
	r.noted[l.kernel.params[arg]] = true
	note := fmt.Sprintf("argument %d of launch %d, of %s, is a pointer, %#x, that lies in no memory that CUDA gave out",
		arg, r.launches, shortName(l.kernel.name), binary.LittleEndian.Uint64(l.Args[arg]))
	r.strays = append(r.strays, note)
	if !slices.ContainsFunc([]string{"cublas", "cusparse", "cudnn", "cusolver", "cutlass"}, func(library string) bool { return strings.Contains(l.kernel.name, library) }) {
		r.warnf("The %s. The workspace is right only for data with which the kernel does not use it.", note)
	}
}

// takeResult copies what the function returned to a buffer of its own, since it lies among scratch memory.
func (r *resolver) takeResult(result Range) error {
	from, found := r.find(result.Address)
	if !found || from.offset+result.Size > from.buffer.span.Size {
		return fmt.Errorf("%s is not in the memory of the GPU that was recorded", result.Name)
	}
	b := &buffer{span: result, result: true}
	b.Type, b.Shape = result.Type, result.Shape
	var last []segment
	for _, s := range r.steps {
		if t := s.transfer; t != nil && t.final && t.from.buffer == from.buffer {
			last = append(last, segment{t.from.offset, t.data})
		}
	}
	b.seen = []segment{{0, flatten(last, from.offset, result.Size)}}
	r.buffers = append(r.buffers, b)
	r.steps = append(r.steps, step{transfer: &transfer{to: place{buffer: b}, from: from, Extent: calls.Extent{Width: result.Size, Height: 1, Depth: 1}}})
	return nil
}
