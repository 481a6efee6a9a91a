package apply_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gplan-dev/gplan/apply"
	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/driver/cuda"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testDevices opens two CPU devices or, with GPLAN_DEVICE=cuda, the first GPU
// twice. When the test ends, nothing may be left on them.
func testDevices(t *testing.T) []driver.Device {
	open := func() ([]driver.Device, error) { return cpu.Open(2) }
	if strings.HasPrefix(os.Getenv("GPLAN_DEVICE"), "cuda") {
		open = func() ([]driver.Device, error) { return cuda.Open(0, 0) }
	}
	devices, err := open()
	must(t, err)
	t.Cleanup(func() {
		// An engine frees nothing once a device has faulted, which the other device may not know yet.
		faulted := slices.ContainsFunc(devices, func(device driver.Device) bool {
			_, _, fault := device.Memory()
			return fault != nil
		})
		for _, device := range devices {
			if live := device.Live(); live != (driver.Live{}) && !faulted && !t.Failed() {
				t.Errorf("leaked %+v", live)
			}
			must(t, device.Close())
		}
	})
	return devices
}

func openEngine(t *testing.T, opts apply.Options) *apply.Engine {
	engine, err := apply.Open(opts)
	must(t, err)
	t.Cleanup(func() { must(t, engine.Close()) })
	return engine
}
