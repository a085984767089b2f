package store

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Pace is how fast a topic's delayed messages may be released. The zero value is no limit.
type Pace struct {
	Paused    bool
	PerSecond int64 // 0 for any rate

	// NotBefore is when the pace allows the next release, or last changed. What a
	// message has waited until then is no lateness.
	NotBefore int64
	// LastDeferred is the latest due time of any message that became a timer when it was already due.
	LastDeferred int64
}

func paceFields(f *codec.Fields, p *Pace) {
	codec.BoolField(f, 20, &p.Paused)
	codec.IntField(f, 21, &p.PerSecond)
	codec.IntField(f, 22, &p.NotBefore)
	codec.IntField(f, 23, &p.LastDeferred)
}

// IsSet reports whether releases are paused or limited.
func (p Pace) IsSet() bool { return p.Paused || p.PerSecond > 0 }

// Interval returns the nanoseconds between two releases under a limit, rounded up.
func (p Pace) Interval() int64 { return (int64(time.Second) + p.PerSecond - 1) / p.PerSecond }
