package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

// shop is a replica with ten messages in the first of two queues of orders.
type shop struct {
	*replica
	t *testing.T
}

// newShop checks at the end that replaying the log gives the same state.
func newShop(t *testing.T) shop {
	s := shop{newReplica(t, t.TempDir()), t}
	t.Cleanup(func() {
		want := s.contents()
		s.checkpoint = nil
		s.restart()
		assert.Equal(t, want, s.contents())
		s.close()
	})
	s.put(orders, 10, Delay{})
	return s
}

func (s shop) must(command Command) Result {
	s.t.Helper()
	result := s.do(0, command)
	require.NoError(s.t, result.Err)
	return result
}

func (s shop) put(queue QueueID, messages int, delay Delay) {
	for range messages {
		s.must(&Send{Queue: queue, CreateQueues: 2, Messages: []Message{{Body: []byte("x"), Delay: delay}}})
	}
}

func (s shop) commitOffset(group string, offset int64) error {
	return s.do(0, &CommitOffset{Group: group, Queue: orders, Offset: offset}).Err
}

func (s shop) offset(group string) int64 {
	offset, err := s.View().Offset(group, orders)
	require.NoError(s.t, err)
	return offset
}

func (s shop) paused() []string {
	names, err := s.View().PausedGroups()
	require.NoError(s.t, err)
	return names
}

func (s shop) join(group, model, from string) {
	s.must(&Join{group, Member{ClientID: "c", Model: model, From: from, Subscriptions: []Subscription{{Topic: orders.Topic}}}})
}

func TestNoCommitUndoesAReset(t *testing.T) {
	s := newShop(t)
	require.NoError(t, s.commitOffset("billing", 8))
	s.must(&Reset{"billing", orders.Topic, []QueueOffset{{0, 4}}})
	assert.Equal(t, []string{"billing"}, s.paused())

	assert.ErrorIs(t, s.commitOffset("billing", 9), ErrReset)
	assert.ErrorIs(t, s.commitOffset("billing", 2), ErrReset)
	assert.NoError(t, s.commitOffset("billing", 4))
	assert.ErrorIs(t, s.commitOffset("billing", 9), ErrReset, "only a pull shows that the consumer has moved")
	assert.NoError(t, s.commitOffset("audit", 9))
	assert.ErrorIs(t, s.do(0, &TakeReset{"billing", orders, 8}).Err, ErrReset)
	assert.EqualValues(t, 4, s.offset("billing"))

	s.must(&TakeReset{"billing", orders, 4})
	assert.Empty(t, s.paused())
	assert.ErrorIs(t, s.commitOffset("billing", 2), ErrReset, "it was pulled before the reset")
	assert.NoError(t, s.commitOffset("billing", 5))
	assert.NoError(t, s.commitOffset("billing", 2), "the mark has gone")
	assert.EqualValues(t, 2, s.offset("billing"))
}

func TestAResetMovesAllItsQueuesOrNone(t *testing.T) {
	s := newShop(t)
	require.NoError(t, s.commitOffset("billing", 8))
	assert.ErrorIs(t, s.do(0, &Reset{"billing", orders.Topic, []QueueOffset{{0, 4}, {2, 0}}}).Err, ErrNoQueue)
	assert.EqualValues(t, 8, s.offset("billing"))
	assert.Empty(t, s.paused())

	for _, offset := range []int64{6, 3, 7} {
		s.must(&Reset{"billing", orders.Topic, []QueueOffset{{0, offset}}})
	}
	lowest, _, err := s.View().RewoundTo("billing", orders)
	require.NoError(t, err)
	assert.EqualValues(t, 3, lowest)
}

func TestAGroupIsPardonedOnlyWhenItIsSwitchedOnAgain(t *testing.T) {
	s := newShop(t)
	group := func() Group {
		g, err := s.View().Group("billing")
		require.NoError(t, err)
		return g
	}
	s.must(&PutGroup{Name: "billing", BehindBytes: 5})
	assert.Equal(t, Group{Name: "billing"}, group())

	s.must(&PutGroup{Name: "billing", Off: "too slow"})
	s.join("billing", transport.ModelClustering, transport.FromFirstOffset)
	assert.Equal(t, "too slow", group().Off, "a new member does not switch it on")
	assert.Equal(t, []string{"billing"}, s.paused())

	s.must(&PutGroup{Name: "billing", BehindBytes: 7})
	assert.Equal(t, Group{Name: "billing", LagAllowance: LagAllowance{7, s.View().Progress().LogEnd}}, group())
	assert.Empty(t, s.paused())
}

func TestDeletingAGroupLeavesOthersAlone(t *testing.T) {
	s := newShop(t)
	for _, group := range []string{"bill", "billing", "audit"} {
		require.NoError(t, s.commitOffset(group, 3))
	}
	s.join("bill", transport.ModelClustering, transport.FromFirstOffset)
	assert.ErrorIs(t, s.do(0, &DeleteGroup{Name: "bill"}).Err, ErrForbidden)
	s.must(&Leave{"bill", "c"})
	s.must(&DeleteGroup{Name: "bill", WithOffsets: true})
	s.must(&DeleteGroup{Name: "audit"})

	groups, err := s.View().AllGroups()
	require.NoError(t, err)
	assert.Equal(t, []Group{{Name: "billing"}}, groups)
	readers, err := s.View().TopicGroups(orders.Topic)
	require.NoError(t, err)
	assert.Equal(t, []string{"billing"}, readers)
	_, err = s.View().Offset("bill", orders)
	assert.ErrorIs(t, err, ErrNotFound)
	assert.EqualValues(t, 3, s.offset("billing"))

	assert.EqualValues(t, 3, s.offset("audit"), "its offsets were to be kept")
}

func TestLagCountsWhatAGroupWillBeGiven(t *testing.T) {
	s := newShop(t)
	s.do(StartMargin+time.Second, &Barrier{})
	s.join("from-first", transport.ModelClustering, transport.FromFirstOffset)
	s.join("from-last", transport.ModelClustering, transport.FromLastOffset)
	s.join("broadcast", transport.ModelBroadcasting, transport.FromFirstOffset)
	s.join("crashed", transport.ModelClustering, transport.FromLastOffset)
	s.must(&Leave{"crashed", "c"})
	require.NoError(t, s.commitOffset("stopped", 4))
	require.NoError(t, s.commitOffset("past-the-end", 99))
	s.put(orders, 2, Delay{})

	for group, want := range map[string]int64{"from-first": 12, "from-last": 2, "crashed": 2, "broadcast": 0, "stopped": 8, "past-the-end": 0} {
		lags, err := s.View().GroupLags(group)
		require.NoError(t, err)
		var sum int64
		for _, lag := range lags {
			sum += lag.Messages()
		}
		assert.Equal(t, want, sum, group)
	}
	groups, err := s.View().TopicGroups(orders.Topic)
	require.NoError(t, err)
	assert.Equal(t, []string{"broadcast", "crashed", "from-first", "from-last", "past-the-end", "stopped"}, groups)
}

func TestANewTopicInheritsNothingFromItsNamesake(t *testing.T) {
	s := newShop(t)
	s.must(&Reset{"billing", orders.Topic, []QueueOffset{{0, 4}}})
	s.join("billing", transport.ModelClustering, transport.FromFirstOffset)
	s.must(&Leave{"billing", "c"})
	s.must(&DeleteTopic{Name: orders.Topic})
	s.put(orders, 1, Delay{})

	assert.Empty(t, s.paused())
	topics, err := s.View().GroupTopics("billing")
	require.NoError(t, err)
	assert.Empty(t, topics)
}

func TestOnlyExpiredLocksAreDropped(t *testing.T) {
	s := newShop(t)
	s.must(&Lock{"gone", "c", []QueueID{orders}})
	s.do(time.Second, &Lock{"here", "c", []QueueID{orders}})
	stale := func(now time.Duration) bool {
		found, err := s.View().HasStaleLocks(epoch.Add(now))
		require.NoError(t, err)
		return found
	}
	assert.False(t, stale(lockLease-1))
	assert.True(t, stale(lockLease))

	assert.Equal(t, 1, s.do(lockLease, &DropStaleLocks{}).Count)
	assert.False(t, stale(lockLease))
	assert.Empty(t, s.do(lockLease, &Lock{"here", "other", []QueueID{orders}}).Granted)
}

func TestTrafficIsCountedByTheLeadersDays(t *testing.T) {
	s := newShop(t)
	counts := func() [4]int64 {
		traffic, err := s.View().Traffic()
		require.NoError(t, err)
		return [4]int64{traffic.In.Yesterday(), traffic.In.Today(), traffic.Out.Yesterday(), traffic.Out.Today()}
	}
	s.must(&CountTraffic{Day: 100, Out: 3})
	s.put(orders, 1, Delay{Level: 1})
	assert.Equal(t, [4]int64{0, 10, 0, 3}, counts(), "a delayed message is not in yet")

	s.must(&CountTraffic{Day: 101, Out: 1})
	s.do(time.Second, &Deliver{Level: 1, Quota: Quota{1, 1 << 20}})
	assert.Equal(t, [4]int64{10, 1, 4, 0}, counts())

	s.must(&DeleteTopic{Name: orders.Topic})
	s.must(&CountTraffic{Day: 100, Out: 2})
	assert.Equal(t, [4]int64{10, 1, 4, 2}, counts(), "neither a deletion nor a leader further west takes anything back")

	s.must(&CountTraffic{Day: 103})
	assert.Equal(t, [4]int64{}, counts(), "the cluster was down all of yesterday")
}

func TestADayEndsAtLocalMidnight(t *testing.T) {
	midnight := time.Date(2030, 1, 2, 0, 0, 0, 0, time.FixedZone("east", 8*60*60))
	assert.Equal(t, DayOf(midnight)-1, DayOf(midnight.Add(-time.Second)))
	assert.Equal(t, DayOf(midnight)-1, DayOf(midnight.UTC()))
}

// As with [TestFormat1StillReads], these bytes are never rewritten.
func TestGroupCommandsKeepTheirFormat(t *testing.T) {
	for want, command := range map[string]Command{
		"\x50\x02g\x04no\x02":        &PutGroup{"g", "no", 1},
		"\x52\x02g\x02":              &DeleteGroup{"g", true},
		"\x54\x02g\x02t\x02\x04\x06": &Reset{"g", "t", []QueueOffset{{2, 3}}},
		"\x56\x02g\x02t\x08\x0a":     &TakeReset{"g", QueueID{"t", 4}, 5},
		"\x58\x0c\x0e":               &CountTraffic{6, 7},
		"\x5a":                       &DropStaleLocks{},
	} {
		assert.Equal(t, want, string(Encode(command)))
		_, decoded, err := decodeEntry(encodeEntry(epoch, command))
		require.NoError(t, err)
		assert.Equal(t, []Command{command}, decoded)
	}
}
