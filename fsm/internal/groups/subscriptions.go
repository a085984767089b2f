package groups

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Topics returns those that a group has committed on or subscribed to, sorted.
// A broadcast's subscriptions do not count.
func Topics(s *store.ReadState, group string) (names []string, err error) {
	err = errors.Join(
		store.Scan(s.Index, store.Prefixed(store.GroupKey(store.SpaceGroupTopic, group)), func(k store.Key, _ []byte) (bool, error) {
			if t := s.TopicsByID.Get(store.TopicID(k.Uint32At(len(k) - 4))); t != nil {
				names = append(names, t.Name)
			}
			return true, nil
		}),
		ScanSubscribers(s, store.GroupKey(store.SpaceSubscription, group), func(_, topic string) { names = append(names, topic) }),
	)
	for _, m := range s.Members.Get(group) {
		for _, subscription := range m.Subscriptions {
			if m.Model != transport.ModelBroadcasting {
				names = append(names, subscription.Topic)
			}
		}
	}
	gone := func(name string) bool { return s.Topics.Get(name) == nil || s.Topics.Get(name).Deleting }
	return slices.DeleteFunc(sortedSet(names), gone), err
}

// OfTopic returns the groups that have committed on a topic or subscribed to it, sorted.
func OfTopic(s *store.ReadState, topic string) (names []string, err error) {
	for group, members := range s.Members.All() {
		if slices.ContainsFunc(members, func(m command.Member) bool { return m.Subscribes(topic) }) {
			names = append(names, group)
		}
	}
	t, err := s.LiveTopic(topic)
	if err != nil {
		return sortedSet(names), err
	}
	for group, sub := range s.Subscribers.Get(topic).All() {
		if !sub.Broadcast {
			names = append(names, group)
		}
	}
	err = store.Scan(s.Index, store.Prefixed(store.TopicPrefix(store.SpaceOffset, t.ID)), func(k store.Key, _ []byte) (bool, error) {
		group := groupOfOffset(k)
		exists, err := store.Get(s.Index, store.GroupKey(store.SpaceGroup, group), new(command.LagAllowance).Code)
		if exists {
			names = append(names, group)
		}
		return true, err
	})
	return sortedSet(names), err
}

// ScanSubscribers visits the last subscriptions that were not a broadcast's. They
// count even without a commit, or a consumer that crashes at each start would
// never seem to lag.
func ScanSubscribers(s *store.ReadState, prefix store.Key, visit func(group, topic string)) error {
	return store.Scan(s.Index, store.Prefixed(prefix), func(_ store.Key, value []byte) (bool, error) {
		var last command.Join
		err := codec.Decode(value, last.Code)
		if err == nil && last.Member.Model != transport.ModelBroadcasting {
			visit(last.Group, last.Member.Subscriptions[0].Topic)
		}
		return true, err
	})
}

// LastSubscriber returns the member that last subscribed to a topic, or [command.ErrNotFound].
func LastSubscriber(s *store.ReadState, group, topic string) (command.Member, error) {
	var last command.Join
	found, err := store.Get(s.Index, subscriptionKey(group, topic), last.Code)
	if err == nil && !found {
		err = fmt.Errorf("%w: the group %q has never subscribed to %q", command.ErrNotFound, group, topic)
	}
	return last.Member, err
}

func addSubscriber(s *store.Tables, last command.Join) {
	m := last.Member
	topic := m.Subscriptions[0].Topic
	groups := s.Subscribers.Get(topic)
	groups.Set(last.Group, store.Subscriber{
		Broadcast: m.Model == transport.ModelBroadcasting,
		FromLast:  (m.Type == transport.ConsumePush || m.Type == transport.ConsumePop) && m.From == transport.FromLastOffset,
	})
	s.Subscribers.Set(topic, groups.Freeze())
}

// subscribe records a Join that has one subscription as the group's last to that topic.
func subscribe(b *store.Batch, last command.Join) {
	b.Put(subscriptionKey(last.Group, last.Member.Subscriptions[0].Topic), last.Code)
	addSubscriber(&b.Tables, last)
}

func forgetSubscription(b *store.Batch, group, topic string) {
	b.Delete(subscriptionKey(group, topic))
	groups := b.Subscribers.Get(topic)
	groups.Delete(group)
	if groups.Len() > 0 {
		b.Subscribers.Set(topic, groups.Freeze())
		return
	}
	b.Subscribers.Delete(topic)
	meta.TakeQueueEnds(b, topic)
}

// Unsubscribe applies a [command.Unsubscribe].
func Unsubscribe(b *store.Batch, u *command.Unsubscribe) command.Result {
	t, err := b.LiveTopic(u.Topic)
	if err != nil {
		return command.Result{Err: err}
	}
	if !b.Get(store.GroupKey(store.SpaceGroup, u.Group), new(command.LagAllowance).Code) {
		return command.Result{Err: fmt.Errorf("%w: %.130q", command.ErrNoGroup, u.Group)}
	}
	members := b.Members.Get(u.Group)
	if i := slices.IndexFunc(members, func(m command.Member) bool { return m.Subscribes(u.Topic) }); i >= 0 {
		return command.Result{Err: fmt.Errorf("%w: the member %q of the group %q still subscribes to %q; stop it first",
			command.ErrForbidden, members[i].ClientID, u.Group, u.Topic)}
	}
	forgetSubscription(b, u.Group, u.Topic)
	b.Delete(startKey(u.Group, u.Topic))
	b.Delete(historyKey(u.Group, u.Topic))
	forgetOffsets(b, u.Group, t.ID)
	leases.Drop(b, leases.OfGroup(b, u.Group, t.ID))
	for _, space := range []byte{store.SpaceGroupTopic, store.SpaceReset, store.SpaceRewound} {
		b.DeleteWhere(store.GroupKey(space, u.Group).Uint32(uint32(t.ID)), nil)
	}
	return command.Result{}
}

func subscriptionKey(group, topic string) store.Key {
	return store.GroupKey(store.SpaceSubscription, group).Text(topic)
}
