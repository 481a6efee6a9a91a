package record

import (
	"errors"
	"slices"
)

// splice is one edit to a list: at an index of the old list, drop some items and put others.
type splice[Stored any] struct {
	At   int      `json:"at"`
	Drop int      `json:"drop,omitempty"`
	Put  []Stored `json:"put,omitempty"`
}

// splices returns edits, in ascending order, that turn before into after.
// They are as small as the change where that is in place, or is one insertion or removal.
func splices[Item, Stored any](before, after []Item, same func(a, b *Item) bool, store func(*Item) Stored) []splice[Stored] {
	if len(before) == len(after) && (len(after) == 0 || &before[0] == &after[0]) {
		return nil
	}
	for len(before) > 0 && len(after) > 0 && same(&before[len(before)-1], &after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var edits []splice[Stored]
	for i := range max(len(before), len(after)) {
		if i < len(before) && i < len(after) && same(&before[i], &after[i]) {
			continue
		}
		at := min(i, len(before))
		if len(edits) == 0 || edits[len(edits)-1].At+edits[len(edits)-1].Drop != at {
			edits = append(edits, splice[Stored]{At: at})
		}
		edit := &edits[len(edits)-1]
		if i < len(before) {
			edit.Drop++
		}
		if i < len(after) {
			edit.Put = append(edit.Put, store(&after[i]))
		}
	}
	return edits
}

// spliced makes the edits, reusing list's memory.
func spliced[Stored any](list []Stored, edits []splice[Stored]) ([]Stored, error) {
	for _, edit := range slices.Backward(edits) {
		if edit.At < 0 || edit.Drop < 0 || edit.At > len(list) || edit.Drop > len(list)-edit.At {
			return nil, errors.New("an edit lies outside its list")
		}
		list = slices.Replace(list, edit.At, edit.At+edit.Drop, edit.Put...)
	}
	return list, nil
}
