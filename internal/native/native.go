// Package native is the process as native code meets it: it finds and loads
// shared libraries, and keeps addresses free for arenas.
package native

import (
	"runtime"

	"github.com/ebitengine/purego"
)

// Open is dlopen. It stays on one thread, since that is where the loader keeps its error.
func Open(path string, mode int) (uintptr, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return purego.Dlopen(path, mode)
}
