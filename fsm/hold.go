package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// HoldReleases stops or resumes the release of delayed messages. While they are
// held, [Deliver] and [Fire] do nothing, and all else goes on.
//
// A restored cluster starts that way. It has messages as pending that the old one
// went on to deliver or cancel, and only an operator can know which.
type HoldReleases struct {
	Hold bool
}

func (*HoldReleases) kind() kind     { return kindHoldReleases }
func (*HoldReleases) since() Version { return version2 }

func (h *HoldReleases) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.BoolField(f, 1, &h.Hold) })
}

func (h *HoldReleases) apply(b *batch) Result {
	b.releasesHeld = h.Hold
	b.wake(metadataSubject)
	return Result{}
}

// ReleasesHeld reports whether a [HoldReleases] is in force. [State.WatchMetadata]
// tells of a change.
func (v *View) ReleasesHeld() bool {
	return v.own.releasesHeld
}

// maxCountedOverdue is how many overdue messages are counted one by one.
const maxCountedOverdue = 500_000

// Overdue counts the pending messages that were due before now.
func (v *View) Overdue(now time.Time) (transport.Bucket, error) {
	forecast, err := v.Forecast(ForecastQuery{Now: now, Step: time.Second, MaxCounted: maxCountedOverdue})
	return forecast.Overdue, err
}
