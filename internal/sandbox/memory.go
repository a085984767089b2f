package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// MemoryLimit is a cgroup that limits its processes' memory, as a container's does.
type MemoryLimit struct{ dir string }

var (
	memoryCgroupV1 = regexp.MustCompile(`(?m)^\d+:memory:(.*)$`)
	cgroupV2       = regexp.MustCompile(`(?m)^0::(.*)$`)
)

// NewMemoryLimit needs root on Linux. The caller must close it.
func NewMemoryLimit(bytes int) (*MemoryLimit, error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var parent, limitFile string
	if path := memoryCgroupV1.FindSubmatch(own); path != nil {
		parent, limitFile = filepath.Join("/sys/fs/cgroup/memory", string(path[1])), "memory.limit_in_bytes"
	} else if path := cgroupV2.FindSubmatch(own); path != nil { // where one that has processes can have no children
		parent, limitFile = filepath.Join("/sys/fs/cgroup", filepath.Dir(string(path[1]))), "memory.max"
	} else {
		return nil, fmt.Errorf("this process is in no cgroup for memory: %s", own)
	}
	dir, err := os.MkdirTemp(parent, "tminus-")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, limitFile), []byte(strconv.Itoa(bytes)), 0o600); err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &MemoryLimit{dir}, nil
}

// Wrapper returns the start of a command line that runs the rest within the limit.
func (m *MemoryLimit) Wrapper() []string {
	return []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, filepath.Join(m.dir, "cgroup.procs")}
}

// Close removes the cgroup. No process may be running in it.
func (m *MemoryLimit) Close() error { return os.Remove(m.dir) }
