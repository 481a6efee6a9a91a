package work

import (
	"errors"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

var memcpyKind = Kind{work: memcpyWork, idle: idleMemcpy, unrolls: staysOnDevice}

func staysOnDevice(m *Maker, n *graph.Node) bool {
	op := n.Op.(*graph.Memcpy)
	from, to := m.Buffers.Plan.Buffer(op.From.Buffer), m.Buffers.Plan.Buffer(op.To.Buffer)
	return !from.Host && !to.Host && from.Device == to.Device
}

func memcpyWork(m *Maker, n *graph.Node, _ Extras) (driver.Work, error) {
	op := n.Op.(*graph.Memcpy)
	from, fromErr := m.Buffers.Pointer(op.From)
	to, toErr := m.Buffers.Pointer(op.To)
	if op.FromWindow != nil || op.ToWindow != nil {
		launch, err := m.transfer(transfer{to: end{to, op.To, op.ToWindow}, from: end{from, op.From, op.FromWindow}}, n.Device, label(n))
		return launch, errors.Join(fromErr, toErr, err)
	}
	return driver.Memcpy{
		From: from, To: to, Size: op.To.Size, Device: m.Group.Devices[n.Device], Label: label(n), FromLabel: m.Buffers.Describe(op.From),
	}, errors.Join(fromErr, toErr)
}

func idleMemcpy(m *Maker, n *graph.Node, sinks *Sinks) (driver.Work, error) {
	op := n.Op.(*graph.Memcpy)
	if op.FromWindow != nil || op.ToWindow != nil {
		return m.transfer(transfer{}, n.Device, label(n))
	}
	from, fromErr := sinks.like(op.From, m.Buffers)
	to, toErr := sinks.like(op.To, m.Buffers)
	return driver.Memcpy{From: from, To: to + sinkSize/2, Size: 1, Device: m.Group.Devices[n.Device]}, errors.Join(fromErr, toErr)
}
