package work

import (
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

var memsetKind = Kind{work: memsetWork, idle: idleMemset}

func memsetWork(m *Maker, n *graph.Node, _ Extras) (driver.Work, error) {
	op := n.Op.(*graph.Memset)
	to, err := m.Buffers.Pointer(op.To)
	if err != nil {
		return nil, err
	}
	if op.Window != nil {
		return m.transfer(transfer{to: end{to, op.To, op.Window}, element: op.Value}, n.Device, label(n))
	}
	return m.Fill(n.Device, to, op.To.Size, op.Value)
}

func idleMemset(m *Maker, n *graph.Node, sinks *Sinks) (driver.Work, error) {
	op := n.Op.(*graph.Memset)
	if op.Window != nil {
		return m.transfer(transfer{}, n.Device, label(n))
	}
	to, err := sinks.like(op.To, m.Buffers)
	if err != nil {
		return nil, err
	}
	return m.Fill(n.Device, to, op.Type.Size(), op.Value)
}

// Fill sets size bytes to copies of an element. CUDA has no fill of elements over 4 bytes, so kernels do those.
func (m *Maker) Fill(device int, to driver.Pointer, size int64, element []byte) (driver.Work, error) {
	count := size / int64(len(element))
	if len(element) < 8 {
		return driver.Memset{To: to, Value: uint32(tensor.LoadUint(element)), ElementSize: len(element), Count: count, Device: m.Group.Devices[device]}, nil
	}
	if len(element) == widestUnit {
		return m.transfer(transfer{to: end{address: to, span: graph.Region{Size: size}}, element: element}, device, "")
	}
	const threads, maxBlocks = 256, 4096
	kernel, err := m.launchBuiltIn(&fillProgram, "fill8", device, "", uint64(to), tensor.LoadUint(element), uint64(count))
	kernel.WritesConstants = true
	kernel.Grid[0], kernel.Block[0] = uint32(min((count+threads-1)/threads, maxBlocks)), threads
	return kernel, err
}
