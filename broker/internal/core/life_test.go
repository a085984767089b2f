package core

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	consumed, filtered, skipped = transport.FateConsumed, transport.FateFiltered, transport.FateSkipped
	waiting, notKnown, inFlight = transport.FateWaiting, transport.FateUnknown, transport.FateInFlight
)

// story is the group billing, and messages in one queue whose keys are their offsets.
type story struct {
	*testBroker
	c    *testClient
	sent int
}

func newStory(t *testing.T, tags ...string) *story {
	b := startBroker(t)
	s := &story{testBroker: b, c: b.connect()}
	s.send(tags...)
	return s
}

func (s *story) send(tags ...string) {
	for _, tag := range tags {
		do(s.c, Send, message(tag, record.PropertyTags, tag, record.PropertyKeys, strconv.Itoa(s.sent)))
		s.sent++
	}
}

func (s *story) apply(cmd command.Command) {
	_, err := s.term.Apply(cmd)
	require.NoError(s.t, err)
}

func (s *story) joinFrom(from, clientID, tags string) {
	s.apply(&command.Join{Group: billing.Group, Member: command.Member{
		ClientID: clientID, Type: transport.ConsumePush, Model: transport.ModelClustering, From: from,
		Subscriptions: []command.Subscription{{Topic: billing.Topic, FilterKind: transport.FilterTag, Filter: tags}},
	}})
}

func (s *story) join(clientID, tags string) { s.joinFrom(transport.FromFirstOffset, clientID, tags) }
func (s *story) leave(clientID string) {
	s.apply(&command.Leave{Group: billing.Group, ClientID: clientID})
}
func (s *story) commit(offset int64) {
	do(s.c, CommitOffset, CommitRequest{billing.Group, orders, offset})
}

func (s *story) reset(offset int64) {
	do(s.c, Reset, ResetRequest{GroupTopic: billing, QueueID: new(int32(0)), Offset: &offset})
	s.apply(&command.TakeReset{Group: billing.Group, Queue: command.QueueID(orders), Offset: offset})
}

func (s *story) life(offset int) transport.Life {
	return do(s.c, Life, LifeRequest{Word: strconv.Itoa(offset)})[0]
}

func (s *story) hasFates(want ...transport.Fate) {
	s.t.Helper()
	var got []transport.Fate
	for offset := range s.sent {
		life := s.life(offset)
		assert.Equal(s.t, life.Groups[0].Fate, life.Fate, "the headline")
		got = append(got, life.Fate)
	}
	assert.Equal(s.t, want, got)
}

func TestAMessageIsJudgedByTheFilterThatPassedIt(t *testing.T) {
	s := newStory(t, "a", "b", "a", "b")
	s.join("old", "a")
	s.commit(2)
	s.leave("old")
	s.join("new", "b")
	s.hasFates(consumed, filtered, filtered, waiting)
	s.commit(4)
	s.hasFates(consumed, filtered, filtered, consumed)
	assert.Equal(t, "a", s.life(1).Groups[0].Detail)

	s.reset(1)
	s.hasFates(consumed, waiting, filtered, waiting)
	s.commit(4)
	s.hasFates(consumed, consumed, filtered, consumed)
}

func TestAFateIsNotKnownWhileTwoFiltersDisagree(t *testing.T) {
	s := newStory(t, "a")
	s.join("old", "a || both")
	s.commit(1)
	s.join("new", "b || both")
	s.send("a", "b", "both", "neither")
	s.commit(5)
	s.leave("old")
	s.send("a", "b", "b")
	s.commit(7)
	s.hasFates(consumed, notKnown, notKnown, consumed, filtered, filtered, consumed, waiting)

	s.join("new", "a") // it may have pulled the last one already
	s.send("b")
	s.commit(9)
	s.hasFates(consumed, notKnown, notKnown, consumed, filtered, filtered, consumed, notKnown, filtered)
}

func TestTooManyChangesAreForgottenNotGuessed(t *testing.T) {
	s := newStory(t)
	for i := range 20 {
		s.join("c", "a || "+strconv.Itoa(i))
		s.send("a")
		s.commit(int64(s.sent))
		s.leave("c")
	}
	assert.Equal(t, notKnown, s.life(0).Fate)
	assert.Equal(t, consumed, s.life(5).Fate)
}

func TestAResetSkipsWhatItPasses(t *testing.T) {
	s := newStory(t, "a", "b", "a", "a", "a")
	s.join("c", "a")
	s.commit(1)
	s.reset(3)
	s.commit(4)
	s.hasFates(consumed, skipped, skipped, consumed, waiting)
	s.reset(2)
	s.commit(3)
	s.hasFates(consumed, skipped, consumed, waiting, waiting)
	s.reset(5)
	s.hasFates(consumed, skipped, consumed, notKnown, skipped)
}

func TestAGroupKeepsTheStartThatItBeganWith(t *testing.T) {
	for from, want := range map[string]transport.Fate{transport.FromLastOffset: skipped, transport.FromTimestamp: notKnown} {
		s := newStory(t, "a")
		s.pass(time.Hour)
		s.joinFrom(from, "c", "*")
		s.send("a")
		s.commit(2)
		s.leave("c")
		s.join("c", "*")
		s.hasFates(want, consumed)
	}
}

func TestTheFatesOfAGroupThatLeases(t *testing.T) {
	with := func(tags string) func(*ReceiveRequest) {
		return func(r *ReceiveRequest) { r.Subscription = Subscription{FilterKind: transport.FilterTag, Filter: tags} }
	}
	s := newStory(t, "a", "b")
	s.c.ack(s.c.receives(poll(with("a")), "a#1")...)
	s.send("a", "b")
	s.c.ack(s.c.receives(poll(with("b")), "b#1")...) // the other may still be polling
	s.pass(2 * receiverGrace)
	s.send("a", "b", "b", "b")
	receipts := s.c.receives(poll(with("b")), "b#1", "b#1", "b#1")
	s.c.ack(receipts[1])
	s.hasFates(consumed, filtered, notKnown, notKnown, filtered, inFlight, consumed, inFlight)
	assert.WithinDuration(t, s.Now(), s.life(5).Groups[0].Since, receiverGrace)

	s.send("b")
	s.reset(9)
	s.hasFates(consumed, filtered, notKnown, notKnown, filtered, skipped, notKnown, notKnown, skipped)
}

func TestAStuckConsumersMessageIsNextSinceItsTurnCame(t *testing.T) {
	s := newStory(t, "a", "a", "a")
	s.join("c", "*")
	assert.Equal(t, s.life(0).Delivered, s.life(0).Groups[0].Since)
	s.pass(time.Hour)
	s.commit(1)
	turn := s.Now()
	s.pass(time.Hour)
	s.commit(1)

	stuck, behind := s.life(1).Groups[0], s.life(2).Groups[0]
	assert.Equal(t, transport.ObstacleNext, stuck.Obstacle)
	assert.WithinDuration(t, turn, stuck.Since, time.Minute)
	assert.Equal(t, transport.GroupLife{Group: billing.Group, Fate: waiting, Obstacle: transport.ObstacleBehind, Ahead: 1}, behind)
}

func TestASummaryTellsEveryFate(t *testing.T) {
	fate, summary := summarize([]transport.GroupLife{{Group: "a", Fate: consumed}, {Group: "b", Fate: skipped}, {Group: "c", Fate: filtered}, {Group: "d", Fate: consumed}}, scope{})
	assert.Equal(t, skipped, fate)
	assert.Equal(t, "Skipped by b. Consumed by a, d. Filtered out by c.", summary)
}
