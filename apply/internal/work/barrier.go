package work

import (
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/graph"
)

var barrierKind = Kind{
	work:    func(*Maker, *graph.Node, Extras) (driver.Work, error) { return driver.Empty{}, nil },
	unrolls: always,
}
