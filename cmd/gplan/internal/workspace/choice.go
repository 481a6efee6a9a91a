package workspace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gplan-dev/gplan/driver/cuda"
	"github.com/gplan-dev/gplan/graph"
	"github.com/gplan-dev/gplan/internal/devicespec"
	"github.com/gplan-dev/gplan/internal/record"
)

// chosen reads a value of -device. The client has checked it, and opening the device does again.
func chosen(text string) devicespec.Spec {
	spec, err := devicespec.Parse(text)
	if err != nil {
		spec, _ = devicespec.Parse("")
	}
	return spec
}

// gpuTarget is the target of the GPU that a value of -device opens, if it opens one. It starts no context.
func gpuTarget(text string) (graph.Target, bool) {
	spec := chosen(text)
	if spec.Kind == devicespec.CPU {
		return graph.Target{}, false
	}
	target, err := cuda.Target(spec.Ordinals[0])
	return target, err == nil
}

// deviceSpec is the value of -device that opens these devices.
func deviceSpec(devices []record.Device) string {
	var ordinals []string
	for _, device := range devices {
		if ordinal, ok := strings.CutPrefix(device.Name, "cuda:"); ok {
			ordinals = append(ordinals, ordinal)
		} else {
			return device.Name
		}
	}
	if ordinals == nil {
		return ""
	}
	return "cuda:" + strings.Join(ordinals, ",")
}

// Serves reports whether the devices that hold the workspace's memory, if any, are those that a value of -device asks for.
func (w *Workspace) Serves(text string) bool {
	s, spec := w.State(), chosen(text)
	switch {
	case spec.Kind == devicespec.Auto, w.engine.Load() == nil && (s.Graph == nil || s.Stopped):
		return true
	case spec.Kind == devicespec.CPU:
		return s.Devices[0].Name == "cpu" && len(spec.Ordinals) <= len(s.Devices)
	}
	return slices.EqualFunc(spec.Ordinals, s.Devices, func(ordinal int, device record.Device) bool { return device.Name == "cuda:"+strconv.Itoa(ordinal) })
}
