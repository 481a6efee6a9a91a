package work

import (
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

var (
	allReduceKind = collectiveKind(func(op *graph.AllReduce) (driver.Collective, graph.Region, graph.Region) {
		return driver.Collective{Pattern: driver.AllReduce, Type: op.Type, Reduction: op.Reduction}, op.From, op.To
	})
	allGatherKind = collectiveKind(func(op *graph.AllGather) (driver.Collective, graph.Region, graph.Region) {
		return driver.Collective{Pattern: driver.AllGather}, op.From, op.To
	})
	broadcastKind = collectiveKind(func(op *graph.Broadcast) (driver.Collective, graph.Region, graph.Region) {
		return driver.Collective{Pattern: driver.Broadcast, From: op.Root}, graph.Region{}, op.Buffer
	})
	exchangeKind = collectiveKind(func(op *graph.Exchange) (driver.Collective, graph.Region, graph.Region) {
		return driver.Collective{Pattern: driver.Exchange, To: op.Send.Rank, From: op.Receive.Rank}, op.Send.Region, op.Receive.Region
	})
)

// collectiveKind is the row of a kind of collective. With no other ranks, its work is a copy or nothing.
func collectiveKind[Op graph.Op](describe func(Op) (_ driver.Collective, send, receive graph.Region)) Kind {
	return Kind{
		idle: emptyWork,
		work: func(m *Maker, n *graph.Node, _ Extras) (driver.Work, error) {
			site := callSite{buffers: m.Buffers}
			c, send, receive := describe(n.Op.(Op))
			c.Communicator, c.Send, c.Receive, c.Label = m.Outside.Communicator, site.span(send), site.span(receive), label(n)
			switch {
			case c.Communicator != nil:
				return c, site.err
			case send.Size == 0 || send == receive:
				return driver.Empty{}, site.err
			}
			return driver.Memcpy{From: c.Send.Address, To: c.Receive.Address, Size: send.Size, Label: c.Label, FromLabel: c.Send.Label}, site.err
		},
	}
}

func (s *callSite) span(region graph.Region) driver.Span {
	if region.Size == 0 {
		return driver.Span{}
	}
	return driver.Span{Vector: s.operand(region), Size: region.Size}
}
