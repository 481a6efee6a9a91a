package handover

import (
	"github.com/gplan-dev/gplan/internal/record"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// Irreproducible reports whether a buffer's initial contents cannot stand in for it.
func Irreproducible(b record.Buffer) bool { return b.Written || b.Prepared }

// Orphans lists the buffers that hold just what a data file gave them, which that file no longer has.
func Orphans(s *record.State) (indexes []int) {
	for i, condition := range s.Buffers {
		b := &s.Graph.Buffers[i]
		if Irreproducible(condition) || condition.Pending || b.Initial.File == nil || tensor.Unchanged(b.Initial.File) {
			continue
		}
		if contents, err := tensor.Open(b.Initial, b.Type, b.Shape); err != nil || contents.Close() != nil {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Resumed foresees the state that Resume gives: an orphan that was not saved is pending.
func Resumed(s *record.State, path string) *record.State {
	orphans := Orphans(s)
	if orphans == nil {
		return s
	}
	snapshot, err := tensor.OpenSnapshot(path)
	if err != nil {
		return s // Resume will say what is wrong.
	}
	defer snapshot.Close()
	next := s.WithBuffers(nil, nil)
	for _, i := range orphans {
		next.Buffers[i].Pending = !snapshot.Holds(string(s.Graph.Buffers[i].Address))
	}
	return next
}
