package filelimit

import (
	"net"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/time/rate"
)

// Log reports the connections that are given up for one cause. It writes a line a
// second at most, since those who are refused come back at once.
type Log struct {
	logger  *zap.Logger
	message string
	cause   error
	total   atomic.Int64
	lines   rate.Sometimes
}

// NewLog returns a log whose lines have a message and a cause.
func NewLog(logger *zap.Logger, message string, cause error) *Log {
	return &Log{logger: logger, message: message, cause: cause, lines: rate.Sometimes{Interval: time.Second}}
}

// Add counts one connection.
func (l *Log) Add(from net.Addr) {
	total := l.total.Add(1)
	l.lines.Do(func() {
		l.logger.Warn(l.message, zap.Stringer("from", from), zap.Int64("total", total), zap.String("because", l.cause.Error()))
	})
}
