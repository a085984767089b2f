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
func (s *State) Lags(group, topic string) ([]Lag, error) {
	t, exists := s.Topic(topic)
	if !exists {
		return nil, fmt.Errorf("%w: %.130q", ErrNoTopic, topic)
	}
	lags := make([]Lag, t.ReadQueues)
	for id := range t.ReadQueues {
		lag := Lag{Queue: QueueID{topic, id}}
		next, err := s.Offset(group, lag.Queue)
		lag.Committed = err == nil
		if errors.Is(err, ErrNotFound) {
			next, err = s.expectedStart(group, lag.Queue)
		}
		if err != nil {
			return nil, err
		}
		if lag.Bounds, err = s.Bounds(lag.Queue); err != nil {
			return nil, err
		}
		lag.Next = min(max(next, lag.Min), lag.Max)
		lags[id] = lag
	}
	return lags, nil
}

// expectedStart keeps a new group that wants only new messages from seeming to
// lag by all the old ones.
func (s *State) expectedStart(group string, queue QueueID) (int64, error) {
	last, err := s.LastSubscriber(group, queue.Topic)
	switch {
	case err == nil && last.From == transport.FromLastOffset:
		return s.Start(group, queue)
	case errors.Is(err, ErrNotFound):
		return 0, nil
	}
	return 0, err
}

// GroupLags returns a group's place in the queues of all its [State.GroupTopics].
func (s *State) GroupLags(group string) (all []Lag, err error) {
	topics, err := s.GroupTopics(group)
	for _, topic := range topics {
		lags, err := s.Lags(group, topic)
		// The topic may have been deleted or shrunk since it was listed.
		if err != nil && !errors.Is(err, ErrNoTopic) && !errors.Is(err, ErrNoQueue) {
			return nil, err
		}
		all = append(all, lags...)
	}
	return all, err
}

// GroupTopics returns the topics on which a group has committed, or to which a member
// has subscribed, sorted. Broadcast members do not count: they commit nothing,
// so they would seem to fall ever further behind.
func (s *State) GroupTopics(group string) (names []string, err error) {
	var ids []topicID
	err = s.withFiles(func(st *store) error {
		return errors.Join(
			scan(st.index, prefixed(groupKey(spaceGroupTopic, group)), func(k key, _ []byte) (bool, error) {
				ids = append(ids, topicID(k.uint32At(len(k)-4)))
				return true, nil
			}),
			st.scanSubscribers(groupKey(spaceSubscription, group), func(_, topic string) { names = append(names, topic) }),
		)
	})
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, id := range ids {
		if t := s.store.topicsByID[id]; t != nil {
			names = append(names, t.Name)
		}
	}
	for _, m := range s.store.groups[group] {
		for _, subscription := range m.Subscriptions {
			if m.Model != transport.ModelBroadcasting {
				names = append(names, subscription.Topic)
			}
		}
	}
	gone := func(name string) bool { return s.store.topics[name] == nil || s.store.topics[name].deleting }
	return slices.DeleteFunc(sortedSet(names), gone), err
}

// TopicGroups returns the groups that have committed on a topic, or of which a member
// has subscribed to it, sorted.
func (s *State) TopicGroups(topic string) (names []string, err error) {
	err = s.withQueue(QueueID{topic, 0}, func(st *store, ref queueRef, _ Bounds) error {
		s.mu.RLock()
		for group, sub := range st.subscribers[topic] {
			if !sub.broadcast {
				names = append(names, group)
			}
		}
		s.mu.RUnlock()
		return scan(st.index, prefixed(newKey(spaceOffset).uint32(uint32(ref.topic))), func(k key, _ []byte) (bool, error) {
			group := groupOfOffset(k)
			exists, err := get(st.index, groupKey(spaceGroup, group), new(LagAllowance).code)
			if exists {
				names = append(names, group)
			}
			return true, err
		})
	})
	for _, group := range s.Groups() {
		if slices.ContainsFunc(s.Members(group), func(m Member) bool { return m.Subscribes(topic) }) {
			names = append(names, group)
		}
	}
	return sortedSet(names), err
}

// scanSubscribers visits the last subscriptions that were not a broadcast's. They
// count even without a commit, or a consumer that crashes at each start would
// never seem to lag.
func (s *store) scanSubscribers(prefix key, visit func(group, topic string)) error {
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
func (s *State) LastSubscriber(group, topic string) (Member, error) {
	var last Join
	err := s.withFiles(func(st *store) error {
		found, err := get(st.index, subscriptionKey(group, topic), last.code)
		if err == nil && !found {
			err = fmt.Errorf("%w: the group %q has never subscribed to %q", ErrNotFound, group, topic)
		}
		return err
	})
	return last.Member, err
}
