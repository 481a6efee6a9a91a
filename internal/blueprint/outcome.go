package blueprint

import "github.com/gplan-dev/gplan/internal/record"

// Finished foresees the state once the plan's fills and setups are done.
func (b *Blueprint) Finished() *record.State {
	s := b.Next.Settled()
	for _, setup := range b.SetupsAmong(b.Next.PendingSetups) {
		for _, i := range b.Writes(setup.Nodes) {
			s.Buffers[i].Prepared = true
		}
	}
	return s
}

// Replayed foresees the state once replays have also written all that they can.
func (b *Blueprint) Replayed() *record.State {
	return b.Finished().WithBuffers(b.Writes(b.Next.Graph.Nodes), func(b *record.Buffer) { b.Written = true })
}
