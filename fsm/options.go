package fsm

import (
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/internal/commitlog"
	"github.com/tminusmq/tminus/internal/filelimit"
)

// Options are what a [State] needs from its node.
type Options struct {
	Logger *zap.Logger

	// Fail is called when a file cannot be written or turns out to be damaged,
	// or with [ErrNewerVersion]. It should end the process: this replica can no
	// longer match the others. It must not use the state.
	Fail func(error)
}

func (Options) openLog(dir string, end int64) (*commitlog.Log, error) {
	return commitlog.Open(dir, end, filelimit.Current().Segments)
}
