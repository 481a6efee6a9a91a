package apply

import (
	"context"
	"time"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

const (
	// chainLength keeps a timed chain well within a stream's queue.
	chainLength = 128
	// longestHold opens the gate before a chain, should launching it wait for the stream.
	longestHold = 20 * time.Millisecond
)

// nodeTimer runs nodes one after another, in graphs that have an event between each two.
type nodeTimer struct {
	*rehearsal
	// benches has one for each device that ran a chain.
	benches map[int]*timingBench
	runs    []NodeRun
}

// timingBench is what the chains of one device share, since they never run together.
type timingBench struct {
	events    []driver.Event
	workspace driver.Pointer
	// leadIn is a tiny kernel that wakes the device before the first event.
	leadIn driver.Work
}

// timeNodes gives each run of the last round its median over the rounds.
func (r *rehearsal) timeNodes(ctx context.Context) ([]NodeRun, error) {
	t := &nodeTimer{rehearsal: r, benches: map[int]*timingBench{}}
	replay := r.walker(ctx, t.chain)
	rounds, err := sample(ctx, r, func() ([]NodeRun, error) {
		t.runs = make([]NodeRun, 0, len(t.runs))
		err := replay()
		return t.runs, err
	})
	if err != nil {
		return nil, err
	}
	var times []time.Duration
	for i, run := range t.runs {
		times = times[:0]
		// Atomics may make a loop's passes differ between rounds.
		for _, round := range rounds {
			if i < len(round) && round[i].Node == run.Node {
				times = append(times, round[i].Time)
			}
		}
		t.runs[i].Time = median(times)
	}
	return t.runs, nil
}

func (t *nodeTimer) bench(device int) (_ *timingBench, err error) {
	if t.benches[device] != nil {
		return t.benches[device], nil
	}
	bench := &timingBench{events: make([]driver.Event, chainLength+1)}
	for i := range bench.events {
		if bench.events[i], err = t.newEvent(device, true); err != nil {
			return nil, err
		}
	}
	word, err := t.memory.reserve(device, 8)
	if err != nil {
		return nil, err
	}
	bench.leadIn, err = t.fillWork(device, word, 8, make([]byte, 8))
	t.benches[device] = bench
	return bench, err
}

func (t *nodeTimer) chain(list []graph.Node, first int) (stretch, error) {
	device := list[first].Device
	nodes := straight(list, first, func(taken int, n *graph.Node) bool { return taken == chainLength || n.Device != device })
	var timed []*graph.Node
	for i := range nodes {
		if _, barrier := nodes[i].Op.(*graph.Barrier); !barrier && !nodes[i].Idle() {
			timed = append(timed, &nodes[i])
		}
	}
	if timed == nil {
		return stretch{len(nodes), func() error { return nil }}, nil
	}
	bench, err := t.bench(device)
	if err != nil {
		return stretch{}, err
	}
	exec, err := t.instantiateChain(bench, timed)
	return stretch{len(nodes), func() error { return t.runChain(bench, timed, exec) }}, err
}

func (t *nodeTimer) instantiateChain(bench *timingBench, nodes []*graph.Node) (driver.ExecGraph, error) {
	device := nodes[0].Device
	g, err := t.devices[device].NewGraph()
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, g.Destroy)
	last, err := g.Add(bench.leadIn)
	if err != nil {
		return nil, err
	}
	add := func(work driver.Work) (err error) {
		last, err = g.Add(work, driver.Dependency{Node: last})
		return err
	}
	if err := add(driver.Record{Event: bench.events[0]}); err != nil {
		return nil, err
	}
	for i, n := range nodes {
		err := t.provideWorkspace(n, &bench.workspace)
		if err == nil {
			err = builder{binding: t.binding}.withWork(n, &builtNode{scratch: bench.workspace}, add)
		}
		if err == nil {
			err = add(driver.Record{Event: bench.events[i+1]})
		}
		if err != nil {
			return nil, nodeError(n, err)
		}
	}
	exec, err := g.Instantiate()
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, exec.Destroy)
	return exec, exec.Upload(t.streams[device])
}

// runChain holds the stream until the whole chain is queued, so that the device
// never waits for the host between two events.
func (t *nodeTimer) runChain(bench *timingBench, nodes []*graph.Node, exec driver.ExecGraph) error {
	stream := t.streams[nodes[0].Device]
	gate, open := context.WithTimeout(context.Background(), longestHold)
	err := stream.Enqueue(driver.Host{Func: func() { <-gate.Done() }})
	if err == nil {
		err = exec.Launch(stream)
	}
	if open(); err != nil {
		return err
	}
	if err := t.wait(stream); err != nil {
		return err
	}
	for i, n := range nodes {
		took, err := bench.events[i+1].Since(bench.events[i])
		if err != nil {
			return err
		}
		t.runs = append(t.runs, NodeRun{Node: n.Address, Time: took})
	}
	return nil
}
