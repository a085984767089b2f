package fsm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Member is one client's part in a consumer group, as its heartbeat gave it.
type Member struct {
	ClientID      string
	Type          string // push or pull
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
// It creates the group and its retry topic, and fixes its [View.Start] in each
// topic that it has not subscribed to before.
type Join struct {
	Group  string
	Member Member
}

func (*Join) kind() kind { return kindJoin }

func (j *Join) code(c *codec.Codec) {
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

func memberKey(group, clientID string) key { return newKey(spaceMember).text(group).text(clientID) }

func (j *Join) apply(b *batch) Result {
	if err := b.checkNewGroup(j.Group); err != nil {
		return Result{Err: err}
	}
	if j.Member.ClientID == "" {
		return Result{Err: fmt.Errorf("%w member: its client id is empty", ErrInvalid)}
	}
	b.ensureGroup(j.Group)
	b.ensureRetryTopic(j.Group)
	for _, s := range j.Member.Subscriptions {
		last := *j
		last.Member.Subscriptions = []Subscription{s}
		b.subscribe(last)
		b.noteStart(j.Group, s.Topic)
	}
	b.addMember(j.Group, j.Member)
	b.put(memberKey(j.Group, j.Member.ClientID), j.code)
	b.wake(metadataSubject)
	return Result{}
}

func (s *store) loadMember(_ key, value []byte) error {
	var j Join
	err := codec.Decode(value, j.code)
	s.addMember(j.Group, j.Member)
	return err
}

func (s *store) addMember(group string, m Member) {
	members := append(s.membersWithout(group, m.ClientID), m)
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ClientID, b.ClientID) })
	s.groups.Set(group, members)
}

// membersWithout returns a copy, since readers keep the slices they were given.
func (s *tables) membersWithout(group, clientID string) []Member {
	return slices.DeleteFunc(slices.Clone(s.groups.Get(group)), func(m Member) bool { return m.ClientID == clientID })
}

// Leave removes a member from a group. Its queue locks stay until they expire:
// a client that has lost its connections may still be at work on its queues.
type Leave struct {
	Group    string
	ClientID string
}

func (*Leave) kind() kind { return kindLeave }

func (l *Leave) code(c *codec.Codec) {
	codec.Text(c, &l.Group)
	codec.Text(c, &l.ClientID)
}

func (l *Leave) apply(b *batch) Result {
	if members := b.membersWithout(l.Group, l.ClientID); len(members) > 0 {
		b.groups.Set(l.Group, members)
	} else {
		b.groups.Delete(l.Group)
	}
	b.delete(memberKey(l.Group, l.ClientID))
	b.wake(metadataSubject)
	return Result{}
}

// Members returns a group's members, sorted by client id. The caller must not
// change them.
func (v *View) Members(group string) []Member {
	return v.own.groups.Get(group)
}

// Groups returns the names of the groups that have members, sorted.
func (v *View) Groups() []string {
	return slices.Sorted(v.own.groups.Keys())
}
