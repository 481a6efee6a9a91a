package tensor

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/gplan-dev/gplan/graph"
)

const (
	fixture         = "testdata/snapshot_v1.safetensors"
	fixtureContents = `map[replays:5] buffer.mask u8 [3]: 1 2 3 buffer.x["a"] f32 [1, 3]: 1 2 3`
)

func saveSmallSnapshot(path string) error {
	entries := []Entry{{"buffer.mask", graph.U8, graph.Shape{3}}, {`buffer.x["a"]`, graph.F32, graph.Shape{1, 3}}}
	return SaveSnapshot(path, map[string]string{"replays": "5"}, entries, func(entry Entry, w io.Writer) error {
		_, err := w.Write(pack(entry.Type, "1 2 3"))
		return err
	})
}

func restore(path string) (string, error) {
	s, err := OpenSnapshot(path)
	if err != nil {
		return "", err
	}
	defer s.Close()
	if err := s.Verify(); err != nil {
		return "", err
	}
	text := fmt.Sprint(s.Metadata)
	for _, e := range s.Entries {
		text += fmt.Sprintf(" %s %s %s: %s", e.Name, e.Type, e.Shape, unpack(e.Type, must(readAll(must(s.Open(e.Name))))))
	}
	return text, nil
}

func TestSnapshotVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.safetensors")
	noError(t, saveSmallSnapshot(path))
	for _, path := range []string{fixture, path} {
		if got, err := restore(path); got != fixtureContents {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the mode is %s", mode)
	}
}

func TestAnyDamageToASnapshotIsNamed(t *testing.T) {
	data := must(os.ReadFile(fixture))
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, data[:i]} {
			path := put(t, "x.safetensors", damaged)
			if got, err := restore(path); got != fixtureContents || len(damaged) < len(data) {
				wantError(t, err, path)
			}
		}
	}
}

func TestOtherKindsOfSnapshot(t *testing.T) {
	newer := bytes.Replace(must(os.ReadFile(fixture)), []byte(`version":"1"`), []byte(`version":"2"`), 1)
	_, err := restore(put(t, "x.safetensors", newer))
	wantError(t, err, "x.safetensors", "version 2")

	plain := safetensorsFile(`{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`, []byte{9})
	if got, err := restore(put(t, "x.safetensors", plain)); got != "map[] w u8 [1]: 9" {
		t.Errorf("a plain file gives %q, %v", got, err)
	}
}

func TestAFailedSaveKeepsTheOldSnapshot(t *testing.T) {
	path := put(t, "x.safetensors", must(os.ReadFile(fixture)))
	for _, failure := range []error{syscall.ENOSPC, nil} { // nil writes too little
		wantError(t, SaveSnapshot(path, nil, []Entry{{"x", graph.U8, graph.Shape{1}}}, func(Entry, io.Writer) error { return failure }), path)
	}
	if got, _ := restore(path); got != fixtureContents || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Error("the failed saves left a trace")
	}
}

func TestBothChecksumsAgree(t *testing.T) {
	data := bytes.Repeat([]byte("1234567"), chunkSize/2)
	for _, size := range []int{0, 1, chunkSize, chunkSize + 1, len(data)} {
		var streamed summer
		for piece := range slices.Chunk(data[:size], 100_001) {
			streamed.Write(piece)
		}
		if streamed.sum() != must(checksum(inMemory(data), int64(size))) {
			t.Errorf("they differ for %d bytes", size)
		}
	}
}
