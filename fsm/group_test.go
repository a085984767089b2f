package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/transport"
)

var defaultPolicy = command.Policy{MaxRetries: command.DefaultRetries}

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
	s.put(orders, 10, command.Delay{})
	return s
}

func (s shop) must(cmd command.Command) command.Result {
	s.t.Helper()
	result := s.do(0, cmd)
	require.NoError(s.t, result.Err)
	return result
}

func (s shop) put(queue command.QueueID, messages int, delay command.Delay) {
	for range messages {
		s.must(&command.Send{Queue: queue, CreateQueues: 2, Messages: []command.Message{{Body: []byte("x"), Delay: delay}}})
	}
}

func (s shop) commitOffset(group string, offset int64) error {
	return s.do(0, &command.CommitOffset{Group: group, Queue: orders, Offset: offset}).Err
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
	s.must(&command.Join{Group: group, Member: command.Member{ClientID: "c", Model: model, From: from, Subscriptions: []command.Subscription{{Topic: orders.Topic}}}})
}

func TestNoCommitUndoesAReset(t *testing.T) {
	s := newShop(t)
	require.NoError(t, s.commitOffset("billing", 8))
	s.must(&command.Reset{Group: "billing", Topic: orders.Topic, Offsets: []command.QueueOffset{{QueueID: 0, Offset: 4}}})
	assert.Equal(t, []string{"billing"}, s.paused())

	assert.ErrorIs(t, s.commitOffset("billing", 9), command.ErrReset)
	assert.ErrorIs(t, s.commitOffset("billing", 2), command.ErrReset)
	assert.NoError(t, s.commitOffset("billing", 4))
	assert.ErrorIs(t, s.commitOffset("billing", 9), command.ErrReset, "only a pull shows that the consumer has moved")
	assert.NoError(t, s.commitOffset("audit", 9))
	assert.ErrorIs(t, s.do(0, &command.TakeReset{Group: "billing", Queue: orders, Offset: 8}).Err, command.ErrReset)
	assert.EqualValues(t, 4, s.offset("billing"))

	s.must(&command.TakeReset{Group: "billing", Queue: orders, Offset: 4})
	assert.Empty(t, s.paused())
	assert.ErrorIs(t, s.commitOffset("billing", 2), command.ErrReset, "it was pulled before the reset")
	assert.NoError(t, s.commitOffset("billing", 5))
	assert.NoError(t, s.commitOffset("billing", 2), "the mark has gone")
	assert.EqualValues(t, 2, s.offset("billing"))
}

func TestAResetMovesAllItsQueuesOrNone(t *testing.T) {
	s := newShop(t)
	require.NoError(t, s.commitOffset("billing", 8))
	assert.ErrorIs(t, s.do(0, &command.Reset{Group: "billing", Topic: orders.Topic, Offsets: []command.QueueOffset{{QueueID: 0, Offset: 4}, {QueueID: 2, Offset: 0}}}).Err, command.ErrNoQueue)
	assert.EqualValues(t, 8, s.offset("billing"))
	assert.Empty(t, s.paused())

	for _, offset := range []int64{6, 3, 7} {
		s.must(&command.Reset{Group: "billing", Topic: orders.Topic, Offsets: []command.QueueOffset{{QueueID: 0, Offset: offset}}})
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
	s.must(&command.PutGroup{Name: "billing", BehindBytes: 5})
	assert.Equal(t, Group{Name: "billing", Policy: defaultPolicy}, group())

	s.must(&command.PutGroup{Name: "billing", Off: "too slow"})
	s.join("billing", transport.ModelClustering, transport.FromFirstOffset)
	assert.Equal(t, "too slow", group().Off, "a new member does not switch it on")
	assert.Equal(t, []string{"billing"}, s.paused())

	s.must(&command.PutGroup{Name: "billing", BehindBytes: 7})
	assert.Equal(t, Group{Name: "billing", Policy: defaultPolicy, LagAllowance: command.LagAllowance{Bytes: 7, Until: s.View().Progress().LogEnd}}, group())
	assert.Empty(t, s.paused())
}

func TestDeletingAGroupLeavesOthersAlone(t *testing.T) {
	s := newShop(t)
	for _, group := range []string{"bill", "billing", "audit"} {
		require.NoError(t, s.commitOffset(group, 3))
	}
	s.join("bill", transport.ModelClustering, transport.FromFirstOffset)
	assert.ErrorIs(t, s.do(0, &command.DeleteGroup{Name: "bill"}).Err, command.ErrForbidden)
	s.must(&command.Leave{Group: "bill", ClientID: "c"})
	s.must(&command.DeleteGroup{Name: "bill", WithOffsets: true})
	s.must(&command.DeleteGroup{Name: "audit"})

	groups, err := s.View().AllGroups()
	require.NoError(t, err)
	assert.Equal(t, []Group{{Name: "billing", Policy: defaultPolicy}}, groups)
	readers, err := s.View().TopicGroups(orders.Topic)
	require.NoError(t, err)
	assert.Equal(t, []string{"billing"}, readers)
	_, err = s.View().Offset("bill", orders)
	assert.ErrorIs(t, err, command.ErrNotFound)
	assert.EqualValues(t, 3, s.offset("billing"))

	assert.EqualValues(t, 3, s.offset("audit"), "its offsets were to be kept")
}

func TestLagCountsWhatAGroupWillBeGiven(t *testing.T) {
	s := newShop(t)
	s.do(command.StartMargin+time.Second, &command.Barrier{})
	s.join("from-first", transport.ModelClustering, transport.FromFirstOffset)
	s.join("from-last", transport.ModelClustering, transport.FromLastOffset)
	s.join("broadcast", transport.ModelBroadcasting, transport.FromFirstOffset)
	s.join("crashed", transport.ModelClustering, transport.FromLastOffset)
	s.must(&command.Leave{Group: "crashed", ClientID: "c"})
	require.NoError(t, s.commitOffset("stopped", 4))
	require.NoError(t, s.commitOffset("past-the-end", 99))
	s.put(orders, 2, command.Delay{})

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
	s.must(&command.Reset{Group: "billing", Topic: orders.Topic, Offsets: []command.QueueOffset{{QueueID: 0, Offset: 4}}})
	s.join("billing", transport.ModelClustering, transport.FromFirstOffset)
	s.must(&command.Leave{Group: "billing", ClientID: "c"})
	s.must(&command.DeleteTopic{Name: orders.Topic})
	s.put(orders, 1, command.Delay{})

	assert.Empty(t, s.paused())
	topics, err := s.View().GroupTopics("billing")
	require.NoError(t, err)
	assert.Empty(t, topics)
}

func TestOnlyExpiredLocksAreDropped(t *testing.T) {
	s := newShop(t)
	s.must(&command.Lock{Group: "gone", ClientID: "c", Queues: []command.QueueID{orders}})
	s.do(time.Second, &command.Lock{Group: "here", ClientID: "c", Queues: []command.QueueID{orders}})
	stale := func(now time.Duration) bool {
		found, err := s.View().HasStaleLocks(epoch.Add(now))
		require.NoError(t, err)
		return found
	}
	assert.False(t, stale(groups.LockDuration-1))
	assert.True(t, stale(groups.LockDuration))

	assert.Equal(t, 1, s.do(groups.LockDuration, &command.DropStaleLocks{}).Count)
	assert.False(t, stale(groups.LockDuration))
	assert.Empty(t, s.do(groups.LockDuration, &command.Lock{Group: "here", ClientID: "other", Queues: []command.QueueID{orders}}).Granted)
}

func TestTrafficIsCountedByTheLeadersDays(t *testing.T) {
	s := newShop(t)
	counts := func() [4]int64 {
		traffic, err := s.View().Traffic()
		require.NoError(t, err)
		return [4]int64{traffic.In.Yesterday(), traffic.In.Today(), traffic.Out.Yesterday(), traffic.Out.Today()}
	}
	s.must(&command.CountTraffic{Day: 100, Out: 3})
	s.put(orders, 1, command.Delay{Level: 1})
	assert.Equal(t, [4]int64{0, 10, 0, 3}, counts(), "a delayed message is not in yet")

	s.must(&command.CountTraffic{Day: 101, Out: 1})
	s.do(time.Second, &command.Deliver{Level: 1, Quota: command.Quota{Messages: 1, Bytes: 1 << 20}})
	assert.Equal(t, [4]int64{10, 1, 4, 0}, counts())

	s.must(&command.DeleteTopic{Name: orders.Topic})
	s.must(&command.CountTraffic{Day: 100, Out: 2})
	assert.Equal(t, [4]int64{10, 1, 4, 2}, counts(), "neither a deletion nor a leader further west takes anything back")

	s.must(&command.CountTraffic{Day: 103})
	assert.Equal(t, [4]int64{}, counts(), "the cluster was down all of yesterday")
}

func TestADayEndsAtLocalMidnight(t *testing.T) {
	midnight := time.Date(2030, 1, 2, 0, 0, 0, 0, time.FixedZone("east", 8*60*60))
	assert.Equal(t, command.DayOf(midnight)-1, command.DayOf(midnight.Add(-time.Second)))
	assert.Equal(t, command.DayOf(midnight)-1, command.DayOf(midnight.UTC()))
}

// As with [TestFormat1StillReads], these bytes are never rewritten.
func TestGroupCommandsKeepTheirFormat(t *testing.T) {
	for want, cmd := range map[string]command.Command{
		"\x50\x02g\x04no\x02":        &command.PutGroup{Name: "g", Off: "no", BehindBytes: 1},
		"\x52\x02g\x02":              &command.DeleteGroup{Name: "g", WithOffsets: true},
		"\x54\x02g\x02t\x02\x04\x06": &command.Reset{Group: "g", Topic: "t", Offsets: []command.QueueOffset{{QueueID: 2, Offset: 3}}},
		"\x56\x02g\x02t\x08\x0a":     &command.TakeReset{Group: "g", Queue: command.QueueID{Topic: "t", ID: 4}, Offset: 5},
		"\x58\x0c\x0e":               &command.CountTraffic{Day: 6, Out: 7},
		"\x5a":                       &command.DropStaleLocks{},
	} {
		assert.Equal(t, want, string(command.Encode(cmd)))
		_, decoded, err := command.DecodeEntry(encodeEntry(epoch, cmd))
		require.NoError(t, err)
		assert.Equal(t, []command.Command{cmd}, decoded)
	}
}
