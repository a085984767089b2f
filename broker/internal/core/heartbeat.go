package core

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

const (
	maxClientGroups  = 1024
	maxGroupMembers  = 4096
	maxClientIDBytes = 255

	// departureLeaderWait outlasts the client, which will not say again that it has
	// left. A leader that never hears of it leaves the member's queues unread for a while.
	departureLeaderWait = 30 * time.Second
)

// HeartbeatRequest names every group that a client is in.
type HeartbeatRequest struct {
	ClientID       string
	Library        Library
	Consumers      []Consumer
	ProducerGroups []string
}

// Library is what a client is written with.
type Library struct {
	Language string
	Version  int32 // a position in RocketMQ's list of releases
	IsTminus bool  // it is package client, whose ids are random
}

// Consumer is a client's part in one group.
type Consumer struct {
	Group             string
	Type, Model, From string // constants of package transport
	Subscriptions     []Subscription
}

// Heartbeat makes the client a member of each group that it names, and of no other.
var Heartbeat = declare(Spec{Name: "heartbeat", Class: Repeatable}, mayJoinAll, (*call).heartbeat)

// mayJoinAll lets anyone name a producer group. The leader asks about a half
// message only a producer who may send to its topic.
func mayJoinAll(u *auth.User, beat HeartbeatRequest) (err error) {
	for _, consumer := range beat.Consumers {
		err = cmp.Or(err, u.MayJoin(consumer.Group))
		for _, s := range consumer.Subscriptions {
			err = cmp.Or(err, u.MayRead(s.Topic))
		}
	}
	return err
}

func (beat HeartbeatRequest) check() error {
	if groups := len(beat.Consumers) + len(beat.ProducerGroups); groups > maxClientGroups {
		return invalidf("the client is in %d groups; the limit is %d", groups, maxClientGroups)
	}
	return checkClientID(beat.ClientID)
}

func checkClientID(id string) error {
	if id == "" || len(id) > maxClientIDBytes {
		return invalidf("the client id has %d bytes; it must have 1 to %d", len(id), maxClientIDBytes)
	}
	return nil
}

// heartbeat does not let one consumer's mistake keep the client's others out.
func (c *call) heartbeat(beat HeartbeatRequest, _ *None) error {
	if err := beat.check(); err != nil {
		return err
	}
	c.session.library.Store(new(beat.Library))
	c.clients.add(c.session, beat.ClientID)
	c.producers.add(c.session, beat.ProducerGroups...)
	var joins []command.Join
	var refusal error
	for _, consumer := range beat.Consumers {
		if member, err := c.memberOf(beat.ClientID, consumer); err != nil {
			refusal = cmp.Or(refusal, err)
		} else {
			joins = append(joins, command.Join{Group: consumer.Group, Member: member})
		}
	}
	if changed := c.members.beat(c.session, joins, time.Now()); changed {
		return c.propose(&command.Barrier{}, func(command.Result) error { return refusal })
	}
	return c.finish(refusal)
}

func (c *call) memberOf(clientID string, consumer Consumer) (command.Member, error) {
	if err := cmp.Or(checkGroup(consumer.Group), c.state.View().CheckTopicLimit(transport.RetryPrefix+consumer.Group)); err != nil {
		return command.Member{}, err
	}
	if members := c.state.View().Members(consumer.Group); len(members) >= maxGroupMembers &&
		!slices.ContainsFunc(members, func(m command.Member) bool { return m.ClientID == clientID }) {
		return command.Member{}, invalidf("the group %q has %d members, which is the limit", consumer.Group, len(members))
	}
	member := command.Member{ClientID: clientID, Type: consumer.Type, Model: consumer.Model, From: consumer.From}
	for _, asked := range consumer.Subscriptions {
		s, err := asked.checked()
		if err != nil {
			return command.Member{}, err
		}
		member.Subscriptions = append(member.Subscriptions, s)
	}
	// Clients send a set, in any order.
	slices.SortStableFunc(member.Subscriptions, func(a, b command.Subscription) int { return strings.Compare(a.Topic, b.Topic) })
	return member, nil
}

// UnregisterRequest names a consumer group or a producer group that a client leaves.
type UnregisterRequest struct {
	Membership
	ProducerGroup string
}

// Unregister takes a client out of one group.
var Unregister = declare(Spec{Name: "unregister", Class: Repeatable, LeaderWait: departureLeaderWait}, mayUnregister, (*call).unregister)

func mayUnregister(u *auth.User, r UnregisterRequest) error {
	if r.Group == "" {
		return nil
	}
	return u.MayJoin(r.Group)
}

func (c *call) unregister(r UnregisterRequest, _ *None) error {
	c.producers.remove(c.session, func(group string) bool { return group == r.ProducerGroup })
	if r.Group == "" {
		return c.finish(nil)
	}
	c.members.unregister(c.session, r.Membership)
	c.holders.leave(c.session, r.Membership)
	return c.propose(&command.Barrier{}, nil)
}

// Goodbye says that the client has closed its connection. It comes from the client's node,
// unsigned, so no server may offer it.
var Goodbye = declare(Spec{Name: "goodbye", Class: Repeatable, LeaderWait: departureLeaderWait}, nil, (*call).goodbye)

// goodbye answers only when the departures are committed. Until then the client's
// node stands ready to tell the next leader, which would think the client lost.
func (c *call) goodbye(None, *None) error {
	c.members.detach(c.session, 0)
	c.holders.leaveAll(c.session)
	return c.propose(&command.Barrier{}, nil)
}

// MemberIDs returns the client ids of a group's members.
var MemberIDs = declare(Spec{Name: "member ids", Class: Repeatable}, (*auth.User).MaySeeGroup, inline((*call).memberIDs))

func (c *call) memberIDs(group string) (ids []string, _ error) {
	for _, m := range c.state.View().Members(group) {
		ids = append(ids, m.ClientID)
	}
	if len(ids) == 0 {
		return nil, errors.New("the group has no members")
	}
	return ids, nil
}
