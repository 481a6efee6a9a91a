package lift

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gplan-dev/gplan/internal/script"
)

func (d *draft) allLaunches() iter.Seq[*launch] {
	return func(yield func(*launch) bool) {
		for _, s := range d.steps {
			if s.launch != nil && !yield(s.launch) {
				return
			}
		}
	}
}

func (d *draft) allTransfers() iter.Seq[*transfer] {
	return func(yield func(*transfer) bool) {
		for _, s := range d.steps {
			if s.transfer != nil && !yield(s.transfer) {
				return
			}
		}
	}
}

// given lists the buffers in the arguments.
func (l *launch) given() (list []*buffer) {
	for _, p := range slices.Concat(l.pointers...) {
		list = append(list, p.to.buffer)
	}
	return list
}

// reachOf lists the buffers that each step may touch.
func (d *draft) reachOf() func(step) []*buffer {
	variables := map[*program][]*buffer{}
	for _, b := range d.buffers {
		if b.variable != nil {
			module := d.code.modules[b.variable.Module]
			variables[module] = append(variables[module], b)
		}
	}
	return func(s step) []*buffer {
		if s.launch != nil {
			return closure(append(s.launch.given(), variables[s.launch.kernel.machine.program]...))
		} else if s.transfer != nil {
			return slices.DeleteFunc([]*buffer{s.transfer.to.buffer, s.transfer.from.buffer}, func(b *buffer) bool { return b == nil })
		}
		return nil
	}
}

// addNodes goes through the steps. An upload before all else is a buffer's initial contents, a download after all else is a result, and the rest are nodes.
func (d *draft) addNodes() error {
	reach, args := d.reachOf(), d.newArguments()
	d.dropOverwrittenBirths(reach)
	transfers := d.newTransfers(reach)
	var read []*buffer
	var frozen int
	for i, s := range d.steps {
		if s.launch != nil {
			d.Nodes, frozen = append(d.Nodes, d.launchNode(s.launch, reach(s), args)), len(read)
		} else if s.transfer == nil {
			read = append(read, s.peek)
		} else if err := transfers.add(i, s.transfer); err != nil {
			return err
		} else if s.transfer.isDownload() && !s.transfer.final {
			read = append(read, s.transfer.from.buffer)
		}
	}
	d.Variables, d.finals = args.variables, transfers.finals
	transfers.finish()
	if frozen > 0 {
		d.warnf("The host read %s and then launched more. Whatever it decided from that is frozen: the workspace repeats this run's launches and uploads for any data.", someOf(read[:frozen]))
	}
	return nil
}

// someOf names a few buffers.
func someOf(list []*buffer) (text string) {
	const most = 3
	for i, b := range distinct(list) {
		if i == most {
			return text + " and more"
		} else if i > 0 {
			text += ", "
		}
		text += "buffer." + cmp.Or(b.Label, "memory")
	}
	return text
}

// dropOverwrittenBirths drops the contents of new memory that nothing can have read.
func (d *draft) dropOverwrittenBirths(reach func(step) []*buffer) {
	unread, dead := map[*buffer][]*transfer{}, map[*transfer]bool{}
	for _, s := range d.steps {
		t := s.transfer
		if t != nil && t.birth {
			unread[t.to.buffer] = append(unread[t.to.buffer], t)
			continue
		}
		if t != nil && t.to.buffer != nil && t.to.buffer != t.from.buffer && t.to.dense(t.Extent) && !t.to.buffer.input {
			unread[t.to.buffer] = slices.DeleteFunc(unread[t.to.buffer], func(birth *transfer) bool {
				dead[birth] = t.to.offset <= birth.to.offset && birth.to.offset+birth.Size() <= t.to.offset+t.Size()
				return dead[birth]
			})
			delete(unread, t.from.buffer)
			continue
		}
		for _, b := range reach(s) {
			delete(unread, b)
		}
	}
	d.steps = slices.DeleteFunc(d.steps, func(s step) bool { return dead[s.transfer] })
}

func (d *draft) launchNode(l *launch, reach []*buffer, args *arguments) *script.Launch {
	k := d.definitionOf(l.kernel)
	node := &script.Launch{
		Name: shortName(l.kernel.name), Program: d.declare(k.program), Function: k.function, Grid: l.Grid, Block: l.Block, Cluster: l.Cluster,
		SharedMemory: l.SharedMemory, ExternShared: k.ExternShared, Cooperative: l.Cooperative,
	}
	named := slices.ContainsFunc(l.kernel.params, func(p *param) bool { return p.name != "" })
	for i, p := range l.kernel.params {
		node.Args = append(node.Args, args.argument(p, l.Args[i], l.pointers[i], !k.Unchecked))
		d.InOrder = d.InOrder || slices.ContainsFunc(l.pointers[i], p.showsOnlyPart)
		if named {
			node.Params = append(node.Params, cmp.Or(p.name, "_"))
		}
	}
	if slices.ContainsFunc(reach, func(b *buffer) bool { return len(b.leadsTo) > 0 }) {
		for _, b := range reach {
			node.Touches = append(node.Touches, &b.Buffer)
		}
	}
	d.InOrder = d.InOrder || k.Unchecked || node.Touches != nil || d.literal
	return node
}
