package apply

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gplan-dev/gplan/driver"
	"github.com/gplan-dev/gplan/driver/cpu"
	"github.com/gplan-dev/gplan/driver/cuda"
	"github.com/gplan-dev/gplan/graph"
)

// DeviceNames checks a value of Options.Device, and returns the name of each
// device that it would open. For auto, it returns none.
func DeviceNames(spec string) ([]string, error) {
	kind, ordinals, err := parseDevices(spec)
	var names []string
	for _, ordinal := range ordinals {
		if kind == "cuda" {
			names = append(names, "cuda:"+strconv.Itoa(ordinal))
		} else {
			names = append(names, kind)
		}
	}
	return names, err
}

func parseDevices(spec string) (kind string, ordinals []int, err error) {
	if spec == "" || spec == "auto" {
		return "auto", nil, nil
	}
	invalid := fmt.Errorf("%q is no device: use auto, cpu, cuda, or a list such as cuda:0,1", spec)
	kind, list, listed := strings.Cut(spec, ":")
	if kind != "cpu" && kind != "cuda" {
		return "", nil, invalid
	}
	if !listed {
		return kind, []int{0}, nil
	}
	for item := range strings.SplitSeq(list, ",") {
		ordinal, err := strconv.ParseUint(item, 10, 8)
		if err != nil {
			return "", nil, invalid
		}
		ordinals = append(ordinals, int(ordinal))
	}
	return kind, ordinals, nil
}

// GPUTarget is the target of the GPU that Open would give for a value of
// Options.Device, if it would. Code can be compiled for it while Open starts a context.
func GPUTarget(spec string) (graph.Target, bool) {
	kind, ordinals, err := parseDevices(spec)
	if err != nil || kind == "cpu" {
		return graph.Target{}, false
	}
	target, err := cuda.Target(append(ordinals, 0)[0])
	return target, err == nil
}

// cpuDevices is how many CPU devices a bare "cpu" offers, so that a config
// for several GPUs can be tried as it is.
const cpuDevices = 4

func openDevices(spec string) ([]driver.Device, error) {
	kind, ordinals, err := parseDevices(spec)
	switch {
	case err != nil:
		return nil, err
	case kind == "cuda":
		return cuda.Open(ordinals...)
	case kind == "auto":
		if devices, err := cuda.Open(0); !errors.Is(err, cuda.ErrNoDevice) {
			return devices, err
		}
	}
	return cpu.Open(max(len(ordinals), cpuDevices))
}
