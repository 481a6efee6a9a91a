//go:build !linux

package nvrtc

// keepSignals has nothing to do where there is no NVRTC.
func keepSignals() (restore func()) { return func() {} }
