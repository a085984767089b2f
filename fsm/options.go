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
	// longer match the others. The exception is a [*DamagedRecordError] that does
	// not block appends, which fails only one read. It must not use the state.
	Fail func(error)

	// Repairer, unless it is nil, replaces records that are found damaged. It must
	// not use the state.
	Repairer Repairer
}

func (o Options) openLog(dir string, end int64) (*commitlog.Log, error) {
	log, err := commitlog.Open(dir, end, filelimit.Current().Segments)
	if err != nil {
		return nil, err
	}
	log.RepairFrom(o.Repairer)
	return log, nil
}
