package apply

import (
	"errors"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

// disabled reports whether the driver is to disable a node. Other idle nodes
// stay enabled, on work that has no effect, because CUDA cannot be trusted with
// them: a disabled cooperative kernel fails the launch, and the kernels on
// either side of a disabled fill may run at once.
func disabled(n *graph.Node) bool {
	kernel, ok := n.Op.(*graph.Kernel)
	return ok && !kernel.Cooperative && n.Idle()
}

// idleWork is valid work for an idle node, which an update can turn into its real work.
func (b builder) idleWork(n *graph.Node) (driver.Work, error) {
	switch op := n.Op.(type) {
	case *graph.Memcpy:
		from, fromErr := b.sink(op.From)
		to, toErr := b.sink(op.To)
		return driver.Memcpy{From: from, To: to + sinkSize/2, Size: 1, Device: b.devices[n.Device]}, errors.Join(fromErr, toErr)
	case *graph.Memset:
		to, err := b.sink(op.To)
		if err != nil {
			return nil, err
		}
		return b.fillWork(n.Device, to, op.Type.Size(), op.Value)
	}
	op := n.Op.(*graph.Kernel)
	kernel, err := b.kernelWork(n, op)
	kernel.Grid = graph.Dim3{max(op.Cluster[0], 1), max(op.Cluster[1], 1), max(op.Cluster[2], 1)}
	if err == nil && !disabled(n) {
		kernel.Args, kernel.SharedMemory = nil, 0
		kernel.Function, err = b.function(fillProgram.ID, "nothing", n.Device)
	}
	return kernel, err
}

// sinkSize has room for the two ends of a copy.
const sinkSize = 16

// sink is spare memory of the same kind as a region's, as an update cannot change the kind.
func (b builder) sink(like graph.Region) (driver.Pointer, error) {
	at, err := b.home(like.Buffer)
	if err != nil {
		return 0, err
	}
	if at.buffer.Symbol.Name != "" {
		builtIn, err := b.module(fillProgram.ID, at.buffer.Device)
		if err != nil {
			return 0, err
		}
		address, _, err := builtIn.Variable("sink")
		return address, err
	}
	kind := scratchKind{at.buffer.Device, at.buffer.Host}
	if b.inst.sinks[kind] == 0 {
		arena, offset, err := b.inst.scratch.take(kind, sinkSize)
		if err != nil {
			return 0, err
		}
		b.inst.sinks[kind] = arena.Address() + driver.Pointer(offset)
	}
	return b.inst.sinks[kind], nil
}
