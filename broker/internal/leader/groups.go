package leader

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	maxHeartbeatBytes = 1 << 20
	maxClientGroups   = 1024
	maxGroupMembers   = 4096
	maxClientIDBytes  = 255
	maxLockedQueues   = 16 * command.MaxQueues
)

// DecodeHeartbeat reads a heartbeat, and refuses one that is over a limit.
func DecodeHeartbeat(request *remoting.Frame) (beat remoting.Heartbeat, err error) {
	if len(request.Body) > maxHeartbeatBytes {
		return beat, invalid(fmt.Errorf("the heartbeat has %d bytes; the limit is %d", len(request.Body), maxHeartbeatBytes))
	}
	if err := request.DecodeBody(&beat); err != nil {
		return beat, err
	}
	beat.Library = remoting.Library{Language: request.Language(), Version: request.Version()}
	if groups := len(beat.Consumers) + len(beat.Producers); groups > maxClientGroups {
		return beat, invalid(fmt.Errorf("the client is in %d groups; the limit is %d", groups, maxClientGroups))
	}
	return beat, checkClientID(beat.ClientID)
}

func checkClientID(id string) error {
	if id == "" || len(id) > maxClientIDBytes {
		return invalid(fmt.Errorf("the client id has %d bytes; it must have 1 to %d", len(id), maxClientIDBytes))
	}
	return nil
}

// heartbeat makes the client a member of each group that it names, and of no
// other. One consumer's mistake does not keep the client's others out.
func (c *call) heartbeat() error {
	beat, err := DecodeHeartbeat(c.request)
	if err != nil {
		return err
	}
	c.client.library.Store(new(beat.Library))
	c.producers.add(c.client, ClaimsOf(beat).ProducerGroups...)
	var joins []command.Join
	var refusal error
	for _, consumer := range beat.Consumers {
		if member, err := c.memberOf(beat.ClientID, consumer); err != nil {
			refusal = cmp.Or(refusal, err)
		} else {
			joins = append(joins, command.Join{Group: consumer.Group, Member: member})
		}
	}
	finish := func(command.Result) error {
		if refusal != nil {
			return refusal
		}
		return c.succeed(nil, nil)
	}
	if changed := c.members.beat(c.client, joins, time.Now()); changed {
		return c.propose(&command.Barrier{}, finish)
	}
	return finish(command.Result{})
}

func (c *call) memberOf(clientID string, consumer remoting.Consumer) (command.Member, error) {
	if err := transport.CheckGroup(consumer.Group); err != nil {
		return command.Member{}, invalid(err)
	}
	if err := c.state.View().CheckTopicLimit(transport.RetryPrefix + consumer.Group); err != nil {
		return command.Member{}, err
	}
	if members := c.state.View().Members(consumer.Group); len(members) >= maxGroupMembers &&
		!slices.ContainsFunc(members, func(m command.Member) bool { return m.ClientID == clientID }) {
		return command.Member{}, invalid(fmt.Errorf("the group %q has %d members, which is the limit", consumer.Group, len(members)))
	}
	member := command.Member{ClientID: clientID, Type: consumer.Type, Model: consumer.Model, From: consumer.From}
	for _, asked := range consumer.Subscriptions {
		s, err := subscriptionOf(asked)
		if err != nil {
			return command.Member{}, err
		}
		member.Subscriptions = append(member.Subscriptions, s)
	}
	// Clients send a set, in any order.
	slices.SortStableFunc(member.Subscriptions, func(a, b command.Subscription) int { return strings.Compare(a.Topic, b.Topic) })
	return member, nil
}

func (c *call) unregister() error {
	var h remoting.UnregisterHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	c.producers.remove(c.client, func(group string) bool { return group == h.ProducerGroup })
	if h.Group == "" {
		return c.succeed(nil, nil)
	}
	c.members.unregister(c.client, Membership{h.Group, h.ClientID})
	return c.propose(&command.Barrier{}, c.acknowledge)
}

// goodbye answers only when the departures are committed. Until then the client's
// node stands ready to tell the next leader, which would think the client lost.
func (c *call) goodbye() error {
	c.members.detach(c.client, 0)
	return c.propose(&command.Barrier{}, c.acknowledge)
}

func (c *call) consumerList() error {
	var h remoting.GroupHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	var list remoting.ConsumerList
	for _, m := range c.state.View().Members(h.Group) {
		list.ClientIDs = append(list.ClientIDs, m.ClientID)
	}
	if len(list.ClientIDs) == 0 {
		return errors.New("the group has no members")
	}
	return c.succeed(nil, remoting.EncodeBody(list))
}

func (c *call) decodeLocks() (*command.Lock, error) {
	var body remoting.QueueLocks
	if err := c.request.DecodeBody(&body); err != nil {
		return nil, err
	}
	if len(body.Queues) > maxLockedQueues {
		return nil, invalid(fmt.Errorf("the request names %d queues; the limit is %d", len(body.Queues), maxLockedQueues))
	}
	lock := &command.Lock{Group: body.Group, ClientID: body.ClientID}
	for _, q := range body.Queues {
		if q.Broker == c.conf.BrokerName {
			lock.Queues = append(lock.Queues, command.QueueID{Topic: q.Topic, ID: q.ID})
		}
	}
	return lock, checkClientID(body.ClientID)
}

func (c *call) lock() error {
	lock, err := c.decodeLocks()
	if err != nil {
		return err
	}
	return c.propose(lock, func(result command.Result) error {
		granted := remoting.GrantedLocks{Queues: make([]remoting.Queue, len(result.Granted))}
		for i, q := range result.Granted {
			granted.Queues[i] = c.wireQueue(q)
		}
		return c.succeed(nil, remoting.EncodeBody(granted))
	})
}

func (c *call) unlock() error {
	lock, err := c.decodeLocks()
	if err != nil {
		return err
	}
	return c.propose((*command.Unlock)(lock), c.acknowledge)
}
