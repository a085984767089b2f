package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"

	"go.uber.org/zap/zapcore"

	"github.com/tminusmq/tminus/broker"
)

// restartOrExit is what follows a node's fatal log entry. A node that can repair
// itself is started again in the same process, so it needs no supervisor.
type restartOrExit struct{ serving context.Context }

func (r restartOrExit) OnWrite(_ *zapcore.CheckedEntry, fields []zapcore.Field) {
	asksForRestart := func(field zapcore.Field) bool {
		err, isError := field.Interface.(error)
		return isError && errors.Is(err, broker.ErrRestart)
	}
	if r.serving.Err() == nil && slices.ContainsFunc(fields, asksForRestart) {
		fmt.Fprintln(os.Stderr, "tminus: could not start again:", execSelf())
	}
	os.Exit(exitFailed)
}

// execSelf returns only if it fails.
func execSelf() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := keepParentDeathSignal(); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}
