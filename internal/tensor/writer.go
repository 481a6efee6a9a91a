package tensor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/gplan-dev/gplan/graph"
)

// Writer takes one tensor's bytes in order, in pieces of any size.
// NumPy has no bf16, so .npy gets such a tensor as f32, which loses nothing.
type Writer struct {
	name          string
	written, size int64
	encoder       io.Writer
	// finish, if set, follows the last byte.
	finish func() error
	file   *renameio.PendingFile
}

// CheckOutput reports why a tensor cannot be saved in the format of path's extension.
func CheckOutput(path string, t graph.Type, shape graph.Shape) error {
	switch format := FormatOf(path); format {
	case graph.PNG:
		return named(path, checkImage(t, shape))
	case graph.NPZ, graph.Text:
		return fmt.Errorf("%s: gplan writes .npy, .safetensors, .png and raw files, not %s", path, format)
	}
	return nil
}

// Create starts a file in the format of path's extension, making its folders.
// Key names the tensor in a .safetensors file. Nothing is at path until Commit.
func Create(path, key string, t graph.Type, shape graph.Shape) (*Writer, error) {
	if err := CheckOutput(path, t, shape); err != nil {
		return nil, err
	}
	file, err := createPending(path, 0o666)
	if err != nil {
		return nil, err
	}
	w := &Writer{name: path, file: file}
	if err := w.begin(file, FormatOf(path), key, t, shape); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// CreateStream starts a .npy array on a stream, which errors call name.
func CreateStream(stream io.Writer, name string, t graph.Type, shape graph.Shape) (*Writer, error) {
	w := &Writer{name: name}
	return w, w.begin(stream, graph.NPY, "", t, shape)
}

func (w *Writer) begin(out io.Writer, format graph.Format, key string, t graph.Type, shape graph.Shape) error {
	w.size, w.encoder = shape.Length()*t.Size(), out
	if format == graph.PNG {
		encoder, err := newPNGEncoder(out, t, shape)
		w.encoder, w.finish = encoder, encoder.finish
		return named(w.name, err)
	}
	if format == graph.NPY && t == graph.BF16 {
		w.encoder = &bf16Widener{out: out}
	}
	_, err := out.Write(fileHeader(format, key, t, shape, 0))
	return named(w.name, err)
}

// fileHeader is what precedes the elements, padded to minSize if there is anything.
func fileHeader(format graph.Format, key string, t graph.Type, shape graph.Shape, minSize int) []byte {
	switch {
	case format == graph.NPY && t == graph.BF16:
		return npyHeader(graph.F32, shape, minSize)
	case format == graph.NPY:
		return npyHeader(t, shape, minSize)
	case format == graph.Safetensors:
		return encodeSafetensorsHeader(map[string]safetensor{key: newSafetensor(t, shape, 0)}, nil, minSize)
	}
	return nil
}

func (w *Writer) Write(p []byte) (int, error) {
	if int64(len(p)) > w.size-w.written {
		return 0, fmt.Errorf("%s: given more than the tensor's %d bytes", w.name, w.size)
	}
	if _, err := w.encoder.Write(p); err != nil {
		return 0, named(w.name, err)
	}
	w.written += int64(len(p))
	return len(p), nil
}

// Commit ends the tensor, and puts a file in its place by rename.
func (w *Writer) Commit() (err error) {
	if w.written != w.size {
		return fmt.Errorf("%s: given %d of the tensor's %d bytes", w.name, w.written, w.size)
	}
	if w.finish != nil {
		err = w.finish()
	}
	if err == nil && w.file != nil {
		err = w.file.CloseAtomicallyReplace()
	}
	return named(w.name, err)
}

// Close discards a file that was not committed.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Cleanup()
}

// createPending starts a file that will replace path, or what path links to.
func createPending(path string, permissions fs.FileMode) (*renameio.PendingFile, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, named(path, errors.New("exists, and is not a regular file"))
	}
	target, _ := filepath.EvalSymlinks(path) // fails for a new file
	target = cmp.Or(target, path)
	folder := filepath.Dir(target)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, named(path, err)
	}
	file, err := renameio.NewPendingFile(target, renameio.WithTempDir(folder), renameio.WithPermissions(permissions), renameio.WithExistingPermissions())
	return file, named(path, err)
}

// bf16Widener writes bf16 as f32, by putting two zero bytes before each element.
type bf16Widener struct {
	out       io.Writer
	midway    bool
	converted []byte
}

func (w *bf16Widener) Write(p []byte) (int, error) {
	for done := 0; done < len(p); done += chunkSize {
		w.converted = w.converted[:0]
		for _, b := range p[done:min(done+chunkSize, len(p))] {
			if !w.midway {
				w.converted = append(w.converted, 0, 0)
			}
			w.converted, w.midway = append(w.converted, b), !w.midway
		}
		if _, err := w.out.Write(w.converted); err != nil {
			return done, err
		}
	}
	return len(p), nil
}
