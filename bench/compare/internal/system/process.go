package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
)

// output runs a program to its end, and returns what it printed.
func output(ctx context.Context, dir string, env []string, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, said)
	}
	return strings.TrimSpace(string(said)), nil
}

// launch starts servers, each with a log under dir, and waits until ready agrees.
func launch(ctx context.Context, dir string, commands []*exec.Cmd, ready func(context.Context) error) (*Cluster, error) {
	c := new(Cluster)
	c.Stop = func() error {
		for _, cmd := range commands[:len(c.PIDs)] {
			_ = cmd.Process.Kill() // it may have ended already
			_ = cmd.Wait()         // and this only reports the kill
		}
		return nil
	}
	for i, cmd := range commands {
		log, err := os.Create(filepath.Join(dir, fmt.Sprintf("n%d.log", i)))
		if err != nil {
			return nil, errors.Join(err, c.Stop())
		}
		cmd.Stdout, cmd.Stderr = log, log
		rig.DieWithParent(cmd)
		if err = cmd.Start(); err == nil {
			c.PIDs = append(c.PIDs, cmd.Process.Pid)
		}
		if err := errors.Join(err, log.Close()); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	if err := rig.Until(ctx, ready); err != nil {
		said, _ := os.ReadFile(filepath.Join(dir, "n0.log")) // only to explain the failure
		return nil, errors.Join(fmt.Errorf("%w; the first node's log ends:\n%s", err, said[max(0, len(said)-2000):]), c.Stop())
	}
	return c, nil
}

// Freeze stops the processes until the given time.
func (c *Cluster) Freeze(until time.Time) error {
	signal := func(s syscall.Signal) (err error) {
		for _, pid := range c.PIDs {
			err = errors.Join(err, syscall.Kill(pid, s))
		}
		return err
	}
	err := signal(syscall.SIGSTOP)
	time.Sleep(time.Until(until))
	return errors.Join(err, signal(syscall.SIGCONT))
}
