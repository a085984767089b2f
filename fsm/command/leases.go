package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

const (
	// MaxOpenLeases bounds the messages of one queue that a group has been given and has
	// not acknowledged. At the limit, the queue gives out only those.
	MaxOpenLeases = 10_000

	// MaxInvisibility bounds the time from a command to the deadline that it sets.
	MaxInvisibility = 12 * time.Hour

	// MaxRenewal is how long a lease lasts while its [Holder] stays.
	MaxRenewal = 3 * time.Hour
)

// Holder identifies a consumer whose leases are renewed automatically. 0 is none.
type Holder uint64

// StartReceiving makes a group consume a topic through leases, from its offsets. In a queue
// without one, it begins at its start (see [StartMargin]). It creates the group and
// subscribes it. A repeat changes only the subscription, and adds the queues that are new.
//
// Until a [StopReceiving], the group's offset in a queue is that of its first
// unacknowledged message, and a [CommitOffset] is refused.
type StartReceiving struct {
	Group, Topic       string
	FilterKind, Filter string
	FromFirst          bool // begin at a queue's first message, not at the group's start
	BesideOthers       bool // polls with other filters are still under way
}

func (*StartReceiving) kind() kind     { return kindStartReceiving }
func (*StartReceiving) since() Version { return Version2 }

func (s *StartReceiving) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Group)
		codec.TextField(f, 2, &s.Topic)
		codec.TextField(f, 3, &s.FilterKind)
		codec.TextField(f, 4, &s.Filter)
		codec.BoolField(f, 5, &s.FromFirst)
		codec.BoolField(f, 6, &s.BesideOthers)
	})
}

// StopReceiving ends a group's leases on a topic, so that it can pull. As after
// a [Reset], its consumers must go on from its offsets.
type StopReceiving struct {
	Group, Topic string
}

func (*StopReceiving) kind() kind     { return kindStopReceiving }
func (*StopReceiving) since() Version { return Version2 }

func (s *StopReceiving) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Group)
		codec.TextField(f, 2, &s.Topic)
	})
}

// Lease hands out the messages that the leader has chosen, as far as they are still
// to be had, and hides them from the rest of the group. [Result.Grant] lists them. Its Count
// is of the messages that it handed out, passed over or made dead letters.
type Lease struct {
	Group, Topic string
	Claims       []Claim

	Invisible time.Duration
	Holder    Holder
	Ordered   bool // as in a FIFO group, even if this is none

	// MaxAttempts, if positive, is a lower limit than that of the group's [Policy].
	MaxAttempts int32

	// AttemptID, unless it is empty, makes the command safe to repeat. While any lease that it
	// granted stays open under its token, a repeat grants those again and ignores its Claims.
	AttemptID string
}

// Claim is what a [Lease] asks of one queue: of its topic, or of the group's retry topic.
type Claim struct {
	Queue QueueID

	// Due are offsets whose leases have expired. Each is granted only if it is still due.
	Due []int64

	// The queue's cursor moves to Until, if it is at From. Of the offsets in
	// between, New are granted, and the rest are passed over.
	From, Until int64
	New         []int64 // rising
}

func (*Lease) kind() kind     { return kindLease }
func (*Lease) since() Version { return Version2 }

func (l *Lease) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &l.Group)
		codec.TextField(f, 2, &l.Topic)
		codec.MessagesField(f, 3, &l.Claims, func(f *codec.Fields, claim *Claim) {
			codec.TextField(f, 1, &claim.Queue.Topic)
			codec.IntField(f, 2, &claim.Queue.ID)
			codec.IntsField(f, 3, &claim.Due)
			codec.IntField(f, 4, &claim.From)
			codec.IntField(f, 5, &claim.Until)
			codec.IntsField(f, 6, &claim.New)
		})
		codec.IntField(f, 4, &l.Invisible)
		codec.IntField(f, 5, &l.Holder)
		codec.BoolField(f, 6, &l.Ordered)
		codec.IntField(f, 7, &l.MaxAttempts)
		codec.TextField(f, 8, &l.AttemptID)
	})
}

// Grant is what a [Lease] has handed out.
type Grant struct {
	// Token is the log's time in Unix milliseconds or, if that is not above
	// every earlier token of the same queues, the next number that is.
	Token    int64
	Messages []Leased
}

// Leased is one message of a [Grant].
type Leased struct {
	Queue   QueueID
	Offset  int64
	Attempt int32 // from 1
}

// AdmitRetries makes the next messages of a group's retry topic due for a [Lease] on the
// topic that each came from, as far as the quota goes. The group then receives its retry
// topic, as after a [StartReceiving].
type AdmitRetries struct {
	Group string
	Topic string // for a message that names none
	Quota Quota
}

func (*AdmitRetries) kind() kind     { return kindAdmitRetries }
func (*AdmitRetries) since() Version { return Version2 }

func (a *AdmitRetries) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &a.Group)
		codec.TextField(f, 2, &a.Topic)
		codec.PositionalField(f, 3, a.Quota.Code)
	})
}

// ShortenLeases takes a group's leases from their holder, and lets them expire after a time.
type ShortenLeases struct {
	Group  string
	Holder Holder
	After  time.Duration
}

func (*ShortenLeases) kind() kind     { return kindShortenLeases }
func (*ShortenLeases) since() Version { return Version2 }

func (s *ShortenLeases) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Group)
		codec.IntField(f, 2, &s.Holder)
		codec.IntField(f, 3, &s.After)
	})
}

// ExpireLastAttempts makes dead letters of the messages whose last attempt has
// expired, as far as the quota goes. Any other expiry needs no command.
type ExpireLastAttempts struct {
	From  int64 // the Unix nanoseconds of the first deadline to look at
	Quota Quota
}

func (*ExpireLastAttempts) kind() kind     { return kindExpireLastAttempts }
func (*ExpireLastAttempts) since() Version { return Version2 }

func (e *ExpireLastAttempts) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &e.From)
		codec.PositionalField(f, 2, e.Quota.Code)
	})
}
