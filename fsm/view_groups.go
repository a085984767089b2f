package fsm

import (
	"errors"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Group is a consumer group. It exists from its first member, commit or
// [command.PutGroup] until a [command.DeleteGroup].
type Group struct {
	Name         string
	Off          string // why it may not consume; empty if it may
	LagAllowance command.LagAllowance
	Policy       command.Policy
	Webhook      transport.Webhook // zero if it has none
}

// Group returns a group, or [command.ErrNoGroup].
func (v *View) Group(name string) (Group, error) {
	config, err := read(v, func(st *store.ReadState) (groups.Config, error) { return groups.Find(st, name) })
	return Group(config), err
}

// AllGroups returns every group, with or without members, sorted by name.
func (v *View) AllGroups() (all []Group, err error) {
	configs, err := read(v, groups.All)
	for _, config := range configs {
		all = append(all, Group(config))
	}
	return all, err
}

// Webhooks returns all that are set, by group. The map is the caller's.
func (v *View) Webhooks() (map[string]transport.Webhook, error) {
	return read(v, func(st *store.ReadState) (map[string]transport.Webhook, error) { return groups.Webhooks(st.Index) })
}

// PausedGroups returns the groups some of whose pulls must not be served:
// those that are switched off, or have a reset that no consumer has taken up.
func (v *View) PausedGroups() ([]string, error) {
	return read(v, groups.Paused)
}

// Lag is how far a group has come in one queue.
type Lag struct {
	Queue command.QueueID
	Bounds
	Next      int64 // the next offset that it will consume, within the bounds
	Committed bool  // if not, Next is where a consumer is expected to start

	// In a queue that the group receives, Next is its first unacknowledged message.
	Cursor int64 // the first offset that it has not been given; Next if it pulls
	Open   int64 // the messages before Cursor that it has not acknowledged
}

// Messages returns how many messages the group has yet to pass or to acknowledge.
func (l Lag) Messages() int64 { return l.Max - l.Cursor + l.Open }

// Lags returns a group's place in each readable queue of a topic.
func (v *View) Lags(group, topic string) ([]Lag, error) {
	return read(v, func(st *store.ReadState) ([]Lag, error) { return topicLags(st, group, topic) })
}

func topicLags(s *store.ReadState, group, topic string) ([]Lag, error) {
	t, err := s.LiveTopic(topic)
	if err != nil {
		return nil, err
	}
	lags := make([]Lag, t.ReadQueues)
	for id := range t.ReadQueues {
		ref := store.QueueRef{Topic: t.ID, ID: id}
		lag := Lag{Queue: command.QueueID{Topic: topic, ID: id}, Bounds: boundsOf(s.Bounds.Get(ref))}
		next, err := groups.CommittedOffset(s, group, lag.Queue)
		lag.Committed = err == nil
		if errors.Is(err, command.ErrNotFound) {
			next, err = groups.ExpectedStart(s, group, lag.Queue)
		}
		if err != nil {
			return nil, err
		}
		lag.Next = min(max(next, lag.Min), lag.Max)
		cursor := s.Cursors.Get(store.GroupQueue{Group: group, QueueRef: ref})
		lag.Cursor, lag.Open = max(cursor.Next, lag.Next), cursor.Open
		lags[id] = lag
	}
	return lags, nil
}

// GroupLags returns a group's place in the queues of all its [View.GroupTopics].
func (v *View) GroupLags(group string) ([]Lag, error) {
	return read(v, func(st *store.ReadState) (all []Lag, err error) {
		names, err := groups.Topics(st, group)
		for _, topic := range names {
			lags, err := topicLags(st, group, topic)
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
	return read(v, func(st *store.ReadState) ([]string, error) { return groups.Topics(st, group) })
}

// TopicGroups returns the groups that have committed on a topic, or of which a member
// has subscribed to it, sorted.
func (v *View) TopicGroups(topic string) ([]string, error) {
	return read(v, func(st *store.ReadState) ([]string, error) { return groups.OfTopic(st, topic) })
}

// LastSubscriber returns the member of a group that last subscribed to a topic,
// with that subscription alone, even if it has left. If none ever did, the error
// is [command.ErrNotFound].
func (v *View) LastSubscriber(group, topic string) (command.Member, error) {
	return read(v, func(st *store.ReadState) (command.Member, error) { return groups.LastSubscriber(st, group, topic) })
}

// Members returns a group's members, sorted by client id. The caller must not
// change them.
func (v *View) Members(group string) []command.Member {
	return v.own.Members.Get(group)
}

// Groups returns the names of the groups that have members, sorted.
func (v *View) Groups() []string {
	return slices.Sorted(v.own.Members.Keys())
}

// HoldsLocks reports whether any client of a group holds a lock, which is how
// the broker can tell that the group consumes in order.
func (v *View) HoldsLocks(group string) (bool, error) {
	return read(v, func(st *store.ReadState) (bool, error) { return groups.HoldsLocks(st, group) })
}

// HasStaleLocks reports whether any lock has expired by now.
func (v *View) HasStaleLocks(now time.Time) (bool, error) {
	return read(v, func(st *store.ReadState) (bool, error) { return groups.HasStaleLocks(st, now) })
}
