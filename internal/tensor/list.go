package tensor

import (
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/graph"
)

// Elements returns the text of each element of data.
func Elements(t graph.Type, data []byte) []string {
	var elements []string
	for element := range slices.Chunk(data, int(t.Size())) {
		elements = append(elements, Text(t, element))
	}
	return elements
}

// List returns the elements of data as a list in brackets.
func List(t graph.Type, data []byte) string { return "[" + strings.Join(Elements(t, data), ", ") + "]" }
