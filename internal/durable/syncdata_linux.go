package durable

import (
	"os"
	"syscall"
)

// SyncData syncs a file's content and size, but not its times.
func SyncData(file *os.File) error {
	if err := syscall.Fdatasync(int(file.Fd())); err != nil {
		return &os.PathError{Op: "sync", Path: file.Name(), Err: err}
	}
	return nil
}
