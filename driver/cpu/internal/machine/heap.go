package machine

import (
	"math/bits"
	"sync"
)

// heapBytes is CUDA's default for the heap of malloc in a kernel.
const heapBytes = 8 << 20

// blockHeader is the room before each block. The code for new[] keeps its count of elements there.
const blockHeader = 16

// heap hands out blocks whose sizes are powers of two. It is one region, made
// on first use, so an access is checked against the heap and not against a block.
type heap struct {
	mu     sync.Mutex
	region *region
	used   uint64
	// orders holds the power of two of each block in use, and spare the freed blocks of each.
	orders map[uint64]int
	spare  map[int][]uint64
}

// malloc returns zero when the heap is full.
func (t thread) malloc(args [5]uint64) uint64 {
	space := t.worker.kernel.module.space
	h, order := &space.heap, bits.Len64(max(args[0], 16)-1)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.region == nil {
		h.region, h.orders, h.spare = &region{data: alignedBytes(heapBytes), isHeap: true}, map[uint64]int{}, map[int][]uint64{}
		space.addVariables([]*region{h.region})
	}
	address := h.region.start + h.used + blockHeader
	if spare := h.spare[order]; len(spare) > 0 {
		address, h.spare[order] = spare[len(spare)-1], spare[:len(spare)-1]
	} else if args[0] <= heapBytes && h.used+blockHeader+1<<order <= heapBytes {
		h.used += blockHeader + 1<<order
	} else {
		return 0
	}
	h.orders[address] = order
	return address
}

func (t thread) free(args [5]uint64) uint64 {
	h, address := &t.worker.kernel.module.space.heap, args[0]
	h.mu.Lock()
	defer h.mu.Unlock()
	if order, inUse := h.orders[address]; inUse {
		delete(h.orders, address)
		h.spare[order] = append(h.spare[order], address)
	} else if address != 0 {
		panic(t.fault(illegalAddress, t.lane, "freed %#x, which malloc did not give or which is already free", address))
	}
	return 0
}
