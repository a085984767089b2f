package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Container runs programs on a host as a user without privileges, in a file
// system that holds only what has been mounted into it. So a test can give a
// program its usual paths, and an /etc/hosts of its own.
type Container struct {
	Host *Host
	User int // also its group

	root    string
	mounted []string
}

// NewContainer makes an empty container in the new folder root. The caller must close it.
func NewContainer(host *Host, user int, root string) (*Container, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	return &Container{Host: host, User: user, root: root}, run("install", "-d", "-m", "755", root)
}

// Mount makes a file or a folder appear at target.
func (c *Container) Mount(source, target string, writable bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	point := filepath.Join(c.root, target)
	makePoint, options := []string{"install", "-D", os.DevNull, point}, "bind,ro"
	if info.IsDir() {
		makePoint = []string{"install", "-d", point}
	}
	if writable {
		options = "bind"
	}
	if err := runAll(makePoint, []string{"mount", "-o", options, source, point}); err != nil {
		return err
	}
	c.mounted = append(c.mounted, point)
	return nil
}

// Start starts cmd, whose Path is one inside the container. It dies with the test process.
func (c *Container) Start(cmd *exec.Cmd) error { return c.start(cmd) }

// Close undoes the mounts. No program may be running.
func (c *Container) Close() (err error) {
	for _, point := range slices.Backward(c.mounted) {
		err = errors.Join(err, run("umount", point))
	}
	return err
}
