//go:build !linux

package sandbox

import (
	"errors"
	"os"
)

func shutDown(string, bool) error { return errors.ErrUnsupported }

func writeBack(*os.File, int64, int64) error { return errors.ErrUnsupported }
