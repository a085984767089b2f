package sandbox

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// From the kernel's include/uapi/linux/ext4.h.
const (
	ext4Shutdown           = 0x8004587D // EXT4_IOC_SHUTDOWN
	shutdownFlushesJournal = 1          // EXT4_GOING_FLAGS_LOGFLUSH
	shutdownFlushesNothing = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// shutDown cuts the file system that is mounted at dir off from its device.
func shutDown(dir string, flushJournal bool) error {
	// Were the mount missing, this would shut down the file system around it.
	var inner, outer unix.Stat_t
	if err := errors.Join(unix.Stat(dir, &inner), unix.Stat(dir+"/..", &outer)); err != nil {
		return err
	}
	if inner.Dev == outer.Dev {
		return errors.New(dir + " is not a mount point")
	}
	root, err := os.Open(dir)
	if err != nil {
		return err
	}
	how := shutdownFlushesNothing
	if flushJournal {
		how = shutdownFlushesJournal
	}
	return errors.Join(unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, how), root.Close())
}

// writeBack writes a range of a file to the device, without its metadata.
func writeBack(file *os.File, at, length int64) error {
	return unix.SyncFileRange(int(file.Fd()), at, length, unix.SYNC_FILE_RANGE_WRITE_AND_WAIT)
}
