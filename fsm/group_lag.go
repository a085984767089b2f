package fsm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Lag is how far a group has come in one queue.
type Lag struct {
	Queue QueueID
	Bounds
	Next      int64 // the next offset that it will consume, within the bounds
	Committed bool  // if not, Next is where a consumer is expected to start
}

// Messages returns how many messages the group has yet to pass.
func (l Lag) Messages() int64 { return l.Max - l.Next }

// Lags returns a group's place in each readable queue of a topic.
func (v *View) Lags(group, topic string) ([]Lag, error) {
	return read(v, func(st *readState) ([]Lag, error) { return st.lags(group, topic) })
}

func (s *readState) lags(group, topic string) ([]Lag, error) {
	t, err := s.liveTopic(topic)
	if err != nil {
		return nil, err
	}
	lags := make([]Lag, t.ReadQueues)
	for id := range t.ReadQueues {
		lag := Lag{Queue: QueueID{topic, id}, Bounds: s.bounds.Get(queueRef{t.id, id}).Bounds}
		next, err := s.committedOffset(group, lag.Queue)
		lag.Committed = err == nil
		if errors.Is(err, ErrNotFound) {
			next, err = s.expectedStart(group, lag.Queue)
		}
		if err != nil {
			return nil, err
		}
		lag.Next = min(max(next, lag.Min), lag.Max)
		lags[id] = lag
	}
	return lags, nil
}

// expectedStart keeps a new group that wants only new messages from seeming to
// lag by all the old ones.
func (s *readState) expectedStart(group string, queue QueueID) (int64, error) {
	last, err := s.lastSubscriber(group, queue.Topic)
	switch {
	case err == nil && last.From == transport.FromLastOffset:
		return s.startOffset(group, queue)
	case errors.Is(err, ErrNotFound):
		return 0, nil
	}
	return 0, err
}

// GroupLags returns a group's place in the queues of all its [View.GroupTopics].
func (v *View) GroupLags(group string) ([]Lag, error) {
	return read(v, func(st *readState) (all []Lag, err error) {
		topics, err := st.groupTopics(group)
		for _, topic := range topics {
			lags, err := st.lags(group, topic)
			if err != nil {
				return nil, err
			}
			all = append(all, lags...)
		}
		return all, err
	})
}

// GroupTopics returns the topics on which a group has committed, or to which a member
// has subscribed, sorted. Broadcast members do not count: they commit nothing,
// so they would seem to fall ever further behind.
func (v *View) GroupTopics(group string) ([]string, error) {
	return read(v, func(st *readState) ([]string, error) { return st.groupTopics(group) })
}

func (s *readState) groupTopics(group string) (names []string, err error) {
	err = errors.Join(
		scan(s.index, prefixed(groupKey(spaceGroupTopic, group)), func(k key, _ []byte) (bool, error) {
			if t := s.topicsByID.Get(topicID(k.uint32At(len(k) - 4))); t != nil {
				names = append(names, t.Name)
			}
			return true, nil
		}),
		s.scanSubscribers(groupKey(spaceSubscription, group), func(_, topic string) { names = append(names, topic) }),
	)
	for _, m := range s.groups.Get(group) {
		for _, subscription := range m.Subscriptions {
			if m.Model != transport.ModelBroadcasting {
				names = append(names, subscription.Topic)
			}
		}
	}
	gone := func(name string) bool { return s.topics.Get(name) == nil || s.topics.Get(name).deleting }
	return slices.DeleteFunc(sortedSet(names), gone), err
}

// TopicGroups returns the groups that have committed on a topic, or of which a member
// has subscribed to it, sorted.
func (v *View) TopicGroups(topic string) ([]string, error) {
	return read(v, func(st *readState) ([]string, error) { return st.topicGroups(topic) })
}

func (s *readState) topicGroups(topic string) (names []string, err error) {
	for group, members := range s.groups.All() {
		if slices.ContainsFunc(members, func(m Member) bool { return m.Subscribes(topic) }) {
			names = append(names, group)
		}
	}
	t, err := s.liveTopic(topic)
	if err != nil {
		return sortedSet(names), err
	}
	for group, sub := range s.subscribers.Get(topic).All() {
		if !sub.broadcast {
			names = append(names, group)
		}
	}
	err = scan(s.index, prefixed(topicPrefix(spaceOffset, t.id)), func(k key, _ []byte) (bool, error) {
		group := groupOfOffset(k)
		exists, err := get(s.index, groupKey(spaceGroup, group), new(LagAllowance).code)
		if exists {
			names = append(names, group)
		}
		return true, err
	})
	return sortedSet(names), err
}

// scanSubscribers visits the last subscriptions that were not a broadcast's. They
// count even without a commit, or a consumer that crashes at each start would
// never seem to lag.
func (s *readState) scanSubscribers(prefix key, visit func(group, topic string)) error {
	return scan(s.index, prefixed(prefix), func(_ key, value []byte) (bool, error) {
		var last Join
		err := codec.Decode(value, last.code)
		if err == nil && last.Member.Model != transport.ModelBroadcasting {
			visit(last.Group, last.Member.Subscriptions[0].Topic)
		}
		return true, err
	})
}

// LastSubscriber returns the member of a group that last subscribed to a topic,
// with that subscription alone, even if it has left. If none ever did, the error
// is [ErrNotFound].
func (v *View) LastSubscriber(group, topic string) (Member, error) {
	return read(v, func(st *readState) (Member, error) { return st.lastSubscriber(group, topic) })
}

func (s *readState) lastSubscriber(group, topic string) (Member, error) {
	var last Join
	found, err := get(s.index, subscriptionKey(group, topic), last.code)
	if err == nil && !found {
		err = fmt.Errorf("%w: the group %q has never subscribed to %q", ErrNotFound, group, topic)
	}
	return last.Member, err
}
