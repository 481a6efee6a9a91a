package plan

import (
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"

	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

func shortDigest(d graph.Digest) string { return d.String()[:8] }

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
