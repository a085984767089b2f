package core

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// A client that wants only new messages and has no offset asks for the queue's end
// when it gets round to the queue, and so skips what arrived since it was started.
// The broker knows better, and tells it in one of two ways: as its group's offset
// if it is sure what the client wants, and otherwise when it asks for the end.

// starts is what one connection has shown of where it begins to read.
type starts struct {
	mu     sync.Mutex
	pulled map[command.QueueID]bool
	ends   map[command.QueueID]offer
}

// offer is what to say, once, if the client asks for a queue's end.
type offer struct {
	offset int64
	until  time.Time
}

// startWindow is long for the next request of a client that is starting, and short for any other.
const startWindow = 5 * time.Second

func (s *starts) offerEnd(queue command.QueueID, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ends == nil {
		s.ends = make(map[command.QueueID]offer)
	}
	s.ends[queue] = offer{offset, time.Now().Add(startWindow)}
}

func (s *starts) takeEnd(queue command.QueueID) (offset int64, offered, pulled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := s.ends[queue]
	delete(s.ends, queue)
	return end.offset, time.Now().Before(end.until), s.pulled[queue]
}

func (s *starts) notePull(queue command.QueueID) (isFirst bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pulled == nil {
		s.pulled = make(map[command.QueueID]bool)
	}
	isFirst = !s.pulled[queue]
	s.pulled[queue] = true
	delete(s.ends, queue)
	return isFirst
}

// subscriberAt returns the member of a group that a connection is, if it subscribes to a topic.
func (m *members) subscriberAt(s *Session, group, topic string) (command.Member, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, who := range slices.Backward(m.bySession[s]) {
		if p := m.find(who); who.Group == group && p != nil && p.member.Subscribes(topic) {
			return p.member, true
		}
	}
	return command.Member{}, false
}

// startsBroadcast reports whether a connection belongs to a broadcast's member that
// wants a topic's new messages. Its first heartbeat may have come by another node,
// so for a new connection one that has just been heard from its host will do.
func (m *members) startsBroadcast(s *Session, topic string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	wants := func(who Membership) bool {
		p := m.find(who)
		return p != nil && p.member.Model == transport.ModelBroadcasting && startPolicyOf(p.member) == transport.FromLastOffset && p.member.Subscribes(topic)
	}
	if own := m.bySession[s]; len(own) > 0 || time.Since(s.opened) > startWindow {
		return slices.ContainsFunc(own, wants)
	}
	for other, memberships := range m.bySession {
		justHeard := func(who Membership) bool { return wants(who) && time.Since(m.find(who).beats[other]) < startWindow }
		if other.address.Addr() == s.address.Addr() && slices.ContainsFunc(memberships, justHeard) {
			return true
		}
	}
	return false
}

// startPolicyOf returns where the client has said that it starts, if that can be believed:
// pull consumers say "last offset" whatever they were told.
func startPolicyOf(m command.Member) string {
	if m.Type != transport.ConsumePush && m.Type != transport.ConsumePop && m.From == transport.FromLastOffset {
		return ""
	}
	return m.From
}

// callersStartPolicy is [startPolicyOf] the member that asks. If its heartbeat has so far come only
// by another connection, it is the policy that all of the group's members share.
func (c *call) callersStartPolicy(group, topic string) (policy string, isMember bool) {
	if m, found := c.members.subscriberAt(c.session, group, topic); found {
		return startPolicyOf(m), true
	}
	for _, m := range c.state.View().Members(group) {
		if !m.Subscribes(topic) {
			continue
		} else if isMember && startPolicyOf(m) != policy {
			return "", true
		}
		policy, isMember = startPolicyOf(m), true
	}
	return policy, isMember
}

// suggestOffset answers the query of a group that has committed nothing in a queue.
// It fails with [command.ErrNotFound] if the client is to decide.
func (c *call) suggestOffset(group string, queue command.QueueID, notFound error) (int64, error) {
	bounds, err := c.state.View().Bounds(queue)
	policy, isMember := c.callersStartPolicy(group, queue.Topic)
	switch {
	case err != nil, isRetryTopic(queue.Topic), policy == transport.FromFirstOffset:
		return bounds.Min, err
	case policy == transport.FromTimestamp:
		return 0, notFound
	}
	start, err := c.startOf(group, queue)
	switch {
	case errors.Is(err, command.ErrNeedsUpgrade):
		return 0, notFound
	case err != nil, policy != "", start == bounds.Min: // in the last case, whatever it wants skips nothing
		return start, err
	case isMember: // others choose their own queues, and may ask for the end in order to seek
		c.session.starts.offerEnd(queue, start)
	}
	return 0, notFound
}

// startOf returns a group's start, which is fixed now if the group is new to the topic.
func (l *leader) startOf(group string, queue command.QueueID) (int64, error) {
	start, err := l.state.View().Start(group, queue)
	if !errors.Is(err, command.ErrNotFound) {
		return start, err
	}
	if _, err := l.log.Apply(&command.NoteStart{Group: group, Topic: queue.Topic}); err != nil {
		return 0, err
	}
	return l.state.View().Start(group, queue)
}

// MaxOffsetRequest asks for a queue's end.
type MaxOffsetRequest struct {
	Queue Queue
	// FromNow says that a member of a broadcast really wants nothing that came before.
	FromNow bool
}

// MaxOffset returns a queue's end, unless the client asks in order to start there.
var MaxOffset = declare(Spec{Name: "max offset", Class: Repeatable},
	func(u *auth.User, r MaxOffsetRequest) error { return maySeeQueue(u, r.Queue) }, inline((*call).maxOffset))

func (c *call) maxOffset(r MaxOffsetRequest) (int64, error) {
	queue := command.QueueID(r.Queue)
	start, offered, pulled := c.session.starts.takeEnd(queue)
	if offered {
		return start, nil
	}
	// A member of a broadcast asks for no offset, and each is new in its own right.
	if !pulled && !r.FromNow && c.members.startsBroadcast(c.session, queue.Topic) {
		return c.state.View().OffsetAt(queue, c.cluster.Now().Add(-command.StartMargin).UnixMilli())
	}
	bounds, err := c.state.View().Bounds(queue)
	return bounds.Max, err
}

// checkStart notes a session's first pull of a queue, and allows for [Quirks.SkipsAfterTimeout].
// A client shows that it has skipped by having no offset to commit.
func (p *pull) checkStart() {
	if _, err := p.state.View().Bounds(p.queue); err != nil || !p.session.starts.notePull(p.queue) {
		return
	}
	if !p.Quirks.SkipsAfterTimeout || p.Commit != nil {
		return
	}
	member, _ := p.members.subscriberAt(p.session, p.Group, p.queue.Topic)
	if member.Type != transport.ConsumePush || member.Model == transport.ModelBroadcasting {
		return
	}
	offset, err := p.state.View().Offset(p.Group, p.queue)
	if errors.Is(err, command.ErrNotFound) && member.From == transport.FromLastOffset {
		offset, err = p.state.View().Start(p.Group, p.queue)
	}
	if err == nil {
		p.Offset = min(p.Offset, offset)
	}
}
