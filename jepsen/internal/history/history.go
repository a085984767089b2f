// Package history is the record of one run: what clients asked and were told,
// which faults struck, and what the cluster held at the end.
//
// It is plain data. The workload and the nemesis write it; the checkers and
// the report read it and nothing else, so they need no cluster to be tested.
package history

import (
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// Time is a moment, as the time since the run began. The harness's clock is
// the true one. Readings of the log's clock are put on the same scale.
type Time = time.Duration

// Span is when an operation or a fault began and ended.
type Span struct{ Start, End Time }

// Outcome is what a client may conclude about an operation.
type Outcome string

// The outcomes.
const (
	Done    Outcome = "done"    // it took effect
	Refused Outcome = "refused" // it did not, and never will
	Unknown Outcome = "unknown" // it may have, or may yet
)

// History is all that is known about a run.
type History struct {
	Seed      uint64
	Nodes     int
	Retention time.Duration // how long the cluster must keep a delivered message
	End       Time          // when the load stopped

	Sends      []Send
	Reads      []Read // by consumers, during the run
	Rewinds    []Rewind
	Trims      []Trim
	Amendments []Amendment
	Decisions  []Decision
	Offsets    []OffsetOp
	Handlings  []Handling
	Faults     []Fault

	Leases    Leases
	Scheduler Scheduler

	// Incidents are what went wrong with a node or a fault, as opposed to a
	// message: a node that ended or did not recover, a fault that did not land.
	Incidents []string

	// Final is nil if the cluster could not be read at the end.
	Final *Final
}

// Kind says what may happen to a message after it is accepted.
type Kind string

// The kinds of message.
const (
	Plain     Kind = ""          // it is left to arrive
	Contested Kind = "contested" // it is delayed, and may be cancelled or moved
	Committed Kind = "committed" // it is half of a transaction that will commit
	Aborted   Kind = "aborted"   // it is half of a transaction that will roll back
)

// Send is the sending of one message, whose id no other send has.
type Send struct {
	Span
	ID      string
	Kind    Kind
	Outcome Outcome
	Digest  uint32 // of the body, tag and keys
	Level   int    // 0 if there is no delay, or a free one
	Delay   time.Duration

	// Retrying says that the tminus client sent it, with as many attempts as it
	// liked. Any other send is exactly one request.
	Retrying bool

	// Known if the send is done:
	Queue  int32
	Offset int64 // only without a delay
	Due    Time  // only with a delay; by the log's clock
}

// Parked reports whether the send was acknowledged as one that waits out its
// level's delay undisturbed.
func (s *Send) Parked() bool { return s.Outcome == Done && s.Kind == Plain && s.Level > 0 }

// Amendment is a request to cancel or move a contested message.
type Amendment struct {
	Span
	ID      string
	Outcome Outcome
	Cancel  bool
	After   time.Duration // a move's new delay

	// The answer, if it is done:
	Changed bool
	State   transport.State
	Due     Time // after a move; by the log's clock
}

// Decision is a producer setting out to commit a transaction.
type Decision struct {
	At Time
	ID string
}

// Trim is the first sight of a queue that starts at a later offset than before.
type Trim struct {
	At    Time
	Queue int32
	Start int64
}

// Read is a message as it was found in a queue.
type Read struct {
	At     Time
	ID     string
	Digest uint32
	Queue  int32
	Offset int64
	Stored Time // by the log's clock
}

// Rewind is the broker's word that a queue ends at To, given to a consumer
// that had been handed everything before From.
type Rewind struct {
	At       Time
	Queue    int32
	From, To int64
}

// NoOffset is what a query finds before the first commit.
const NoOffset = -1

// OffsetOp is a commit or a query of one group's offset in a queue.
type OffsetOp struct {
	Span
	Outcome Outcome
	Queue   int32
	Commit  bool
	Offset  int64 // the one committed, or found
}

// Handling is one call of a push consumer's handler.
type Handling struct {
	At     Time
	ID     string
	Digest uint32
	Failed bool // the handler asked for a retry
}

// Fault is one fault, from when it struck until it was taken away.
type Fault struct {
	Span
	Name     string
	Paired   bool // it overlapped with another
	Victims  []string
	Evidence string // how it is known to have landed; empty if it did not
}

// Final is the state of the cluster after the last fault was healed and
// everything that was due had been delivered.
type Final struct {
	Queues   []Read // all that retention has left of the topic
	Levels   []Level
	Replicas map[string]rig.Fingerprint // by node
}

// Level is the broker's own account of one delay level.
type Level struct {
	Level              int
	Pending, Delivered int64

	// Distant says that the level's delay is longer than the run, so that its
	// messages should all be pending.
	Distant bool
}

// SendsByID indexes the sends.
func (h *History) SendsByID() map[string]*Send {
	sends := make(map[string]*Send, len(h.Sends))
	for i := range h.Sends {
		sends[h.Sends[i].ID] = &h.Sends[i]
	}
	return sends
}

// QueueStarts returns the offset up to which each queue is known to be trimmed.
func (h *History) QueueStarts() map[int32]int64 {
	starts := make(map[int32]int64)
	for _, trim := range h.Trims {
		starts[trim.Queue] = max(starts[trim.Queue], trim.Start)
	}
	return starts
}

// Count returns how many of the items match.
func Count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
