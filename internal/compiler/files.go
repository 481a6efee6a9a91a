package compiler

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gplan-dev/gplan/graph"
)

const (
	maxTextBytes   = 64 << 20
	maxBinaryBytes = 1 << 30
	// settleTime is how old a file's times must be to prove that no edit shares their clock tick.
	settleTime = 2 * time.Second
)

// fileSet reads files, and can later tell whether any has changed, appeared or gone.
type fileSet struct {
	// seen is each path as it was first read.
	seen []seenFile
	has  map[string]bool
}

type seenFile struct {
	path   string
	text   bool
	absent bool
	stamp  graph.Stamp
	digest graph.Digest
}

// read returns a file's bytes or, for text, its UTF-8 with plain line ends.
func (s *fileSet) read(path string, text bool) (string, error) {
	file := seenFile{path: path, text: text}
	content, err := file.read()
	if !s.has[path] {
		if s.has == nil {
			s.has = map[string]bool{}
		}
		s.seen, s.has[path] = append(s.seen, file), true
	}
	return content, err
}

func (f *seenFile) read() (string, error) {
	stamp, err := stampOf(f.path)
	if f.absent = err != nil; f.absent {
		return "", err
	}
	settled := time.Since(time.Unix(0, max(stamp.Modified, stamp.Changed))) > settleTime
	limit := int64(maxBinaryBytes)
	if f.text {
		limit = maxTextBytes
	}
	if stamp.Size > limit {
		return "", fmt.Errorf("%s is over the limit of %d MiB", f.path, limit>>20)
	}
	data, err := os.ReadFile(f.path)
	if err != nil {
		return "", err
	}
	content := string(data)
	if f.text {
		if content, _, err = transform.String(unicode.BOMOverride(transform.Nop), content); err != nil {
			return "", fmt.Errorf("%s: %w", f.path, err)
		}
		content = plainLineEnds(content)
	}
	f.digest, f.stamp = digestOf(content), graph.Stamp{}
	if settled {
		f.stamp = stamp
	}
	return content, nil
}

// stampOf counts anything but a regular file as absent: reading a pipe might never end.
func stampOf(path string) (graph.Stamp, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	if errors.Is(err, unix.ENOTDIR) {
		err = unix.ENOENT
	}
	if err != nil {
		return graph.Stamp{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if st.Mode&unix.S_IFMT != unix.S_IFREG {
		return graph.Stamp{}, fmt.Errorf("%s is not a regular file: %w", path, fs.ErrNotExist)
	}
	return graph.Stamp{Size: st.Size, Inode: st.Ino, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}, nil
}

func (s *fileSet) unchanged() bool {
	for i, old := range s.seen {
		stamp, err := stampOf(old.path)
		if old.absent != (err != nil) {
			return false
		}
		if old.absent || stamp == old.stamp {
			continue
		}
		now := old
		if _, err := now.read(); err != nil || now.digest != old.digest {
			return false
		}
		s.seen[i] = now
	}
	return true
}

// inputs lists the files that were found.
func (s *fileSet) inputs() []graph.Input {
	var inputs []graph.Input
	for _, file := range s.seen {
		if !file.absent {
			inputs = append(inputs, graph.Input{Path: file.path, Digest: file.digest})
		}
	}
	return inputs
}

func plainLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// digestOf hashes one part as it is, and several so that their boundaries count.
func digestOf(parts ...string) graph.Digest {
	hash := sha256.New()
	for _, part := range parts {
		if len(parts) > 1 {
			fmt.Fprintf(hash, "%d:", len(part))
		}
		hash.Write([]byte(part))
	}
	return graph.Digest(hash.Sum(nil))
}
