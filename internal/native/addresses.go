package native

import (
	"os"
	"syscall"
	"unsafe"
)

// Arenas are mapped in these ranges, so that a later process can map each at the same address.
const (
	DeviceStart, DeviceEnd = 0x2000_0000_0000, 0x2100_0000_0000
	HostStart, HostEnd     = 0x4800_0000_0000, 0x5000_0000_0000
)

// KeepAddressesFree starts the program afresh if Go, which puts its heap at a
// random address, has put it in the way of arenas. Path is the program's file.
// Call it before anything that must not happen twice.
func KeepAddressesFree(path string) error {
	if !heapInTheWay() {
		return nil
	}
	return os.NewSyscallError("exec", syscall.Exec(path, os.Args, os.Environ()))
}

// heapInTheWay goes by a local variable, as Go takes stacks from its heap.
func heapInTheWay() bool {
	// The heap grows upward, by far less than this before the ranges are first used.
	const growth = 64 << 30
	var local byte
	heap := uintptr(unsafe.Pointer(&local))
	return DeviceStart-growth <= heap && heap < DeviceEnd || HostStart-growth <= heap && heap < HostEnd
}
