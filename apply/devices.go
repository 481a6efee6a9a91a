package apply

import (
	"errors"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/driver/cuda"
	"github.com/gplan-dev/gplan/internal/devicespec"
)

// cpuDevices is how many CPU devices a bare "cpu" offers, so that a config
// for several GPUs can be tried as it is.
const cpuDevices = 4

func openDevices(text string) ([]driver.Device, error) {
	spec, err := devicespec.Parse(text)
	if err != nil {
		return nil, err
	}
	if spec.Kind != devicespec.CPU {
		if devices, err := cuda.Open(spec.Ordinals...); spec.Kind == devicespec.CUDA || !errors.Is(err, cuda.ErrNoDevice) {
			return devices, err
		}
	}
	return cpu.Open(max(len(spec.Ordinals), cpuDevices))
}
