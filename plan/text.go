package plan

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

// lookup finds a buffer of the old graph, or of the new.
type lookup func(graph.Address) *graph.Buffer

const absent = "(none)"

func shortDigest(d graph.Digest) string { return d.String()[:8] }

func regionText(r graph.Region, find lookup) string {
	b := find(r.Buffer)
	if b == nil {
		return absent
	}
	return b.Describe(r)
}

func argText(args []graph.Arg, index int, find lookup) string {
	if index >= len(args) {
		return absent
	}
	arg := args[index]
	var parts []string
	for _, pointer := range arg.Pointers {
		parts = append(parts, regionText(pointer.To, find))
	}
	for _, counter := range arg.Counters {
		parts = append(parts, fmt.Sprintf("counter(%d, %d)", counter.Start, counter.Step))
	}
	blank := !slices.ContainsFunc(arg.Bytes, func(b byte) bool { return b != 0 })
	switch {
	case len(parts) == 1 && blank && len(arg.Bytes) <= 8:
		return parts[0]
	case len(parts) == 0 && arg.Type != 0:
		return tensor.Text(arg.Type, arg.Bytes)
	case len(parts) == 0 && blank && len(arg.Bytes) == 8:
		return "null"
	}
	return "struct(" + strings.Join(append(parts, fmt.Sprintf("bytes %x", arg.Bytes)), ", ") + ")"
}

func contentsText(b *graph.Buffer) string {
	switch c := b.Initial; {
	case c.Fill != nil:
		return "fill " + tensor.Text(b.Type, c.Fill)
	case c.Values != nil:
		return valuesText(b.Type, c.Values)
	case c.File != nil:
		return fmt.Sprintf("%s (%s)", filepath.Base(c.File.Path), shortDigest(c.File.Digest))
	case c.Random != nil:
		return fmt.Sprintf("%s [%v, %v] seed %d", either(c.Random.Normal, "normal", "uniform"), c.Random.A, c.Random.B, c.Random.Seed)
	case c.FromCode:
		return "the code's initializer"
	}
	return "zeros"
}

// valuesText abridges a long list, with a checksum so that two different ones read differently.
func valuesText(t graph.Type, values []byte) string {
	shown := 6 * int(t.Size())
	if len(values) <= shown {
		return tensor.List(t, values)
	}
	return fmt.Sprintf("[%s, ...] (%08x)", strings.Join(tensor.Elements(t, values[:shown]), ", "), crc32.ChecksumIEEE(values))
}
