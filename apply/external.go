package apply

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// checkExternalsApart refuses two external buffers that overlap, since no edge would order their nodes.
func (b *binding) checkExternalsApart() error {
	var supplied []*graph.Buffer
	for address, start := range b.opts.External {
		if buffer := b.Blueprint.Buffer(address); buffer != nil && buffer.External && start != 0 && buffer.Bytes() > 0 {
			supplied = append(supplied, buffer)
		}
	}
	start := func(buffer *graph.Buffer) driver.Pointer { return b.opts.External[buffer.Address] }
	slices.SortFunc(supplied, func(x, y *graph.Buffer) int {
		return cmp.Or(cmp.Compare(start(x), start(y)), cmp.Compare(x.Address, y.Address))
	})
	for i := 1; i < len(supplied); i++ {
		if before := supplied[i-1]; start(before)+driver.Pointer(before.Bytes()) > start(supplied[i]) {
			return fmt.Errorf("the memory of %s overlaps that of %s: declare one buffer, and use views of it", supplied[i].Address, before.Address)
		}
	}
	return nil
}
