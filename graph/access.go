package graph

import "slices"

func (k *Kernel) Access() Access    { return k.Touches }
func (*Barrier) Access() Access     { return Access{} }
func (*EventRecord) Access() Access { return Access{} }
func (*EventWait) Access() Access   { return Access{} }

func (m *Memcpy) Access() Access {
	return Access{Reads: []Region{m.From}, Writes: []Region{m.To}}
}

func (m *Memset) Access() Access { return Access{Writes: []Region{m.To}} }

// Access counts C as read whatever Beta is, so that editing Beta moves no edge.
func (g *Gemm) Access() Access {
	return Access{Reads: []Region{g.A.Region, g.B.Region, g.C.Region}, Writes: []Region{g.C.Region}}
}

// Access counts the terminal and an appended file as memory, so that what goes
// to either keeps the written order. A program's own function may write its arguments.
func (h *Host) Access() Access {
	var access Access
	for _, arg := range h.Args {
		access.Reads = append(access.Reads, arg.Region)
	}
	if h.Function == HostPrint || h.Function == HostAppend {
		access.Writes = []Region{{Buffer: Address("file").Key(h.File), Size: 1}}
	} else {
		access.Writes = slices.Clone(access.Reads)
	}
	return access
}

func (c *Conditional) Access() Access { return Access{Reads: []Region{c.Condition}} }

func (l *Loop) Access() Access {
	var access Access
	if l.While.Size > 0 {
		access.Reads = []Region{l.While}
	}
	if l.Index.Size > 0 {
		access.Writes = []Region{l.Index}
	}
	return access
}
