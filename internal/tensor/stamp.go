package tensor

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/gplan-dev/gplan/graph"
)

// stampOf returns the zero Stamp for a file so fresh that another write might
// leave its times as they are.
func stampOf(stat *unix.Stat_t, now time.Time) graph.Stamp {
	tick := 50 * time.Millisecond
	if stat.Mtim.Nsec == 0 && stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	stamp := graph.Stamp{Size: stat.Size, Inode: stat.Ino, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}
	if now.Sub(time.Unix(0, stamp.Changed)).Abs() < tick || now.Sub(time.Unix(0, stamp.Modified)).Abs() < tick {
		return graph.Stamp{}
	}
	return stamp
}

// Unchanged reports whether the file's stamp proves, without opening it, that it
// is as it was. If not, it may still hold the same tensor: Open finds out.
func Unchanged(file *graph.File) bool {
	var stat unix.Stat_t
	return file.Stamp != graph.Stamp{} && unix.Stat(file.Path, &stat) == nil && stampOf(&stat, time.Now()) == file.Stamp
}
