package compiler

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gplan-dev/gplan/graph"
)

// The lines at the top of a committed file.
const (
	titleLine  = "// Written by `gplan compile`. Do not edit.\n"
	sourceTag  = "// source: "
	contentTag = "// content: "
	nameTag    = "// name: "
)

// portableVersion is the PTX ISA of CUDA 12.8, the oldest driver that gplan supports.
const portableVersion = 87

// errStale is wrapped by the error for committed PTX that is absent, edited, or not of this source.
var errStale = errors.New("run `gplan compile`")

// WriteCommitted compiles CUDA C++ for compute_75 and writes the PTX to
// req.Committed. It reports whether that changed the file.
func WriteCommitted(req Request) (changed bool, err error) {
	req = req.portable()
	files := new(fileSet)
	text, err := req.source(files)
	if err != nil {
		return false, err
	}
	_, obj, err := compileCUDA(req, text, files)
	if err != nil {
		return false, err
	}
	j, err := prepare(req, text, files)
	if err != nil {
		return false, err
	}
	var body strings.Builder
	for _, name := range slices.Sorted(maps.Keys(obj.Lowered)) {
		fmt.Fprintf(&body, "%s%s %s\n", nameTag, name, obj.Lowered[name])
	}
	body.WriteString(withVersionAtMost(obj.PTX, portableVersion))
	content := fmt.Sprintf("%s%s%s\n%s%s\n%s", titleLine, sourceTag, j.fingerprint(), contentTag, wordsDigest(body.String()), &body)
	if old, err := files.read(req.Committed, true); err == nil && old == content {
		return false, nil
	}
	if err := os.MkdirAll(filepath.Dir(req.Committed), 0o777); err != nil {
		return false, err
	}
	return true, renameio.WriteFile(req.Committed, []byte(content), 0o666)
}

// CheckCommitted returns nil if req.Committed is what a request's source, headers,
// options and names compile to, and otherwise an errStale. It needs no NVRTC.
func CheckCommitted(req Request) error {
	files := new(fileSet)
	text, err := req.source(files)
	if err == nil {
		_, _, err = readCommitted(req, text, files)
	}
	return err
}

// portable is the request that committed PTX answers, on any machine.
func (req Request) portable() Request {
	req.Target, req.LineInfo = graph.Target{}, false
	return req.canonical()
}

// fingerprint covers the code that NVRTC is given, and so neither comments, host code nor paths.
func (j *job) fingerprint() graph.Digest {
	return digestOf(slices.Concat([]string{j.unit.Tokens, "defines"}, slices.Sorted(slices.Values(j.defines)), []string{"options"}, j.options)...)
}

// wordsDigest survives editors and hooks that trim white space.
func wordsDigest(text string) graph.Digest { return digestOf(strings.Join(strings.Fields(text), " ")) }

// useCommitted stands in for NVRTC, whose absence is missing.
func useCommitted(req Request, text string, files *fileSet, missing error) (*job, object, error) {
	j, obj, err := readCommitted(req, text, files)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = missing
	case errors.Is(err, errStale):
		err = fmt.Errorf("%w. But %w", err, missing)
	}
	return j, obj, err
}

func readCommitted(req Request, text string, files *fileSet) (*job, object, error) {
	j, err := prepare(req.portable(), text, files)
	if err != nil {
		return nil, object{}, err
	}
	shown := filepath.Join(filepath.Base(filepath.Dir(req.Committed)), filepath.Base(req.Committed))
	stale := func(why string) (*job, object, error) {
		return nil, object{}, fmt.Errorf("%s is stale, as %s: %w", shown, why, errStale)
	}
	content, err := files.read(req.Committed, true)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, object{}, fmt.Errorf("%s: %w: %w", shown, fs.ErrNotExist, errStale)
	} else if err != nil {
		return nil, object{}, err
	}
	lines := strings.SplitN(content, "\n", 4)
	if len(lines) < 4 || lines[2] != contentTag+wordsDigest(lines[3]).String() {
		return stale("it has been edited")
	}
	if lines[1] != sourceTag+j.fingerprint().String() {
		return stale("the source, a header or an option has changed")
	}
	obj := object{PTX: content, Lowered: map[string]string{}}
	for line := range strings.Lines(lines[3]) {
		pair, ok := strings.CutPrefix(strings.TrimSpace(line), nameTag)
		if !ok {
			break
		}
		name, symbol, _ := strings.Cut(pair, " ")
		obj.Lowered[name] = symbol
	}
	for _, name := range j.names {
		if obj.Lowered[squeezed(name)] == "" {
			return stale("it lacks " + name)
		}
	}
	return j, obj, nil
}

// withVersionAtMost lowers the .version of NVRTC's PTX. NVRTC writes its own
// whatever the code uses, and a driver refuses any that is newer than itself.
// Targets that 8.7 does not have keep their version.
func withVersionAtMost(text string, most int) string {
	before, rest, _ := strings.Cut(text, "\n.version ")
	version, after, _ := strings.Cut(rest, "\n.target sm_")
	current, err := strconv.Atoi(strings.Replace(version, ".", "", 1))
	var arch int
	if _, scanErr := fmt.Sscanf(after[:min(len(after), 4)], "%d", &arch); err != nil || scanErr != nil || current <= most || arch > fallbackArch && arch != 100 && arch != 120 {
		return text
	}
	return fmt.Sprintf("%s\n.version %d.%d\n.target sm_%s", before, most/10, most%10, after)
}
