package daemon

import (
	"os"
	"syscall"

	"github.com/gplan-dev/gplan/cmd/gplan/internal/workspace"
)

// whereabouts watches that the files by which a daemon is found are still there.
type whereabouts struct {
	at           workspace.Location
	socketPath   string
	lock, socket os.FileInfo
	// missing counts the latest looks at which something was not.
	missing   int
	relocated bool
	// deleted says that there is nowhere left to save to.
	deleted bool
}

func (w *worker) locate() *whereabouts {
	// A file that is already gone matches nothing, and is dealt with as missing.
	where := &whereabouts{at: w.at}
	where.socketPath, _ = socketPath(w.at)
	where.lock, _ = os.Stat(lockPath(w.at))
	where.socket, _ = os.Stat(where.socketPath)
	return where
}

// check reports whether no command can find the daemon any more, so that it should save and exit.
func (where *whereabouts) check(w *workspace.Workspace) (astray bool) {
	_, configErr := os.Stat(where.at.Path)
	locked := sameFile(lockPath(where.at), where.lock)
	if configErr == nil && locked && sameFile(where.socketPath, where.socket) {
		where.missing = 0
		return false
	}
	if where.missing++; where.missing < looksUntilGone {
		return false
	}
	if locked || where.relocated {
		return true
	}
	// The working folder is the state's, and so has followed it if it moved.
	dir, err := syscall.Getwd()
	if _, lockErr := os.Stat(lockPath(where.at)); err != nil && (configErr != nil || lockErr == nil) {
		where.deleted = true
		return true
	} else if err != nil {
		dir = where.at.StateDir
	}
	where.relocated = w.Relocate(dir) == nil
	return where.relocated
}

// removeSocket leaves alone one that a newer daemon has put under the same name.
func (where *whereabouts) removeSocket() {
	if sameFile(where.socketPath, where.socket) {
		os.Remove(where.socketPath)
	}
}
