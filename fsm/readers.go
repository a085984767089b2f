package fsm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// subscriber is what retention needs of a group's last subscription to a topic.
// Memory has these by topic; the index has them by group.
type subscriber struct {
	broadcast bool
	// fromLast says that, without a commit, it begins at its [View.Start]. Pull
	// consumers claim that whatever they were told, and so are not believed.
	fromLast bool
}

func (s *store) addSubscriber(last Join) {
	m := last.Member
	topic := m.Subscriptions[0].Topic
	groups := s.subscribers.Get(topic)
	groups.Set(last.Group, subscriber{
		broadcast: m.Model == transport.ModelBroadcasting,
		fromLast:  m.Type == transport.ConsumePush && m.From == transport.FromLastOffset,
	})
	s.subscribers.Set(topic, groups.Freeze())
}

func (s *store) loadSubscriber(_ key, value []byte) error {
	var last Join
	err := codec.Decode(value, last.code)
	if err == nil {
		s.addSubscriber(last)
	}
	return err
}

// subscribe records a Join that has one subscription as the group's last to that topic.
func (b *batch) subscribe(last Join) {
	b.put(subscriptionKey(last.Group, last.Member.Subscriptions[0].Topic), last.code)
	b.addSubscriber(last)
}

func (b *batch) unsubscribe(group, topic string) {
	b.delete(subscriptionKey(group, topic))
	groups := b.subscribers.Get(topic)
	groups.Delete(group)
	if groups.Len() > 0 {
		b.subscribers.Set(topic, groups.Freeze())
		return
	}
	b.subscribers.Delete(topic)
	b.takeEnds(topic)
}

// groupReader is a clustering group that reads a topic.
type groupReader struct {
	name    string
	offsets map[int32]int64 // what it has committed, by queue
	start   int64           // the position from which it will read the other queues
}

func (g *groupReader) waitsFor(queue int32, s slot) bool {
	if next, committed := g.offsets[queue]; committed {
		return s.offset >= next
	}
	return s.Position >= g.start
}

// readers are the groups that read a topic.
type readers struct {
	groups    []*groupReader // by name
	broadcast bool           // there is also one whose progress only its members know
}

// waiting names the groups that have yet to consume a message.
func (r readers) waiting(queue int32, s slot) (names []string) {
	for _, g := range r.groups {
		if g.waitsFor(queue, s) {
			names = append(names, g.name)
		}
	}
	return names
}

// readersOf finds the groups that have subscribed to a topic or committed on it,
// and the owner of a retry topic. A group that was deleted reads nothing.
func (s *tables) readersOf(index pebble.Reader, t *topic) (r readers, err error) {
	groups := make(map[string]*groupReader)
	named := func(name string) *groupReader {
		groups[name] = cmp.Or(groups[name], &groupReader{name: name, offsets: make(map[int32]int64)})
		return groups[name]
	}
	owner, isRetry := strings.CutPrefix(t.Name, transport.RetryPrefix)
	if isRetry {
		named(owner)
	}
	for name, sub := range s.subscribers.Get(t.Name).All() {
		if sub.broadcast {
			r.broadcast = true
			continue
		}
		g := named(name)
		if sub.fromLast && !isRetry {
			if _, err := get(index, startKey(name, t.Name), number(&g.start)); err != nil {
				return r, err
			}
		}
	}
	err = scan(index, prefixed(topicPrefix(spaceOffset, t.id)), func(k key, value []byte) (bool, error) {
		var next int64
		err := codec.Decode(value, number(&next))
		named(groupOfOffset(k)).offsets[int32(k.uint32At(5))] = next
		return true, err
	})
	if err != nil {
		return r, err
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		exists, err := get(index, groupKey(spaceGroup, name), new(LagAllowance).code)
		if err != nil {
			return r, err
		}
		if exists {
			r.groups = append(r.groups, groups[name])
		}
	}
	return r, nil
}
