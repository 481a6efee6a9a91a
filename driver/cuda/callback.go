package cuda

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/ebitengine/purego"
)

// callback is the function of a Host node, which CUDA knows by its id.
//
// The registry holds it weakly. Each graph, ExecGraph and unfinished stream
// that may still call it holds it strongly, so it goes when the last of them does.
type callback struct {
	id   uintptr
	call func()
}

var (
	callbacks    sync.Map // from id to weak.Pointer[callback]
	lastCallback atomic.Uintptr
)

// trampoline is the C function behind every callback: a process can make only 2,000.
var trampoline = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(id uintptr) {
		if entry, ok := callbacks.Load(id); ok {
			if c := entry.(weak.Pointer[callback]).Value(); c != nil {
				c.call()
			}
		}
	})
})

func newCallback(call func()) *callback {
	c := &callback{id: lastCallback.Add(1), call: call}
	callbacks.Store(c.id, weak.Make(c))
	runtime.AddCleanup(c, func(id uintptr) { callbacks.Delete(id) }, c.id)
	return c
}
