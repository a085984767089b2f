package sandbox

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const pageBytes = 4096

// These options take away the safeguards of ext4 that no program may rely on: it
// neither commits its journal every 5 s nor flushes a file that is renamed.
// The device never loses a write that reached it, so barriers, which would
// only flush the real disk under it, are off.
const mountOptions = "loop,noatime,noinit_itable,commit=600,noauto_da_alloc,barrier=0"

// Disk is a small ext4 file system of its own.
type Disk struct {
	Dir string // where it is mounted
}

// NewDisk makes a disk and mounts it at dir. The caller must close it.
func NewDisk(dir string, sizeBytes int64) (*Disk, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	d := &Disk{Dir: dir}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	// The image is sparse, so it reads as zeroes already. No blocks are kept for root.
	err := run("mkfs.ext4", "-q", "-m", "0", "-b", strconv.Itoa(pageBytes), "-E", "lazy_journal_init=1,lazy_itable_init=1",
		d.image(), fmt.Sprintf("%dk", sizeBytes>>10))
	if err != nil {
		return nil, err
	}
	return d, d.mount()
}

func (d *Disk) image() string { return d.Dir + ".img" }

func (d *Disk) mount() error {
	return run("mount", "-t", "ext4", "-o", mountOptions, d.image(), d.Dir)
}

// Close unmounts the disk and discards it.
func (d *Disk) Close() error {
	return errors.Join(run("umount", "--lazy", d.Dir), os.Remove(d.image()))
}

// Sync writes everything out, as the kernel does of itself now and then.
func (d *Disk) Sync() error { return run("sync", "--file-system", d.Dir) }

// Fail makes every operation on the disk return an I/O error until it is remounted.
func (d *Disk) Fail() error { return shutDown(d.Dir, false) }

// Remount brings back a failed disk. No process may be using it.
func (d *Disk) Remount() error {
	if err := run("umount", d.Dir); err != nil {
		return err
	}
	return d.mount()
}

// LosePower drops whatever has not been synced. No process may be using the
// disk. If tear is not nil it picks pages that get there nevertheless, as when
// the kernel is half way through writing them back.
func (d *Disk) LosePower(tear *rand.Rand) error {
	if tear != nil {
		if err := d.writeSomePages(tear); err != nil {
			return err
		}
	}
	canary, song := filepath.Join(d.Dir, "canary"), []byte("not synced")
	if err := os.WriteFile(canary, song, 0o600); err != nil {
		return err
	}
	// The journal holds names and sizes. Keeping it leaves files with holes.
	if err := shutDown(d.Dir, tear != nil && tear.IntN(2) == 0); err != nil {
		return err
	}
	if err := d.Remount(); err != nil {
		return err
	}
	if found, _ := os.ReadFile(canary); bytes.Equal(found, song) {
		return fmt.Errorf("%s was never synced, yet survived the loss of power", canary)
	}
	return os.RemoveAll(canary)
}

func (d *Disk) writeSomePages(choose *rand.Rand) error {
	return filepath.WalkDir(d.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		for at := int64(0); err == nil && at < info.Size(); at += pageBytes {
			if choose.IntN(2) == 0 {
				err = writeBack(file, at, pageBytes)
			}
		}
		return errors.Join(err, file.Close())
	})
}

// Fill takes all free space but leaveBytes, until free is called.
func (d *Disk) Fill(leaveBytes int64) (free func() error, err error) {
	before, err := d.FreeBytes()
	if err != nil {
		return nil, err
	}
	ballast := filepath.Join(d.Dir, "ballast")
	// Asking for all that is free fails, and keeps what there was to be had.
	failure := run("fallocate", "--length", strconv.FormatInt(before-leaveBytes, 10), ballast)
	info, err := os.Stat(ballast)
	if err != nil || info.Size() == 0 {
		return nil, errors.Join(failure, err)
	}
	return func() error { return os.Remove(ballast) }, nil
}

// FreeBytes returns the free space.
func (d *Disk) FreeBytes() (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(d.Dir, &stat)
	return int64(stat.Bavail) * pageBytes, err
}

// Freeze makes every write hang until thaw is called. A process that hangs in
// one cannot even be killed meanwhile.
func (d *Disk) Freeze() (thaw func() error, err error) {
	// A shell holds the freeze for as long as its input is open, so the disk
	// thaws even if this process is killed. Ctrl-C must not reach it.
	holder := exec.Command("sh", "-c", `fsfreeze --freeze "$0" && { trap '' PIPE; echo; read -r _; fsfreeze --unfreeze "$0"; }`, d.Dir)
	holder.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, inErr := holder.StdinPipe()
	frozen, outErr := holder.StdoutPipe()
	if err := errors.Join(inErr, outErr, holder.Start()); err != nil {
		return nil, err
	}
	thaw = func() error { return errors.Join(input.Close(), holder.Wait()) }
	if _, err := bufio.NewReader(frozen).ReadByte(); err != nil {
		return nil, fmt.Errorf("freeze %s: %w", d.Dir, errors.Join(err, thaw()))
	}
	return thaw, nil
}
