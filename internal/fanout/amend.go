package fanout

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Amended is the answer to a cancel or a move.
type Amended struct {
	Changed int
	State   transport.State // if none was changed, that of the latest that matches
	Due     time.Time       // of the moved messages
}

// Amend is a cancel or a move, of the messages with an id or else with a key.
type Amend struct {
	Brokers Brokers
	ID      string // empty if they are named by a key

	// Ask must carry an idempotency key. Without one, the retry of a move whose reply was lost
	// could be told "too late", and that of a cancel by key could take a message sent meanwhile.
	Ask Ask[Amended]
	// LivesOfKey asks about the messages with the key.
	LivesOfKey Ask[[]transport.Life]
}

// Run adds up what was changed. If nothing was, the error matches [outcome.ErrTooLate],
// [outcome.ErrCancelled] or [outcome.ErrNotFound].
func (a Amend) Run(ctx context.Context) (sum Amended, _ error) {
	answers, err := Call[Amended]{
		Brokers: a.Brokers, Ask: a.Ask,
		Changed:    func(r Amended) bool { return r.Changed > 0 },
		Conclusive: func(r Amended) bool { return IsOffsetID(a.ID) && r.State != transport.StateNotFound },
	}.Run(ctx)
	if err != nil {
		return sum, err
	}
	states := map[transport.State]bool{}
	for _, answer := range answers {
		sum.Changed += answer.Value.Changed
		if answer.Value.Due.After(sum.Due) {
			sum.Due = answer.Value.Due
		}
		states[answer.Value.State] = true
	}
	switch {
	case sum.Changed > 0:
		return sum, nil
	case states[transport.StateDelivered] && states[transport.StateCancelled] && a.ID == "":
		if sum.State, err = a.lastOutcome(ctx); err != nil {
			return sum, err
		}
	case states[transport.StateDelivered]:
		sum.State = transport.StateDelivered
	case states[transport.StateCancelled]:
		sum.State = transport.StateCancelled
	}
	return sum, errUnchanged(sum.State)
}

// IsOffsetID reports whether an id names one record, and so one Raft group.
func IsOffsetID(id string) bool {
	_, ok := record.PositionOf(id)
	return ok
}

// lastOutcome says how the last delayed message with the key ended, when the Raft
// groups differ about their own. Otherwise the repeat of a cancel that was in time could
// be told "too late" by a group that delivered an older message.
func (a Amend) lastOutcome(ctx context.Context) (transport.State, error) {
	answers, err := Call[[]transport.Life]{Brokers: a.Brokers, Ask: a.LivesOfKey}.Run(AllowPartial(ctx, nil))
	state, last := transport.StateDelivered, time.Time{}
	for _, life := range merge.Concat(answers) {
		ended := life.Delivered
		if !life.Cancelled.IsZero() && (ended.IsZero() || life.Cancelled.Before(ended)) {
			ended = life.Cancelled
		}
		if !life.Due.IsZero() && ended.After(last) {
			state, last = life.State, ended
		}
	}
	return state, err
}

// errUnchanged says why a cancel or a move found nothing to change.
func errUnchanged(state transport.State) error {
	switch state {
	case transport.StateDelivered:
		return outcome.Refuse(outcome.ErrTooLate, "too late: the message has been delivered")
	case transport.StateCancelled:
		return outcome.Refuse(outcome.ErrCancelled, "the message has been cancelled; send a new one")
	default:
		return ErrNoDelayedMessage
	}
}
