package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// MaxReleaseRate is the highest limit on a topic's releases, in messages a second.
const MaxReleaseRate = 1_000_000

// PauseReleases stops or resumes the release of one topic's delayed messages.
type PauseReleases struct {
	Topic  string
	Paused bool
}

func (*PauseReleases) kind() kind     { return kindPauseReleases }
func (*PauseReleases) since() Version { return Version2 }

func (p *PauseReleases) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &p.Topic)
		codec.BoolField(f, 2, &p.Paused)
	})
}

// LimitReleases sets how many of a topic's delayed messages are released in a
// second of the log's time. Zero removes the limit.
type LimitReleases struct {
	Topic     string
	PerSecond int64
}

func (*LimitReleases) kind() kind     { return kindLimitReleases }
func (*LimitReleases) since() Version { return Version2 }

func (l *LimitReleases) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &l.Topic)
		codec.IntField(f, 2, &l.PerSecond)
	})
}
