package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// MaxLevels limits the table of delay levels.
const MaxLevels = 256

// LevelQueue returns the queue in which a level's messages are parked.
func LevelQueue(level int) QueueID { return QueueID{transport.ScheduleTopic, int32(level - 1)} }

// Deliver releases the messages at the head of a level's queue that are due by
// the log's time, and advances the level's delay offset past them.
//
// It does so only if that offset is From. An entry that is repeated, or that a
// deposed leader proposed, finds the offset moved and changes nothing.
type Deliver struct {
	Level int
	From  int64
	Quota Quota
}

func (*Deliver) kind() kind { return kindDeliver }

func (d *Deliver) Code(c *codec.Codec) {
	codec.Int(c, &d.Level)
	codec.Int(c, &d.From)
	d.Quota.Code(c)
}

// Fire releases the timers of a topic that are due by the log's time. A repeat
// finds them gone.
type Fire struct {
	Topic string
	Quota Quota
}

func (*Fire) kind() kind { return kindFire }

func (f *Fire) Code(c *codec.Codec) {
	codec.Text(c, &f.Topic)
	f.Quota.Code(c)
}

// HoldReleases stops or resumes the release of delayed messages. While they are
// held, [Deliver] and [Fire] do nothing, and all else goes on.
//
// A restored cluster starts that way. It has messages as pending that the old one
// went on to deliver or cancel, and only an operator can know which.
type HoldReleases struct {
	Hold bool
}

func (*HoldReleases) kind() kind     { return kindHoldReleases }
func (*HoldReleases) since() Version { return Version2 }

func (h *HoldReleases) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.BoolField(f, 1, &h.Hold) })
}
