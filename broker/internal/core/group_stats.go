package core

import (
	"cmp"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// MembersReply describes a group's running consumers.
type MembersReply struct {
	Type, Model, From string
	Connections       []Connection
	Subscriptions     map[string]TaggedSubscription // the newest of each topic
}

// Connection is one member of a group.
type Connection struct {
	ClientID string
	Address  string // empty while it has no connection
	Library  Library
}

// TaggedSubscription is a subscription, and the tags that its filter names.
type TaggedSubscription struct {
	Subscription
	Tags []string
}

// Members describes the members of a group, and fails if it has none.
var Members = declare(Spec{Name: "members", Class: Repeatable}, (*auth.User).MaySeeGroup, inline((*call).describeMembers))

func (c *call) describeMembers(group string) (MembersReply, error) {
	members := c.state.View().Members(group)
	if len(members) == 0 {
		return MembersReply{}, transport.Errorf(transport.ReplyNotOnline, "the group %.130q has no consumer online", group)
	}
	reply := MembersReply{Type: members[0].Type, Model: members[0].Model, From: members[0].From, Subscriptions: map[string]TaggedSubscription{}}
	for _, m := range members {
		reply.Connections = append(reply.Connections, c.members.describe(Membership{group, m.ClientID}))
		for _, s := range m.Subscriptions {
			if !c.scope().hasTopic(s.Topic) {
				continue
			}
			if known, listed := reply.Subscriptions[s.Topic]; !listed || s.VersionMillis > known.VersionMillis {
				reply.Subscriptions[s.Topic] = withTags(s)
			}
		}
	}
	return reply, nil
}

func withTags(s command.Subscription) TaggedSubscription {
	tagged := TaggedSubscription{Subscription: Subscription{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter, VersionMillis: s.VersionMillis}}
	if f, err := compile(s); err == nil {
		tagged.Tags = f.Tags()
	}
	return tagged
}

// ProgressReply says how far a group has come.
type ProgressReply struct {
	Queues    []QueueProgress
	PerSecond float64 // messages consumed, over about the last minute
}

// QueueProgress is how far a group has come in a queue. Its lag is End − Next, so
// with leases Next is where it would be had it acknowledged in order.
type QueueProgress struct {
	Queue      Queue
	Next, End  int64
	LastMillis int64 // when the message before Next was stored, or 0
}

// Progress reports on a group in a topic or, if that is empty, in all that it consumes.
var Progress = declare(Spec{Name: "progress", Class: Repeatable}, maySeeProgress, afterBarrier((*call).progress))

func maySeeProgress(u *auth.User, r GroupTopic) error {
	if r.Topic == "" {
		return u.MaySeeGroup(r.Group)
	}
	return cmp.Or(u.MaySeeGroup(r.Group), u.MaySeeTopic(r.Topic))
}

func (c *call) progress(r GroupTopic) (ProgressReply, error) {
	reply := ProgressReply{PerSecond: c.rates.ofGroup(r.Group)}
	lags, err := c.lagsOf(r)
	for _, lag := range lags {
		last, _, err := c.messageAt(lag.Queue, lag.Next-1)
		if err != nil {
			return reply, err
		}
		reply.Queues = append(reply.Queues, QueueProgress{Queue: Queue(lag.Queue), Next: lag.Max - lag.Messages(), End: lag.Max, LastMillis: last.StoreMillis})
	}
	return reply, err
}

func (c *call) lagsOf(r GroupTopic) ([]fsm.Lag, error) {
	if _, err := c.state.View().Group(r.Group); err != nil {
		return nil, err
	}
	if r.Topic != "" {
		return c.state.View().Lags(r.Group, r.Topic)
	}
	lags, err := c.state.View().GroupLags(r.Group)
	return keep(lags, func(l fsm.Lag) bool { return c.scope().hasTopic(l.Queue.Topic) }), err
}
