//go:build linux

// Package recorder writes down what the process that it is loaded into asks of the GPU.
//
// CUPTI calls it before and after each function of the driver that watch.go lists. It follows
// code, memory and graphs all the time, but writes a record only while a window is open.
// Threads take turns at those functions, so the record has the order in which the driver got them.
package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/gplan-dev/gplan/internal/calls"
	"github.com/gplan-dev/gplan/internal/native"
)

// recorder gives each call its turn, and passes it to the part that follows such calls.
type recorder struct {
	gpu       *gpu
	code      *code
	recording *recording
	watched   map[uint32]*watch
	// deaf is why CUPTI does not report all the watched functions, if it does not.
	deaf error

	// turn is held from before a call until after it, by the thread whose id is in holder.
	turn   sync.Mutex
	holder atomic.Int64
	call   call
}

// call is the one whose turn it is.
type call struct {
	*watch
	correlation     uint32
	context, stream address
	captured        bool
	launches        int64
	// inDriver is false while the recorder runs, whose own calls CUPTI reports with the same correlation.
	inDriver bool
	// finish records its work, once the driver has accepted that.
	finish func() error
}

var (
	subscribing sync.Mutex
	active      atomic.Pointer[recorder]
)

// Subscribe starts following the process, unless that has been done. Callback is a C function
// with CUPTI's signature, which calls Callback unless the process has forked.
func Subscribe(callback uintptr) error {
	subscribing.Lock()
	defer subscribing.Unlock()
	if r := active.Load(); r != nil {
		return r.deaf
	}
	driver, err := native.Open("libcuda.so.1", purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("recording needs an NVIDIA GPU: %w", err)
	}
	cupti, err := openCUPTI()
	if err != nil {
		return err
	}
	subscriber, err := get[uintptr](cupti, "cuptiSubscribe", address(callback))
	if hasCode(err, errorMultipleSubscribers) {
		return errors.New("another profiler holds CUPTI, which takes one subscriber; run without Nsight, compute-sanitizer and PyTorch's profiler")
	} else if err != nil {
		return err
	}
	r, table := newRecorder(driver)
	const mostFunctions = 2048
	for id := range uint32(mostFunctions) {
		var name address
		if cupti.call("cuptiGetCallbackName", domainDriver, uintptr(id), uintptr(unsafe.Pointer(&name))) != nil || name == 0 {
			continue
		}
		if w, watched := watchFor(table, text(name)); watched {
			r.watched[id] = &w
		}
	}
	active.Store(r)
	for id := range r.watched {
		r.deaf = cmp.Or(r.deaf, cupti.call("cuptiEnableCallback", 1, subscriber, domainDriver, uintptr(id)))
	}
	for _, id := range []uintptr{resourceModuleLoaded, resourceModuleUnloading} {
		r.deaf = cmp.Or(r.deaf, cupti.call("cuptiEnableCallback", 1, subscriber, domainResource, id))
	}
	return r.deaf
}

// newRecorder also returns the table of functions, whose rows lead to this recorder's parts.
func newRecorder(driver uintptr) (*recorder, map[string]watch) {
	r := &recorder{watched: map[uint32]*watch{}, gpu: &gpu{library: library{handle: driver}}, recording: &recording{}}
	m := &memory{gpu: r.gpu, arrays: map[address]*allocation{}, dropped: func(a *allocation) {
		if r.recording.window != nil {
			r.recording.window.drop(a)
		}
	}}
	r.code = &code{
		gpu: r.gpu, memory: m, modules: map[address]*module{}, kernels: map[[2]address]*kernel{},
		loader: loader{loaded: map[uint32]*cubin{}, latest: map[int]*cubin{}},
	}
	p := &process{gpu: r.gpu, memory: m, textures: &textures{memory: m, live: map[address]*calls.Texture{}}, limits: &limits{}}
	r.recording.process = p
	read := &workReader{code: r.code, memory: m}
	graphs := &instances{reader: &graphReader{gpu: r.gpu, work: read}, memory: m, recording: r.recording, graphs: map[address][]*node{}}
	return r, watches(p, r.code, read, &memoryCalls{gpu: r.gpu, memory: m, recording: r.recording, call: &r.call}, graphs)
}

// Inject records the process as gplan import has asked in its environment. A failure goes into the record.
func Inject(callback uintptr) {
	folder := os.Getenv(calls.FolderVariable)
	if folder == "" {
		return
	}
	s := &schedule{dir: filepath.Join(folder, strconv.Itoa(os.Getpid()))}
	s.skip, _ = strconv.ParseInt(os.Getenv(calls.SkipVariable), 10, 64) // zero if it is not set
	s.launches, _ = strconv.ParseInt(os.Getenv(calls.LaunchesVariable), 10, 64)
	if err := Subscribe(callback); err != nil {
		if w, createErr := calls.Create(s.dir); createErr == nil {
			_ = w.Close(calls.End{Failure: err.Error()}) // gplan import also refuses an empty record
		}
		return
	}
	r := active.Load()
	defer r.takeTurn()()
	r.recording.schedule = s
	if s.skip == 0 {
		r.fail(r.recording.open(s.dir))
	}
}

// Exit closes the window of a process that is ending.
func Exit() {
	r := active.Load()
	if r == nil || r.holder.Load() == int64(unix.Gettid()) {
		return
	}
	defer r.takeTurn()()
	r.code.forgetUnloaded()
	if s := r.recording.schedule; s != nil && r.recording.window == nil {
		s.skipped = s.seen
		r.fail(r.recording.open(s.dir))
	}
	r.recording.close(calls.End{})
}

// Begin opens a window, whose record is the new folder dir. The caller has waited for the GPU's earlier work.
func Begin(dir string) error {
	r := active.Load()
	defer r.takeTurn()()
	if r.recording.window != nil || r.recording.schedule != nil {
		return errors.New("the process is already being recorded")
	}
	r.recording.failure = nil
	return r.recording.open(dir)
}

// End closes the window that Begin opened. The record has what the memory at these addresses then holds.
func End(results []uint64) error {
	r := active.Load()
	defer r.takeTurn()()
	if r.recording.window != nil {
		r.fail(r.recording.window.keep(results))
	}
	r.recording.close(calls.End{Cut: true})
	return r.recording.failure
}

func (r *recorder) takeTurn() (release func()) {
	r.turn.Lock()
	r.holder.Store(int64(unix.Gettid()))
	return r.endTurn
}

func (r *recorder) endTurn() {
	r.call = call{}
	r.holder.Store(0)
	r.turn.Unlock()
}

// fail ends the recording, if there is an error. The program goes on.
func (r *recorder) fail(err error) {
	if err != nil && r.recording.window != nil {
		if r.call.watch != nil {
			err = fmt.Errorf("%s: %w", r.call.name, err)
		}
		r.recording.close(calls.End{Failure: err.Error()})
	}
}

// Callback takes what CUPTI reports.
func Callback(domain, id uint32, data unsafe.Pointer) {
	r := active.Load()
	if domain == domainResource {
		r.code.loader.report(id, (*resourceData)(data).module)
		return
	}
	w, d := r.watched[id], (*callbackData)(data)
	switch held := r.holder.Load() == int64(unix.Gettid()); {
	case w == nil:
	case held && d.site != siteEnter && r.call.inDriver && r.call.watch == w && r.call.correlation == d.correlation:
		r.call.inDriver = false
		if *d.status == 0 {
			r.fail(r.leave(params{d.params}))
		}
		r.endTurn()
	case held: // the recorder or the driver made this call
	case w.waits && d.site != siteEnter && *d.status == 0:
		defer r.takeTurn()()
		if r.recording.window != nil {
			r.fail(r.recording.window.hostWaited())
		}
	case !w.waits && d.site == siteEnter:
		r.takeTurn()
		r.call = call{watch: w, correlation: d.correlation, context: d.context}
		r.fail(r.enter(params{d.params}))
		r.call.inDriver = true
	}
}

func (r *recorder) enter(p params) error {
	c := &r.call
	r.code.loader.takeLatest()
	r.code.forgetUnloaded()
	if c.watch.stream != nil {
		c.stream = c.watch.stream(p)
	}
	if c.stream == 0 && c.perThread {
		c.stream = streamPerThread
	}
	c.captured = c.watch.stream != nil && r.gpu.captures > 0 && r.gpu.capturing(c.stream)
	if c.captured {
		return nil
	}
	if c.watch.launches != nil && r.recording.schedule != nil {
		c.launches = c.watch.launches(p)
		if err := r.recording.keepSchedule(c.launches); err != nil {
			return err
		}
	}
	if c.before != nil {
		return c.before(p)
	} else if c.work != nil && r.recording.window != nil {
		var err error
		c.finish, err = r.recording.window.prepare(c.name, c.context, c.stream, c.work(p))
		return err
	}
	return nil
}

func (r *recorder) leave(p params) error {
	c := &r.call
	if c.captured {
		return nil
	}
	if r.recording.schedule != nil {
		r.recording.schedule.seen += c.launches
	}
	if c.finish != nil && r.recording.window != nil {
		if err := c.finish(); err != nil {
			return err
		}
	}
	if c.after != nil {
		return c.after(p)
	}
	return nil
}
