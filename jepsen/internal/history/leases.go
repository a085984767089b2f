package history

import "time"

// Leases is what the gRPC clients saw. It is empty if there were none.
type Leases struct {
	MaxAttempts int32 // after which a message becomes a dead letter

	Sends    []LeaseSend
	Receives []Receive
	Calls    []LeaseCall

	// Final is nil if the cluster could not be read at the end.
	Final *FinalLeases
}

// LeaseSend is the sending of one message, by one request or several.
type LeaseSend struct {
	Span
	ID     string
	Digest uint32 // of the body

	// Outcome is done if any request was, and refused only if all were.
	Outcome Outcome
	// Repeats counts the requests that followed one that may have stored the message.
	Repeats int

	Due          Time   // 0 if there is no delay
	MessageGroup string // empty unless a FIFO group receives it
}

// Receive is one poll. Only one that is done has deliveries.
type Receive struct {
	Span
	Outcome    Outcome
	Deliveries []Delivery

	// Invisible is the least time for which the messages must stay hidden.
	Invisible time.Duration
	AutoRenew bool

	// Repeat says that an unanswered poll had the same attempt id, and so may hold the same leases.
	Repeat bool
}

// Lease names one attempt at a message.
type Lease struct {
	ID      string
	Attempt int32 // from 1
}

// Position is where a message is stored.
type Position struct {
	Broker string
	Queue  int32
	Offset int64
}

// Delivery is a message as a consumer was handed it.
type Delivery struct {
	Lease
	Position Position
	Digest   uint32
}

// Action is what a consumer does with a receipt.
type Action string

// The actions.
const (
	Ack     Action = "ack"
	Change  Action = "change"  // of the invisible time
	Forward Action = "forward" // to the dead-letter topic; it is done even if the receipt is stale
)

// LeaseCall is one request with the receipt of a lease.
type LeaseCall struct {
	Span
	Lease
	Action    Action
	Invisible time.Duration // of a change
	Outcome   Outcome
	Stale     bool // it was refused for its receipt
}

// FinalLeases is what the cluster held at the end.
type FinalLeases struct {
	At          Time            // when the reading began
	Messages    []StoredMessage // all that retention has left
	DeadLetters []StoredMessage
}

// StoredMessage is a message as it was found in a queue.
type StoredMessage struct {
	ID       string
	Digest   uint32
	Position Position
	Stored   Time  // by the log's clock
	Attempts int32 // that a dead letter has had
}

// LeaseTotals counts the work in [Leases]. Sends and calls count if they are done.
type LeaseTotals struct {
	Sends, RepeatedSends, DelayedSends, FIFOSends int
	Deliveries, Redeliveries, Renewed             int
	Acks, Changes, Forwards                       int
	Stale, Unknown                                int // calls with a receipt
	DeadLetters                                   int
}

// Total adds the history up.
func (l *Leases) Total() LeaseTotals {
	sends := func(matches func(LeaseSend) bool) int {
		return Count(l.Sends, func(s LeaseSend) bool { return s.Outcome == Done && matches(s) })
	}
	calls := func(action Action) int {
		return Count(l.Calls, func(c LeaseCall) bool { return c.Outcome == Done && c.Action == action })
	}
	t := LeaseTotals{
		Sends:         sends(func(LeaseSend) bool { return true }),
		RepeatedSends: sends(func(s LeaseSend) bool { return s.Repeats > 0 }),
		DelayedSends:  sends(func(s LeaseSend) bool { return s.Due != 0 }),
		FIFOSends:     sends(func(s LeaseSend) bool { return s.MessageGroup != "" }),
		Acks:          calls(Ack),
		Changes:       calls(Change),
		Forwards:      calls(Forward),
		Stale:         Count(l.Calls, func(c LeaseCall) bool { return c.Stale }),
		Unknown:       Count(l.Calls, func(c LeaseCall) bool { return c.Outcome == Unknown }),
	}
	for _, r := range l.Receives {
		t.Deliveries += len(r.Deliveries)
		t.Redeliveries += Count(r.Deliveries, func(d Delivery) bool { return d.Attempt > 1 })
		if r.AutoRenew {
			t.Renewed += len(r.Deliveries)
		}
	}
	if l.Final != nil {
		t.DeadLetters = len(l.Final.DeadLetters)
	}
	return t
}
