package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
	"github.com/gplan-dev/gplan/state"
)

// replaysKey holds, in a snapshot's metadata, the count of replays that counters go on from.
const replaysKey = "replays"

// Save writes the written buffers, by address, to one safetensors file with
// checksums. The path keeps its old contents unless Save succeeds.
func (e *Engine) Save(path string) error {
	return e.save(path, e.State().Indexes(func(b state.Buffer) bool { return b.Written }))
}

func (e *Engine) save(path string, indexes []int) error {
	if err := e.holding(); err != nil {
		return err
	}
	s := e.State()
	var entries []tensor.Entry
	for _, i := range indexes {
		b := &s.Graph.Buffers[i]
		entries = append(entries, tensor.Entry{Name: string(b.Address), Type: b.Type, Shape: b.Shape})
	}
	chunk := make([]byte, chunkSize)
	return tensor.SaveSnapshot(path, map[string]string{replaysKey: strconv.FormatInt(s.Replays, 10)}, entries, func(entry tensor.Entry, w io.Writer) error {
		contents, err := e.Reader(graph.Address(entry.Name))
		if err == nil {
			_, err = io.CopyBuffer(w, contents, chunk)
		}
		return err
	})
}

// Restore loads a file that Save wrote, and goes on counting replays from
// there. It changes nothing if the file is damaged or does not fit the graph.
func (e *Engine) Restore(ctx context.Context, path string) error {
	if err := e.holding(); err != nil {
		return err
	}
	snapshot, err := openSnapshot(path, e.applied)
	if err != nil {
		return err
	}
	addresses := make([]graph.Address, len(snapshot.Entries))
	for i, entry := range snapshot.Entries {
		addresses[i] = graph.Address(entry.Name)
	}
	err = e.write(ctx, addresses, func(address graph.Address) (io.ReaderAt, error) { return snapshot.Open(string(address)) })
	if err := errors.Join(err, snapshot.Close()); err != nil {
		return err
	}
	next := *e.State()
	if replays, err := strconv.ParseInt(snapshot.Metadata[replaysKey], 10, 64); err == nil {
		next.Replays = replays
	}
	return e.recordDone(&next)
}

// openSnapshot returns a snapshot that is whole, and of which every tensor has its buffer.
func openSnapshot(path string, b *binding) (*tensor.Snapshot, error) {
	snapshot, err := tensor.OpenSnapshot(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range snapshot.Entries {
		index, ok := b.blueprint().Index[graph.Address(entry.Name)]
		if !ok {
			err = fmt.Errorf("%s holds %s, which the applied graph does not have", path, entry.Name)
		} else if buffer := &b.plan.Next.Graph.Buffers[index]; buffer.Type != entry.Type || !slices.Equal(buffer.Shape, entry.Shape) {
			err = fmt.Errorf("%s holds %s as %s %s, but it is %s %s", path, entry.Name, entry.Type, entry.Shape, buffer.Type, buffer.Shape)
		}
		if err != nil {
			return nil, errors.Join(err, snapshot.Close())
		}
	}
	if err := snapshot.Verify(); err != nil {
		return nil, errors.Join(err, snapshot.Close())
	}
	return snapshot, nil
}
