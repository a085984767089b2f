package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Pace is what holds back a topic's releases. The zero value is nothing.
type Pace struct {
	Paused    bool
	PerSecond int64     // 0 for any rate
	FirstDue  time.Time // of the first timer, if it has one
}

// Pace returns a topic's pace.
func (v *View) Pace(topic string) Pace {
	if t := v.own.Topics.Get(topic); t != nil && t.Options.Pace.IsSet() {
		return v.paceOf(t)
	}
	return Pace{}
}

// PacedTopics returns, by name, the topics whose releases are paused or limited.
func (v *View) PacedTopics() map[string]Pace {
	paced := make(map[string]Pace)
	for name, t := range v.own.Topics.All() {
		if t.Options.Pace.IsSet() {
			paced[name] = v.paceOf(t)
		}
	}
	return paced
}

func (v *View) paceOf(t *store.Topic) Pace {
	pace := Pace{Paused: t.Options.Pace.Paused, PerSecond: t.Options.Pace.PerSecond}
	if head := v.own.TimerHeads.Get(t.ID); head != nil {
		pace.FirstDue = nanos.Time(messages.DueOf(head))
	}
	return pace
}
