package command

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Member is one client's part in a consumer group, as its heartbeat gave it.
type Member struct {
	ClientID      string
	Type          string // push, pull or pop
	Model         string // clustering or broadcasting
	From          string // where it starts if the group has committed nothing
	Subscriptions []Subscription
}

// Subscribes reports whether the member consumes a topic.
func (m Member) Subscribes(topic string) bool {
	return slices.ContainsFunc(m.Subscriptions, func(s Subscription) bool { return s.Topic == topic })
}

// Subscription is a member's filter on one topic.
type Subscription struct {
	Topic         string
	FilterKind    string
	Filter        string
	VersionMillis int64
}

// Join adds a member to a group, or replaces the one that has its client id.
// It creates the group and its retry topic, and fixes its start (see [StartMargin]) in each
// topic that it has not subscribed to before.
type Join struct {
	Group  string
	Member Member
}

func (*Join) kind() kind { return kindJoin }

func (j *Join) Code(c *codec.Codec) {
	codec.Text(c, &j.Group)
	codec.Text(c, &j.Member.ClientID)
	codec.Text(c, &j.Member.Type)
	codec.Text(c, &j.Member.Model)
	codec.Text(c, &j.Member.From)
	codec.List(c, &j.Member.Subscriptions, func(c *codec.Codec, s *Subscription) {
		codec.Text(c, &s.Topic)
		codec.Text(c, &s.FilterKind)
		codec.Text(c, &s.Filter)
		codec.Int(c, &s.VersionMillis)
	})
}

// Leave removes a member from a group. Its queue locks stay until they expire:
// a client that has lost its connections may still be at work on its queues.
type Leave struct {
	Group    string
	ClientID string
}

func (*Leave) kind() kind { return kindLeave }

func (l *Leave) Code(c *codec.Codec) {
	codec.Text(c, &l.Group)
	codec.Text(c, &l.ClientID)
}

// StartMargin is how long before a group is first seen on a topic it may have been
// started. A stock consumer can take two rounds of its 30 s timers to show itself.
const StartMargin = 2 * time.Minute

// NoteStart does for a consumer that has not joined its group what [Join] does: it
// creates the group, and fixes its start in a topic.
type NoteStart struct {
	Group, Topic string
}

func (*NoteStart) kind() kind     { return kindNoteStart }
func (*NoteStart) since() Version { return Version2 }

func (n *NoteStart) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &n.Group)
		codec.TextField(f, 2, &n.Topic)
	})
}

// Unsubscribe forgets that a group has ever read a topic, and so stops retention
// from keeping the topic's messages for it. No member may still subscribe to it.
type Unsubscribe struct {
	Group, Topic string
}

func (*Unsubscribe) kind() kind     { return kindUnsubscribe }
func (*Unsubscribe) since() Version { return Version2 }

func (u *Unsubscribe) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &u.Group)
		codec.TextField(f, 2, &u.Topic)
	})
}

// LagAllowance is the backlog that a group had when it was last switched on. Without
// allowing for it, a group that was switched off for being behind could never
// stay on for long enough to catch up.
type LagAllowance struct {
	Bytes int64 // how far behind the end of the log it was
	Until int64 // that end
}

func (p *LagAllowance) Code(c *codec.Codec) {
	codec.Int(c, &p.Bytes)
	codec.Int(c, &p.Until)
}

// PutGroup creates a group and its retry topic, and switches it on or off.
type PutGroup struct {
	Name string
	Off  string // the reason, or empty to switch it on

	// BehindBytes becomes the group's [LagAllowance], if this switches it on again.
	BehindBytes int64
}

func (*PutGroup) kind() kind { return kindPutGroup }

func (p *PutGroup) Code(c *codec.Codec) {
	codec.Text(c, &p.Name)
	codec.Text(c, &p.Off)
	codec.Int(c, &p.BehindBytes)
}

// DeleteGroup removes a group that has no members. Its topics stay.
type DeleteGroup struct {
	Name string

	// WithOffsets also forgets how far it had come. Otherwise a group of the
	// same name goes on from there.
	WithOffsets bool
}

func (*DeleteGroup) kind() kind { return kindDeleteGroup }

func (d *DeleteGroup) Code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	codec.Bool(c, &d.WithOffsets)
}
