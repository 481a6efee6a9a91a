package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

func anonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "gplan-arena-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func physical() (int64, error) {
	size, err := unix.SysctlUint64("hw.memsize")
	return int64(size), os.NewSyscallError("sysctl", err)
}
