// Package native finds and loads shared libraries.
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
