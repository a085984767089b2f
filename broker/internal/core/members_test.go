package core

import (
	"context"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// stage runs the members of one leader after another over a real state.
type stage struct {
	*members
	t       *testing.T
	state   *fsm.State
	waiting []func()
	notices int
}

func newStage(t *testing.T) *stage {
	state, err := fsm.Open(t.TempDir(), nil, fsm.Options{Logger: zap.NewNop(), Fail: func(err error) { t.Error(err) }})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, state.Close()) })
	s := &stage{t: t, state: state}
	s.elect()
	return s
}

func (s *stage) elect() { s.members = newMembers(s.state, s, zap.NewNop(), time.Now()) }

func (s *stage) Propose(cmd command.Command, done func(command.Result, error)) {
	s.waiting = append(s.waiting, func() {
		entry := command.Entry{Commands: []command.EncodedCommand{command.Encode(cmd)}}
		results, err := s.state.Apply([]fsm.Committed{{Index: s.state.View().Progress().AppliedIndex + 1, Data: entry.Encode()}})
		require.NoError(s.t, err)
		done(results[0][0], nil)
	})
}

func (s *stage) Notify(Notice) error {
	s.notices++
	return nil
}

func (s *stage) WaitWritable(context.Context) error { return nil }

// listed applies what was proposed, and returns the members of group g.
func (s *stage) listed() (ids []string) {
	for ; len(s.waiting) > 0; s.waiting = s.waiting[1:] {
		s.waiting[0]()
	}
	for _, m := range s.state.View().Members("g") {
		ids = append(ids, m.ClientID)
	}
	return ids
}

func (s *stage) connect(node string, port int) *Session {
	session := &Session{ctx: s.t.Context(), nodeID: node, notifier: s, address: netip.MustParseAddrPort(fmt.Sprint("10.0.0.1:", port))}
	session.library.Store(new(Library))
	return session
}

func (s *stage) heartbeat(c *Session, id string, version int64) bool {
	member := command.Member{ClientID: id, Subscriptions: []command.Subscription{{Topic: "orders", VersionMillis: version}}}
	return s.beat(c, []command.Join{{Group: "g", Member: member}}, time.Now())
}

func TestAMemberLeavesWithItsLastConnection(t *testing.T) {
	s := newStage(t)
	first, second := s.connect("n1", 1), s.connect("n2", 2)
	assert.True(t, s.heartbeat(first, "a", 1))
	assert.False(t, s.heartbeat(second, "a", 1), "a heartbeat with nothing new stays out of the log")
	assert.Empty(t, s.clashes(scope{}))

	s.detach(first, 0)
	assert.Equal(t, []string{"a"}, s.listed())
	s.beat(second, nil, time.Now())
	assert.Empty(t, s.listed())
}

func TestOnlyAChangeOfMembersIsAnnounced(t *testing.T) {
	s := newStage(t)
	a, b := s.connect("n1", 1), s.connect("n1", 2)
	step := func(change func()) int {
		s.notices = 0
		change()
		s.listed()
		return s.notices
	}
	assert.Equal(t, 1, step(func() { s.heartbeat(a, "a", 1) }))
	assert.Equal(t, 2, step(func() { s.heartbeat(b, "b", 1) }))
	assert.Equal(t, 0, step(func() { s.heartbeat(b, "b", 2) }))
	assert.Equal(t, 1, step(func() { s.unregister(b, Membership{"g", "b"}) }))
}

func TestALostNodeOrLeaderGivesGrace(t *testing.T) {
	s := newStage(t)
	lost := s.connect("n1", 1)
	s.heartbeat(lost, "a", 1)
	s.heartbeat(s.connect("n2", 2), "b", 1)
	s.heartbeat(s.connect("n2", 3), "c", 1)
	s.detach(lost, graceAfterLoss)
	s.expire(time.Now(), func(*Session, Membership) {})
	assert.Equal(t, []string{"a", "b", "c"}, s.listed())

	s.elect()
	s.attach(s.connect("n2", 2), []Membership{{"g", "b"}, {"g", "never-joined"}})
	s.expire(time.Now(), func(*Session, Membership) {})
	assert.Equal(t, []string{"a", "b", "c"}, s.listed())
	s.expire(time.Now().Add(graceAfterLoss+time.Second), func(*Session, Membership) {})
	assert.Equal(t, []string{"b"}, s.listed())
	s.expire(time.Now().Add(maxSilence+time.Second), func(*Session, Membership) {})
	assert.Empty(t, s.listed())
}

func TestTwoConnectionsThroughOneNodeAreAClash(t *testing.T) {
	s := newStage(t)
	twin := s.connect("n1", 2)
	s.heartbeat(s.connect("n1", 1), "a", 1)
	s.heartbeat(twin, "a", 1)
	require.Len(t, s.clashes(scope{}), 1)
	assert.Contains(t, s.clashes(scope{})[0], "10.0.0.1:1 and 10.0.0.1:2")

	s.detach(twin, 0)
	assert.Empty(t, s.clashes(scope{}))
}

func TestOurClientMayReachANodeByTwoAddresses(t *testing.T) {
	s := newStage(t)
	for port := range 2 {
		session := s.connect("n1", 1+port)
		session.library.Store(&Library{IsTminus: true})
		s.heartbeat(session, "a", 1)
	}
	assert.Empty(t, s.clashes(scope{}))
}
