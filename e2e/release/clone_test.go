package release

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// clone is a fresh clone of the project.
type clone struct {
	dir    string
	commit string

	// seenAt is where [clone.tool] finds it. The build cache knows a package by
	// its folder, so a clone that is mounted over the checkout is compiled already.
	seenAt string
}

// freshClone commits the working tree to a repository of its own, and clones
// that. So it has the edits that are under test, and nothing that git ignores.
var freshClone = sync.OnceValues(func() (c clone, err error) {
	checkout, err := rig.ModuleRoot()
	if err != nil {
		return c, err
	}
	origin := filepath.Join(scratch, "origin")
	c.dir = filepath.Join(scratch, "clone")
	for _, args := range [][]string{
		{"init", "--bare", origin},
		{"--git-dir", origin, "--work-tree", checkout, "add", "--all"},
		{"--git-dir", origin, "--work-tree", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test"},
		{"clone", origin, c.dir},
	} {
		if _, err := output(tool(scratch, "git", args...)); err != nil {
			return c, err
		}
	}
	if c.commit, err = output(tool(c.dir, "git", "rev-parse", "HEAD")); err != nil {
		return c, err
	}
	needed, err := output(tool(c.dir, "go", "env", "GOCACHE", "GOMODCACHE", "GOROOT"))
	c.seenAt = checkout
	if sandbox.Available() != nil || strings.Contains(needed+scratch, checkout+"/") {
		c.seenAt = c.dir // there can be no mount, or it would hide too much
	}
	return c, err
})

// tool prepares a build tool that runs in the clone.
func (c clone) tool(line ...string) *exec.Cmd {
	if c.seenAt != c.dir {
		const mountAndRun = `mount --bind "$0" "$1" && cd "$1" && shift && exec "$@"`
		line = slices.Concat([]string{"unshare", "--mount", "sh", "-c", mountAndRun, c.dir, c.seenAt}, line)
	}
	return tool(c.dir, line[0], line[1:]...)
}
