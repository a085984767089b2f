package retention

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// policy decides which messages of one topic may go.
type policy struct {
	command.Scope
	groups.Consumers
	topic       *store.Topic
	tables      *store.Tables
	index       store.Reader
	nowMillis   int64
	reserveTime time.Duration
}

func permitted(s *store.Tables, p command.Pressure) command.Pressure {
	if p >= command.RemoveUnread && !s.Settings.CleanForcibly {
		return command.RemoveConsumed
	}
	return p
}

func policyOf(s *store.Tables, index store.Reader, t *store.Topic, scope command.Scope, now int64) (*policy, error) {
	r, err := groups.ConsumersOf(s, index, t)
	scope.Pressure = permitted(s, scope.Pressure)
	return &policy{Scope: scope, Consumers: r, topic: t, tables: s, index: index, nowMillis: nanos.Millis(now), reserveTime: s.Settings.ReserveTime}, err
}

// Removal is a decision that a message goes.
type Removal struct {
	queue int32
	store.Slot
	waiting []string           // the groups that lose it
	reason  command.DropReason // why, if there are any
}

// decide reports whether a message may go. swept says that the sweep has reached
// it, which it does only in a closed segment.
func (p *policy) decide(queue int32, s store.Slot, swept bool) (r Removal, goes bool, err error) {
	r = Removal{queue: queue, Slot: s}
	if p.topic.Deleting {
		return r, swept, nil
	}
	ref := store.QueueRef{Topic: p.topic.ID, ID: queue}
	if r.waiting, err = p.Waiting(p.tables, p.index, ref, s); err != nil {
		return r, false, err
	}
	owner, isLetter := p.topic.DeadLetterOwner()
	if isLetter {
		resent, err := ResentAt(p.index, ref, s.Offset)
		if err != nil {
			return r, false, err
		}
		if resent == 0 && !slices.Contains(r.waiting, owner) {
			r.waiting = append(r.waiting, owner)
		}
	}

	age := time.Duration(p.nowMillis-nanos.Millis(s.Time)) * time.Millisecond
	pressure := p.Pressure
	if s.Position >= p.Until {
		pressure = command.NoPressure
	}
	switch maxAge := p.topic.Options.MaxAge; {
	case maxAge != 0 && age > maxAge:
		r.reason = command.DroppedByMaxAge
		return r, true, nil
	case pressure >= command.RemoveUnread:
		r.reason = command.DroppedByForce
		return r, true, nil
	case len(r.waiting) > 0 || !swept:
		return r, false, nil
	}
	consumed := (len(p.Groups) > 0 || isLetter) && !p.Broadcast
	return r, age > p.reserveTime || pressure == command.RemoveConsumed && consumed, nil
}
