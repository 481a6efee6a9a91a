package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gplan-dev/gplan/driver"
)

// result is a CUresult other than success.
type result int32

const (
	errInvalidValue      result = 1
	errOutOfMemory       result = 2
	errStubLibrary       result = 34
	errNoDevice          result = 100
	errNotFound          result = 500
	errNotReady          result = 600
	errPeerAccessEnabled result = 704
	errUpdateFailed      result = 910
)

func (r result) Error() string {
	return fmt.Sprintf("%s (%s)", r.describe(&cuGetErrorString), r.describe(&cuGetErrorName))
}

func (r result) Is(target error) bool { return r == errOutOfMemory && target == driver.ErrOutOfMemory }

func (r result) describe(lookup *symbol) string {
	var text *byte
	if lookup.call(uintptr(r), uintptr(unsafe.Pointer(&text))) != nil || text == nil {
		return fmt.Sprintf("CUDA error %d", int32(r))
	}
	return unix.BytePtrToString(text)
}

// fault puts a result that ruins its context into plain words. It is empty for any other.
func (r result) fault() string {
	switch r {
	case 214, 220, 226:
		return "the GPU had a hardware error that it could not correct"
	case 700:
		return "a kernel or copy used an illegal address: it read or wrote outside the device's memory"
	case 702:
		return "a kernel ran for longer than the system's watchdog allows"
	case 710:
		return "an assertion failed in a kernel"
	case 714:
		return "a kernel overflowed or corrupted its stack"
	case 715:
		return "a kernel ran an illegal instruction"
	case 716:
		return "a kernel used a misaligned address"
	case 717:
		return "a kernel used an address in the wrong address space"
	case 718:
		return "a kernel jumped to an invalid address"
	case 719:
		return "a kernel failed: it ran a trap, or used an illegal address in shared or local memory"
	case 721:
		return "a kernel ended without freeing its tensor memory"
	case 810, 911:
		return "the GPU's work was ended from outside this process"
	}
	return ""
}

// failure is the error for a call's result.
func failure(call *symbol, r result) error {
	if r == errNotReady {
		return errNotReady // bare, since a wait polls for it
	}
	if message := r.fault(); message != "" {
		return &driver.Fault{Code: r.describe(&cuGetErrorName), Message: message}
	}
	return fmt.Errorf("%s: %w", call.name, r)
}

// noDevice marks the results that mean that there is no GPU or no real driver.
func noDevice(err error) error {
	if errors.Is(err, errNoDevice) || errors.Is(err, errStubLibrary) {
		return fmt.Errorf("%w: %w", ErrNoDevice, err)
	}
	return err
}

// updateReason translates a CUgraphExecUpdateResult.
func updateReason(code uint32) driver.UpdateReason {
	switch code {
	case 2:
		return driver.TopologyChanged
	case 3:
		return driver.NodeTypeChanged
	case 4, 7:
		return driver.FunctionChanged
	case 5:
		return driver.ParametersChanged
	case 6:
		return driver.NotSupported
	case 8:
		return driver.AttributesChanged
	}
	return driver.Unexplained
}
