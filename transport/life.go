package transport

import "time"

// Life is what has happened to one message so far. A time that does not apply,
// or whose record retention has removed, is zero.
type Life struct {
	ID string `json:"id"`
	// OffsetID names its record: in its queue once it is delivered, and else
	// where it was parked.
	OffsetID string   `json:"offsetId"`
	Topic    string   `json:"topic"`
	Tag      string   `json:"tag,omitempty"`
	Keys     []string `json:"keys,omitempty"`

	// State is StateDelivered once it is in its queue, delayed or not.
	State     State     `json:"state"`
	Born      time.Time `json:"born,omitzero"` // by the sender's clock
	Accepted  time.Time `json:"accepted,omitzero"`
	Due       time.Time `json:"due,omitzero"`
	Delivered time.Time `json:"delivered,omitzero"`
	Cancelled time.Time `json:"cancelled,omitzero"`
	// LateMillis is how long after Due it was delivered, or is still pending. If
	// Due had passed when it was accepted, it counts from Accepted.
	LateMillis int64 `json:"lateMillis"`
	// Hold is set while it is pending, if an operator's choice keeps it so.
	Hold Hold `json:"hold,omitempty"`

	// Broker is the name of the Raft group that holds it, if there are several.
	Broker string `json:"broker,omitempty"`
	// Where it is. Both are -1 unless it is delivered.
	Queue  int   `json:"queue"`
	Offset int64 `json:"offset"`

	// Groups has each group that reads the topic and that the caller may see, once the
	// message is delivered. Fate is the most pressing of their fates, if there are any,
	// and Summary tells them all in a few sentences.
	Groups  []GroupLife `json:"groups"`
	Fate    Fate        `json:"fate,omitempty"`
	Summary string      `json:"summary,omitempty"`
}

// LifePage is part of the messages that a search finds, the newest first.
type LifePage struct {
	Lives []Life `json:"lives"`
	Next  string `json:"next,omitempty"` // empty on the last page
}

// DefaultLifePage is how many lives a page has, unless the request says.
const DefaultLifePage = 64

// Hold is why a pending message is not released when it is due.
type Hold string

// The holds. Where several apply, the first is named.
const (
	HoldRestored    Hold = "restored"     // the cluster was restored, and has not been resumed
	HoldPaused      Hold = "paused"       // its topic's releases are
	HoldRateLimited Hold = "rate limited" // it is due, and waits for its turn under its topic's limit
)

// Fate is what a group has made of a message.
type Fate string

// The fates of a message in a group. Of a group that pulls, the broker knows only what
// it has committed, so a message that a handler is working on is still waiting.
const (
	FateConsumed  Fate = "consumed"
	FateWaiting   Fate = "waiting"
	FateInFlight  Fate = "in flight"     // it is hidden under a lease
	FateFiltered  Fate = "filtered out"  // the filter that the group had, or has, does not want it
	FateSkipped   Fate = "skipped"       // the group started after it or was reset past it, or its retry was cancelled
	FateRetrying  Fate = "retrying"      // it failed, and its next try is not due yet
	FateDead      Fate = "dead-lettered" // it failed for the last time
	FateDropped   Fate = "dropped"       // it was removed first, as an operator had asked
	FateUnknown   Fate = "not known"     // the group has passed it, and may or may not have consumed it
	FateBroadcast Fate = "broadcast"     // only the members know how far they are
)

// Obstacle is why a message waits for a group.
type Obstacle string

// The obstacles. Where several apply, the first is named.
const (
	ObstacleOff        Obstacle = "switched off"
	ObstacleUnreadable Obstacle = "not readable" // by the topic's permissions, or its number of read queues
	ObstacleNoMembers  Obstacle = "no members"   // none that subscribes to the topic
	ObstacleBehind     Obstacle = "behind"
	ObstacleNext       Obstacle = "next" // nothing is ahead of it; a member that pulls may be handling it
)

// GroupLife is a message's life in one consumer group.
type GroupLife struct {
	Group string `json:"group"`
	Fate  Fate   `json:"fate"`

	// While it waits: why, and how many uncommitted messages precede it in its queue.
	Obstacle Obstacle `json:"obstacle,omitempty"`
	Ahead    int64    `json:"ahead"`
	// Since is when it became next, if that is known, or was handed out under its lease.
	Since time.Time `json:"since,omitzero"`
	// Detail is why the group is off, why the message was skipped or dropped or its
	// fate is not known, or the filter that does not want it.
	Detail string `json:"detail,omitempty"`

	// Failures counts the tries that failed, since it was last sent again.
	Failures  int       `json:"failures"`
	NextRetry time.Time `json:"nextRetry,omitzero"` // in flight, when its lease expires; zero while that is renewed
	Died      time.Time `json:"died,omitzero"`      // when it last became a dead letter
	Resent    time.Time `json:"resent,omitzero"`    // when it was last sent again
}

// DeadLetterPage is part of a group's dead letters, the newest first.
type DeadLetterPage struct {
	Letters []DeadLetter `json:"letters"`
	Next    string       `json:"next,omitempty"` // empty on the last page
}

// DeadLetter describes a message that a group gave up on.
type DeadLetter struct {
	ID        string    `json:"id"`
	OffsetID  string    `json:"offsetId"` // of its record in the group's dead-letter topic
	Topic     string    `json:"topic"`    // where it was first sent
	Tag       string    `json:"tag,omitempty"`
	Keys      []string  `json:"keys,omitempty"`
	BodyBytes int       `json:"bodyBytes"`
	Failures  int       `json:"failures"`
	Died      time.Time `json:"died"`
	Resent    time.Time `json:"resent,omitzero"`
}
