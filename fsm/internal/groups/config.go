package groups

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Ensure creates a group, unless it exists.
func Ensure(b *store.Batch, group string) {
	if k, none := store.GroupKey(store.SpaceGroup, group), new(command.LagAllowance); !b.Get(k, none.Code) {
		b.Put(k, none.Code)
	}
}

// checkNewGroup says why a group and its retry topic cannot be created, if they cannot.
func checkNewGroup(b *store.Batch, group string) error {
	return cmp.Or(CheckName(group), meta.CheckRoomForTopic(b, transport.RetryPrefix+group))
}

func ensureRetryTopic(b *store.Batch, group string) {
	if retries := transport.RetryPrefix + group; b.Topics.Get(retries) == nil {
		meta.PutTopic(b, command.NewTopic(retries, 1))
	}
}

// Put applies a [command.PutGroup].
func Put(b *store.Batch, p *command.PutGroup) command.Result {
	if err := checkNewGroup(b, p.Name); err != nil {
		return command.Result{Err: err}
	}
	Ensure(b, p.Name)
	ensureRetryTopic(b, p.Name)
	off := store.GroupKey(store.SpaceGroupOff, p.Name)
	if p.Off != "" {
		b.Put(off, codec.TextValue(&p.Off))
	} else if b.Get(off, codec.TextValue(new(string))) {
		b.Delete(off)
		b.Put(store.GroupKey(store.SpaceGroup, p.Name), (&command.LagAllowance{Bytes: p.BehindBytes, Until: b.Log.End()}).Code)
	}
	return command.Result{}
}

// Delete applies a [command.DeleteGroup].
func Delete(b *store.Batch, d *command.DeleteGroup) command.Result {
	if err := CheckName(d.Name); err != nil {
		return command.Result{Err: err}
	}
	if members := b.Members.Get(d.Name); len(members) > 0 {
		return command.Result{Err: fmt.Errorf("%w: the group %q still has members, such as %q; stop its consumers first",
			command.ErrForbidden, d.Name, members[0].ClientID)}
	}
	if err := checkNoWebhook(b, d.Name); err != nil {
		return command.Result{Err: err}
	}
	b.OK(store.Scan(b.Writes, store.Prefixed(store.GroupKey(store.SpaceSubscription, d.Name)), func(k store.Key, _ []byte) (bool, error) {
		forgetSubscription(b, d.Name, store.TextAt(k, len(store.GroupKey(store.SpaceSubscription, d.Name))))
		return true, nil
	}))
	leases.Drop(b, ReceivedQueues(b, d.Name))
	spaces := []byte{store.SpaceGroup, store.SpaceGroupOff, store.SpaceReset, store.SpaceDropCount, store.SpacePolicy, store.SpacePopMode}
	if d.WithOffsets {
		spaces = append(spaces, store.SpaceGroupTopic, store.SpaceStart, store.SpaceRewound, store.SpaceHistory)
		b.OK(store.Scan(b.Writes, store.Prefixed(store.GroupKey(store.SpaceGroupTopic, d.Name)), func(k store.Key, _ []byte) (bool, error) {
			forgetOffsets(b, d.Name, store.TopicID(k.Uint32At(len(k)-4)))
			return true, nil
		}))
	}
	for _, space := range spaces {
		b.DeleteWhere(store.GroupKey(space, d.Name), nil)
	}
	return command.Result{}
}

func forgetOffsets(b *store.Batch, group string, of store.TopicID) {
	for _, space := range []byte{store.SpaceOffset, store.SpaceOffsetTime} {
		b.DeleteWhere(store.TopicPrefix(space, of), func(k store.Key) bool { return groupOfOffset(k) == group })
	}
}

// ForgetTopic keeps what is known of groups right when a topic goes.
// It must be called while the topic's queues still have their bounds.
func ForgetTopic(b *store.Batch, t *store.Topic) {
	leases.Drop(b, leases.OfTopic(b, t.ID))
	b.DeleteWhere(store.NewKey(store.SpaceGroupTopic), func(k store.Key) bool { return store.TopicID(k.Uint32At(len(k)-4)) == t.ID })
	for _, space := range []byte{store.SpaceReset, store.SpaceRewound} {
		b.DeleteWhere(store.NewKey(space), func(k store.Key) bool { return store.TopicID(k.Uint32At(len(k)-8)) == t.ID })
	}
	b.DeleteWhere(store.NewKey(store.SpaceHistory), func(k store.Key) bool { return bytes.Equal(k, historyKey(store.TextAt(k, 1), t.Name)) })
	for group := range b.Subscribers.Get(t.Name).Keys() { // each has a key of its own, so the order leaves no trace
		// A running member does not join again, and waits for a new topic of this name.
		subscribes := func(m command.Member) bool { return m.Subscribes(t.Name) }
		if b.Version < command.Version2 || !slices.ContainsFunc(b.Members.Get(group), subscribes) {
			forgetSubscription(b, group, t.Name)
		}
	}
	if b.Subscribers.Get(t.Name).Len() > 0 {
		meta.KeepQueueEnds(b, t)
	}
}

// Config is what the index has of a group itself.
type Config struct {
	Name         string
	Off          string // why it may not consume; empty if it may
	LagAllowance command.LagAllowance
	Policy       command.Policy
	Webhook      transport.Webhook // zero if it has none
}

func (g *Config) readSettings(index store.Reader) (err error) {
	if _, err := store.Get(index, store.GroupKey(store.SpaceGroupOff, g.Name), codec.TextValue(&g.Off)); err != nil {
		return err
	}
	if g.Webhook, err = webhookOf(index, g.Name); err != nil {
		return err
	}
	g.Policy, err = PolicyOf(index, g.Name)
	return err
}

// Find returns a group, or [command.ErrNoGroup].
func Find(s *store.ReadState, name string) (Config, error) {
	g := Config{Name: name}
	found, err := store.Get(s.Index, store.GroupKey(store.SpaceGroup, name), g.LagAllowance.Code)
	if err == nil && !found {
		return g, fmt.Errorf("%w: %.130q", command.ErrNoGroup, name)
	}
	err = errors.Join(err, g.readSettings(s.Index))
	return g, err
}

// All returns every group, sorted by name.
func All(s *store.ReadState) (all []Config, err error) {
	err = store.Scan(s.Index, store.Prefixed(store.NewKey(store.SpaceGroup)), func(k store.Key, value []byte) (bool, error) {
		g := Config{Name: store.TextAt(k, 1)}
		err := errors.Join(g.readSettings(s.Index), codec.Decode(value, g.LagAllowance.Code))
		all = append(all, g)
		return true, err
	})
	slices.SortFunc(all, func(a, b Config) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

// Paused returns the groups that are switched off or have a waiting reset, sorted.
func Paused(s *store.ReadState) (names []string, err error) {
	err = errors.Join(
		store.Scan(s.Index, store.Prefixed(store.NewKey(store.SpaceGroupOff)), func(k store.Key, _ []byte) (bool, error) {
			names = append(names, store.TextAt(k, 1))
			return true, nil
		}),
		store.Scan(s.Index, store.Prefixed(store.NewKey(store.SpaceReset)), func(k store.Key, value []byte) (bool, error) {
			var r resetMark
			err := codec.Decode(value, r.Code)
			if !r.taken {
				names = append(names, store.TextAt(k, 1))
			}
			return true, err
		}),
	)
	return sortedSet(names), err
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Adopt creates the group that comes with another Raft group's retry topic.
func Adopt(b *store.Batch, group string, t command.SharedTopic) {
	if len(t.Reads) > 0 || t.Off != "" {
		Ensure(b, group)
	}
	if t.Off != "" {
		b.Put(store.GroupKey(store.SpaceGroupOff, group), codec.TextValue(&t.Off))
	}
	for _, topic := range t.Reads {
		if !b.Get(startKey(group, topic), codec.IntValue(new(int64))) {
			fixStart(b, group, topic)
			// The first heartbeat replaces this. Until then it makes the lag count.
			placeholder := command.Subscription{Topic: topic, FilterKind: transport.FilterTag, Filter: "*"}
			subscribe(b, command.Join{Group: group, Member: command.Member{Subscriptions: []command.Subscription{placeholder}}})
		}
	}
}
