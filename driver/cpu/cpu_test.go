package cpu_test

import (
	"testing"

	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/driver/drivertest"
)

func TestConformance(t *testing.T) { drivertest.Run(t, cpu.Open) }
