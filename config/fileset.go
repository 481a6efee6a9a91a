package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/config/internal/eval"
	"github.com/gplan-dev/gplan/config/internal/value"
)

// search finds the regular files that match a pattern. It follows links, and pays for every name that it looks at.
type search struct {
	args    eval.Args
	loader  *Loader
	root    string
	matches []value.Value
	// above are the folders that a ** is inside, to which a link must not lead it back.
	above []fs.FileInfo
}

func callFileSet(a eval.Args) value.Value {
	pattern := a.Text(1)
	if len(pattern) > longestPath || filepath.IsAbs(pattern) {
		return a.Fail(1, "a pattern is relative to the folder, and has at most %d bytes", longestPath)
	} else if _, err := filepath.Match(pattern, ""); err != nil {
		return a.Fail(1, "%.100q is not a pattern, such as \"*.npy\" or \"**/w[0-9].{npy,npz}\"", pattern)
	}
	return ask(a, "set", pattern, func(l *Loader, root string) (value.Value, error) {
		s := search{args: a, loader: l, root: root}
		err := s.alternatives(pattern)
		return value.OfSet(s.matches), err
	})
}

// alternatives searches for each pattern that the braces stand for.
func (s *search) alternatives(pattern string) error {
	end := strings.IndexByte(pattern, '}')
	start := strings.LastIndexByte(pattern[:max(end, 0)], '{')
	if !s.args.Afford(float64(stepsPerFile + len(pattern))) {
		return eval.ErrExhausted
	} else if start < 0 {
		return s.walk(".", strings.Split(filepath.Clean(pattern), "/"))
	}
	for choice := range strings.SplitSeq(pattern[start+1:end], ",") {
		if err := s.alternatives(pattern[:start] + choice + pattern[end+1:]); err != nil {
			return err
		}
	}
	return nil
}

// walk matches the rest of a pattern, a folder at a time, from a path relative to the root.
func (s *search) walk(name string, rest []string) error {
	if !s.args.Afford(stepsPerFile) {
		return eval.ErrExhausted
	}
	path := filepath.Join(s.root, name)
	if len(rest) > 0 && !strings.ContainsAny(rest[0], `*?[\`) {
		s.loader.watch(filepath.Join(path, rest[0]))
		return s.walk(filepath.Join(name, rest[0]), rest[1:])
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return err
	case err != nil:
	case len(rest) == 0 && info.Mode().IsRegular():
		s.loader.watch(path)
		s.matches = append(s.matches, value.OfString(name))
	case len(rest) == 0 || !info.IsDir():
	case rest[0] != "**":
		return s.list(name, rest[0], rest[1:])
	case !slices.ContainsFunc(s.above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		here := rest[1:]
		if len(here) == 0 {
			here = []string{"*"}
		}
		outer := s.above
		defer func() { s.above = outer }()
		s.above = nil
		if err := s.walk(name, here); err != nil {
			return err
		}
		s.above = append(outer, info)
		return s.list(name, "*", rest)
	}
	return nil
}

// list walks on from the entries of a folder that match. As in a shell, a wildcard passes over hidden ones, such as .gplan.
func (s *search) list(folder, pattern string, rest []string) error {
	if wanted := filepath.Join(s.root, folder, pattern); len(rest) > 0 {
		s.loader.watch(wanted + "/")
	} else {
		s.loader.watch(wanted)
	}
	entries, err := os.ReadDir(filepath.Join(s.root, folder))
	if err != nil {
		return err
	} else if !s.args.Afford(float64(len(entries) * (eval.StepsPerElement + len(pattern)))) {
		return eval.ErrExhausted
	}
	for _, entry := range entries {
		matches, err := filepath.Match(pattern, entry.Name())
		if matches && (entry.Name()[0] != '.' || pattern[0] == '.') {
			err = s.walk(filepath.Join(folder, entry.Name()), rest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
