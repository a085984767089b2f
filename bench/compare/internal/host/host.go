// Package host measures the machine that a comparison runs on, and the memory
// that processes take on it. It reads Linux's /proc.
package host

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// The disk's rate is the best of a few passes of large writes, each fsynced.
	diskPasses  = 3
	passWrites  = 16
	writeBytes  = 8 << 20
	syncSamples = 200
	syncBytes   = 1 << 10
)

// Machine describes the hardware.
type Machine struct {
	CPU       string  `json:"cpu"`
	Cores     int     `json:"cores"`
	MemoryGiB float64 `json:"memoryGiB"`
	Go        string  `json:"go"`
}

// Disk is what a disk can do.
type Disk struct {
	BytesPerSecond float64 `json:"bytesPerSecond"`
	FsyncMillis    float64 `json:"fsyncMillis"` // the median of appending 1 KiB
}

// Describe describes this machine.
func Describe() (Machine, error) {
	cpus, cpusErr := os.ReadFile("/proc/cpuinfo")
	memory, memoryErr := os.ReadFile("/proc/meminfo")
	if err := errors.Join(cpusErr, memoryErr); err != nil {
		return Machine{}, fmt.Errorf("the comparison needs Linux: %w", err)
	}
	return Machine{CPU: field(cpus, "model name"), Cores: runtime.NumCPU(), MemoryGiB: mebibytes(memory, "MemTotal") / 1024, Go: runtime.Version()}, nil
}

// MeasureDisk times the disk that holds dir.
func MeasureDisk(dir string) (d Disk, err error) {
	for range diskPasses {
		times, err := timeAppends(dir, passWrites, writeBytes)
		if err != nil {
			return Disk{}, err
		}
		var total time.Duration
		for _, t := range times {
			total += t
		}
		d.BytesPerSecond = max(d.BytesPerSecond, passWrites*writeBytes/total.Seconds())
	}
	times, err := timeAppends(dir, syncSamples, syncBytes)
	if err != nil {
		return Disk{}, err
	}
	slices.Sort(times)
	d.FsyncMillis = times[len(times)/2].Seconds() * 1000
	return d, nil
}

// timeAppends appends to a new file, with an fsync each time.
func timeAppends(dir string, count, size int) (times []time.Duration, err error) {
	file, err := os.CreateTemp(dir, "disk-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close(), os.Remove(file.Name())) }()
	block := make([]byte, size)
	rand.Read(block)
	for range count {
		start := time.Now()
		if _, err := file.Write(block); err != nil {
			return nil, err
		}
		if err := file.Sync(); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
	}
	return times, nil
}

// field returns the first value of that name in a file of /proc, or "".
func field(file []byte, name string) string {
	for line := range strings.Lines(string(file)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// mebibytes reads a field that is in kB. A process that has ended has none.
func mebibytes(file []byte, name string) float64 {
	kibibytes, _ := strconv.ParseFloat(strings.TrimSuffix(field(file, name), " kB"), 64)
	return kibibytes / 1024
}
