// Package follow waits for files to be saved, whether in place or by rename.
package follow

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// change is news of one path.
type change struct {
	// path is empty where events were lost.
	path string
	// whole says that a file was closed or renamed into place. Any other change may be half of a save.
	whole bool
}

// quiet is how long a change that may be half of a save is given for its other half.
const quiet = 100 * time.Millisecond

// Files follows a set of paths. It watches their folders, since a save by rename replaces the file.
type Files struct {
	source  *source
	changes chan change
	done    chan struct{}

	paths   []string
	watched map[string]bool
}

// New returns Files that follow nothing yet.
func New() (f *Files, err error) {
	f = &Files{changes: make(chan change, 256), done: make(chan struct{})}
	f.source, err = newSource(func(c change) {
		select {
		case f.changes <- c:
		case <-f.done:
		}
	})
	return f, err
}

// Close stops following.
func (f *Files) Close() error {
	close(f.done)
	return f.source.close()
}

// Wait returns once one of the paths, which are absolute, has changed since the
// last call. For a path that is new to it, that is since the given time. A folder
// changes with its .hcl files.
func (f *Files) Wait(ctx context.Context, paths []string, since time.Time) error {
	if !slices.Equal(paths, f.paths) {
		if missed, err := f.watch(paths, since); missed || err != nil {
			return err
		}
	}
	unfinished := map[string]bool{}
	var settled <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-settled:
			// A folder may have come or gone, so all are looked up again.
			f.paths = nil
			return nil
		case c := <-f.changes:
			if c.path != "" && !f.watched[c.path] && !(filepath.Ext(c.path) == ".hcl" && f.watched[filepath.Dir(c.path)]) {
				continue
			}
			if unfinished[c.path] = true; c.whole {
				delete(unfinished, c.path)
			}
			if len(unfinished) == 0 {
				return nil
			}
			settled = time.After(quiet)
		}
	}
}

// watch reports whether a path that was not yet followed changed after since.
func (f *Files) watch(paths []string, since time.Time) (missed bool, err error) {
	watched := map[string]bool{}
	for _, path := range paths {
		// An edit to a link's target shows only in the target's folder.
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			watched[target] = true
			if err := f.source.add(filepath.Dir(target)); err != nil {
				return false, err
			}
		}
		// A missing file is followed from the nearest folder that exists.
		dir := path
		for info, err := os.Stat(dir); err != nil || !info.IsDir(); info, err = os.Stat(dir) {
			watched[dir], dir = true, filepath.Dir(dir)
		}
		if err := f.source.add(dir); err != nil {
			return false, err
		}
		watched[path] = true
		info, err := os.Stat(path)
		missed = missed || err == nil && !f.watched[path] && !info.IsDir() && info.ModTime().After(since) && info.ModTime().Before(time.Now())
	}
	f.paths, f.watched = slices.Clone(paths), watched
	return missed, nil
}
