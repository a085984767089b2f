package fsm

import (
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/commitlog"
)

// Options are what a [State] needs from its node.
type Options struct {
	Logger *zap.Logger

	// Fail is called when a file cannot be written or turns out to be damaged,
	// or with [command.ErrNewerVersion]. It should end the process: this replica can no
	// longer match the others. The exception is a [*commitlog.DamagedRecordError] that does
	// not block appends, which fails only one read. It must not use the state.
	Fail func(error)

	// Repairer, unless it is nil, replaces records that are found damaged. It must
	// not use the state.
	Repairer commitlog.Repairer
}
