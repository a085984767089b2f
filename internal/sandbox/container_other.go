//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

func (*Container) start(*exec.Cmd) error { return errors.ErrUnsupported }
