package work

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gplan-dev/gplan/apply/internal/memory"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/tensor"
)

var kernelKind = Kind{
	work:    func(m *Maker, n *graph.Node, extras Extras) (driver.Work, error) { return m.Launch(n, extras) },
	idle:    idleKernel,
	unrolls: always,
}

// Launch is the work of a kernel node, with its pointers and counters filled in.
func (m *Maker) Launch(n *graph.Node, extras Extras) (driver.Kernel, error) {
	op := n.Op.(*graph.Kernel)
	function, err := m.Buffers.Code.Function(op.Program, op.Entry, n.Device)
	if err != nil {
		return driver.Kernel{}, err
	}
	kernel := driver.Kernel{
		Function: function, Grid: op.Grid, Block: op.Block, Cluster: op.Cluster, SharedMemory: op.SharedMemory,
		Cooperative: op.Cooperative, Priority: op.Priority, Args: make([][]byte, len(op.Args)), Label: label(n),
	}
	for i := range op.Args {
		arg := &op.Args[i]
		kernel.Args[i] = arg.Bytes
		if len(arg.Pointers)+len(arg.Counters) > 0 {
			kernel.Args[i], err = m.Buffers.Pack(arg, n.Device)
		}
		if err != nil {
			return kernel, err
		}
	}
	SetCounters(kernel, n, m.Replays())
	if m.Checked && !m.Buffers.Code.IsBuiltIn(op.Program) {
		kernel.Ranges = allowedRanges(op, m.Buffers)
	}
	if op.Zeros > 0 {
		kernel.Args[len(op.Args)-1] = binary.LittleEndian.AppendUint64(nil, uint64(extras.Zeros))
		if kernel.Ranges != nil {
			kernel.Ranges = append(kernel.Ranges, driver.Range{Label: "its work area", Address: extras.Zeros, Size: op.Zeros, Read: true, Write: true})
		}
	}
	return kernel, checkSignature(function, op.Args)
}

// HasCounters reports whether a node launches a kernel whose arguments change with each replay.
func HasCounters(n *graph.Node) bool {
	op, ok := n.Op.(*graph.Kernel)
	return ok && slices.ContainsFunc(op.Args, func(arg graph.Arg) bool { return len(arg.Counters) > 0 }) && !n.Idle()
}

// SetCounters gives the counters in a node's launch their values after so many replays.
func SetCounters(launch driver.Kernel, n *graph.Node, replays int64) {
	for i, arg := range n.Op.(*graph.Kernel).Args {
		for _, c := range arg.Counters {
			tensor.StoreUint(launch.Args[i][c.At:][:c.Type.Size()], uint64(c.Start+c.Step*(replays-c.Since)))
		}
	}
}

// Disabled reports whether the driver is to disable a node. A disabled cooperative
// kernel fails the launch, so an idle one launches a kernel that does nothing.
func Disabled(n *graph.Node) bool {
	kernel, ok := n.Op.(*graph.Kernel)
	return ok && !kernel.Cooperative && n.Idle()
}

func idleKernel(m *Maker, n *graph.Node, _ *Sinks) (driver.Work, error) {
	kernel, err := m.Launch(n, Extras{})
	kernel.Grid = graph.Dim3{max(kernel.Cluster[0], 1), max(kernel.Cluster[1], 1), max(kernel.Cluster[2], 1)}
	if err == nil && !Disabled(n) {
		kernel.Args, kernel.SharedMemory = nil, 0
		kernel.Function, err = m.Buffers.Code.Function(fillProgram.ID, "nothing", n.Device)
	}
	return kernel, err
}

// checkSignature is what a cubin gets in place of the checks that a config makes on PTX.
func checkSignature(function driver.Function, args []graph.Arg) error {
	if slices.EqualFunc(function.Parameters(), args, func(size int, arg graph.Arg) bool { return size == len(arg.Bytes) }) {
		return nil
	}
	given := make([]int, len(args))
	for i, arg := range args {
		given[i] = len(arg.Bytes)
	}
	return fmt.Errorf("%s takes %d arguments of %v bytes, but args has %d of %v bytes", function.Name(), len(function.Parameters()), function.Parameters(), len(args), given)
}

// allowedRanges is what a kernel may touch. What it is given but may not touch is
// listed too, without rights, so that a fault can name it.
func allowedRanges(op *graph.Kernel, buffers *memory.Buffers) []driver.Range {
	ranges, index := []driver.Range{}, map[graph.Region]int{}
	add := func(region graph.Region, read, write bool) {
		at, err := buffers.Live(region.Buffer)
		if err != nil {
			return // a variable of the program
		}
		i, listed := index[region]
		if !listed {
			i, index[region] = len(ranges), len(ranges)
			ranges = append(ranges, driver.Range{Label: at.Buffer.Describe(region), Address: at.Address + driver.Pointer(region.Offset), Size: region.Size})
		}
		ranges[i].Read, ranges[i].Write = ranges[i].Read || read, ranges[i].Write || write && at.Buffer.Initial.Records == nil
	}
	if op.Touches.Opaque {
		for i := range buffers.Plan.Optimized.Buffers {
			add(buffers.Plan.Optimized.Buffers[i].Region(), true, true)
		}
		return ranges
	}
	for _, region := range op.Touches.Reads {
		add(region, true, false)
	}
	// A write already orders a node against all that a read would.
	for _, region := range op.Touches.Writes {
		add(region, true, true)
	}
	for _, arg := range op.Args {
		for _, pointer := range arg.Pointers {
			add(pointer.To, false, false)
		}
	}
	return ranges
}
