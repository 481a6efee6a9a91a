//go:build linux

package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gplan-dev/gplan/internal/calls"
)

// window is a record that is being written. Memory enters it when work can first reach it,
// so its size follows the window and not the process.
type window struct {
	*process
	out *calls.Writer
	// err is the first failure to write, or to read the GPU. Nothing is written after it.
	err error

	modules map[*module]int
	kernels map[*kernel]int
	sampled map[*calls.Texture]bool
	reached map[*allocation]*tracked
	// exposed lists the host-visible memory whose address a kernel has had, or could find in memory.
	// Any later kernel may touch it, since an earlier one may have stored that address.
	exposed []*tracked
	// unread lists the host-visible memory that the GPU has changed since the host last waited.
	unread []*tracked

	// context and device are those of the latest work.
	context address
	device  int32
	// copiedBack says that the host has seen some result.
	copiedBack bool
}

// tracked is an allocation that the record has.
type tracked struct {
	*allocation
	// launched says that a kernel may have written it.
	launched bool
	// exposed says that it is in the window's list of that name.
	exposed bool
	// batch is the latest that has it among its shared memory.
	batch *batch
	// shadow is what host-visible memory held after the last work that touched it.
	shadow []byte
	// changed says that the GPU has changed host-visible memory.
	changed bool
}

func openWindow(p *process, dir string) (*window, error) {
	out, err := calls.Create(dir)
	if err != nil {
		return nil, err
	}
	return &window{
		process: p, out: out, device: -1,
		modules: map[*module]int{}, kernels: map[*kernel]int{}, sampled: map[*calls.Texture]bool{}, reached: map[*allocation]*tracked{},
	}, nil
}

func (w *window) check(err error) { w.err = cmp.Or(w.err, err) }

func (w *window) add(e calls.Event) {
	if w.err == nil {
		w.err = w.out.Add(e)
	}
}

func (w *window) store(produce func(io.Writer) error) (stored calls.Bytes) {
	if w.err == nil {
		stored, w.err = w.out.Store(produce)
	}
	return stored
}

func (w *window) storeBytes(data []byte) calls.Bytes {
	return w.store(func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// prepare records the memory that some work will start from. It returns what records the work itself, once that is queued.
func (w *window) prepare(call string, context, stream address, list []work) (finish func() error, err error) {
	if i := slices.IndexFunc(list, func(k work) bool { return k.refusal != nil }); i >= 0 {
		return func() error { return list[i].refusal }, nil
	}
	w.check(w.useContext(context))
	b := batch{window: w, call: call, stream: stream}
	for _, k := range list {
		b.prepare(k)
	}
	b.takeHostWrites()
	return b.finish, w.err
}

func (w *window) useContext(context address) error {
	if context == w.context || context == 0 {
		return nil
	}
	device, err := get[int32](&w.gpu.library, "cuCtxGetDevice")
	if err == nil && w.device >= 0 && device != w.device {
		return fmt.Errorf("the program uses GPUs %d and %d, and an import takes one; CUDA_VISIBLE_DEVICES can hide the others", w.device, device)
	}
	w.context, w.device = context, device
	return err
}

func (w *window) moduleNumber(m *module) int {
	number, known := w.modules[m]
	if !known {
		number = len(w.modules)
		w.modules[m] = number
		w.add(calls.Event{Module: &calls.Module{Cubin: w.storeBytes(m.cubin.image)}})
	}
	return number
}

func (w *window) kernelNumber(k *kernel) int {
	number, known := w.kernels[k]
	if !known {
		number = len(w.kernels)
		w.kernels[k] = number
		w.add(calls.Event{Kernel: &calls.Kernel{Module: w.moduleNumber(k.module), Entry: k.entry, Params: k.sizes}})
	}
	return number
}

// lastLook records what the host may have read in place from memory that is going. If the program has
// copied nothing back, it also records what kernels left there, which is then all that can be compared.
func (w *window) lastLook(going []*allocation) error {
	for _, a := range going {
		w.lastRead(w.reached[a])
	}
	if !w.copiedBack {
		w.addFinals(going)
	}
	return w.err
}

func (w *window) lastRead(t *tracked) {
	if t != nil && t.changed {
		t.changed = false
		w.hostRead(t, 0, t.size)
	}
}

func (w *window) addFinals(list []*allocation) {
	list = slices.DeleteFunc(slices.Clone(list), func(a *allocation) bool { return w.reached[a] == nil || !w.reached[a].launched })
	if len(list) == 0 || w.context == 0 || w.gpu.captures > 0 {
		return
	}
	err := w.gpu.within(w.context, func() error {
		if err := w.gpu.settle(); err != nil {
			return err
		}
		for _, a := range list {
			contents := w.store(func(to io.Writer) error { return w.memory.writeTo(to, a) })
			w.add(calls.Event{Final: &calls.Final{Address: a.start, Contents: contents}})
		}
		return nil
	})
	// In a process that is ending, the runtime may have let go of the context, and releasing saw to this then.
	if !hasCode(err, errorDeinitialized) && !hasCode(err, errorContextDestroyed) {
		w.check(err)
	}
}

// keep has the record end with the contents of the memory at some addresses.
func (w *window) keep(addresses []address) error {
	if w.context == 0 {
		return errors.New("the function did no work on the GPU")
	}
	w.check(w.gpu.within(w.context, func() error {
		for _, a := range addresses {
			if found := w.memory.discover(a); found != nil {
				w.reach(found)
			}
		}
		return nil
	}))
	for _, t := range w.reached {
		t.launched = true
	}
	return w.err
}

func (w *window) drop(a *allocation) {
	if t := w.reached[a]; t != nil {
		w.lastRead(t)
		is := func(other *tracked) bool { return other == t }
		w.exposed, w.unread = slices.DeleteFunc(w.exposed, is), slices.DeleteFunc(w.unread, is)
		delete(w.reached, a)
		w.add(calls.Event{Free: a.start})
	}
}

func (w *window) close(end calls.End) error {
	if end.Failure == "" {
		if w.limits.largest != (calls.Event{}) {
			w.add(w.limits.largest)
		}
		if end.Cut {
			w.addFinals(w.memory.live)
		} else {
			_ = w.lastLook(w.memory.live) // it returns w.err
		}
		if w.err != nil {
			end.Failure = w.err.Error()
		}
	}
	if err := w.out.Close(end); err != nil || end.Failure == "" {
		return err
	}
	return errors.New(end.Failure)
}
