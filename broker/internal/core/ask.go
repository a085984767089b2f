package core

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// askTimeout is how long a client has to answer. It is within what a relay allows a call.
const askTimeout = 10 * time.Second

// Asker is a [Notifier] whose client also answers questions.
type Asker interface {
	// Ask returns the client's answer as it came. Only RocketMQ's own tools read it.
	Ask(context.Context, Question) ([]byte, error)
}

// Question is what a client is asked for another's sake. One of its fields is set.
type Question struct {
	Status  *StatusRequest
	Consume *ConsumeQuestion
	Reply   *ReplyMessage
}

// Ask puts a question to the client behind a notifier, if it takes any.
func Ask(ctx context.Context, n Notifier, q Question) ([]byte, error) {
	if asker, ok := n.(Asker); ok {
		return asker.Ask(ctx, q)
	}
	return nil, transport.Errorf(transport.ReplyNotSupported, "that client's protocol has no such question")
}

// askOnce asks through the first of a client's connections that takes the question.
// The client is asked once at most: what it does for an answer may not be safe to repeat.
func (c *call) askOnce(sessions []*Session, q Question) (answer []byte, err error) {
	ctx, cancel := context.WithTimeout(c.session.ctx, askTimeout)
	defer cancel()
	for _, s := range sessions {
		if answer, err = Ask(ctx, s.notifier, q); !errors.Is(err, transport.ErrNotSent) {
			break
		}
	}
	if err != nil { // the client's own code could be taken for one of the broker's
		return nil, transport.Errorf(transport.ReplySystemError, "the client did not do as it was asked: %.300v", err)
	}
	return answer, nil
}

func (c *call) askMember(who Membership, q Question) ([]byte, error) {
	sessions := c.members.sessionsOf(who)
	if len(sessions) == 0 {
		return nil, transport.Errorf(transport.ReplyNotOnline, "the client %.130q of the group %.130q is not online", who.ClientID, who.Group)
	}
	return c.askOnce(sessions, q)
}

// sessionsOf returns a member's connections, the one that was last heard from first.
func (m *members) sessionsOf(who Membership) []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.find(who)
	if p == nil {
		return nil
	}
	return slices.SortedFunc(maps.Keys(p.beats), func(a, b *Session) int { return p.beats[b].Compare(p.beats[a]) })
}

// StatusRequest names a running consumer.
type StatusRequest struct {
	Membership
	WithStacks bool // of the client's threads
}

// ConsumerStatus returns what a consumer says of itself: its settings, its queues and its rates.
var ConsumerStatus = declare(Spec{Name: "consumer status", Class: Repeatable}, maySeeStatus,
	background(func(c *call, r StatusRequest) ([]byte, error) { return c.askMember(r.Membership, Question{Status: &r}) }))

// maySeeStatus keeps stacks, which show the application's code, to those who manage the group.
func maySeeStatus(u *auth.User, r StatusRequest) error {
	if r.WithStacks {
		return u.MayManageGroup(r.Group)
	}
	return u.MaySeeGroup(r.Group)
}

// ConsumeNowRequest names a running consumer, and a message by the position in its offset id.
type ConsumeNowRequest struct {
	Membership
	Position int64
}

// ConsumeQuestion gives a consumer's handler one message.
type ConsumeQuestion struct {
	Membership
	Record []byte
}

// ConsumeNow has a consumer handle a message, whatever its group's offset, and returns how that went.
var ConsumeNow = declare(Spec{Name: "consume now", Class: Change},
	func(u *auth.User, r ConsumeNowRequest) error { return u.MayManageGroup(r.Group) }, background((*call).consumeNow))

func (c *call) consumeNow(r ConsumeNowRequest) ([]byte, error) {
	raw, err := c.recordAt(r.Position, (*auth.User).MayRead)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkDelivered(raw), c.checkMayGet(r.Membership, topicOf(raw))); err != nil {
		return nil, err
	}
	return c.askMember(r.Membership, Question{Consume: &ConsumeQuestion{r.Membership, raw}})
}

// checkDelivered keeps a handler from a message that is not due, or not committed.
func checkDelivered(raw []byte) error {
	if r, _, _ := record.Decode(raw); isParked(&r) { // it has passed its checksum
		return invalidf("that id names a parked message; give the id that it has in its topic")
	}
	return nil
}

func (c *call) checkMayGet(who Membership, topic string) error {
	if slices.ContainsFunc(c.members.sessionsOf(who), func(s *Session) bool { return !s.may((*auth.User).MayRead, topic) }) {
		return transport.Errorf(transport.ReplyNoPermission, "the client %.130q may not read the topic %q", who.ClientID, topic)
	}
	return nil
}
