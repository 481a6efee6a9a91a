package memory

import (
	"testing"

	"github.com/gplan-dev/gplan/driver"
)

func TestRange(t *testing.T) {
	const unit = driver.ArenaGranularity
	r := Range{Start: 10 * unit, End: 20 * unit}
	take := func(wanted driver.Pointer, size int64, want driver.Pointer) {
		t.Helper()
		if got := r.Take(wanted*unit, size*unit) / unit; got != want {
			t.Fatalf("%d units at %d went to %d, want %d", size, wanted, got, want)
		}
	}
	take(14, 2, 14)
	take(15, 1, 10) // the wanted address is taken
	take(13, 2, 17) // it would overlap, and the hole below is too small with its gaps
	take(99, 1, 12) // it is outside the range
	take(0, 1, 0)
	take(19, 2, 0)
	r.Release(14 * unit)
	take(0, 2, 14)
}
