package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

func TestAnAdoptedGroupSkipsNothingThatCameBeforeItsFirstHeartbeat(t *testing.T) {
	r, queue := openReplica(t), command.QueueID{Topic: "invoices", ID: 0}
	topics := []command.SharedTopic{
		{Topic: command.NewTopic(transport.RetryPrefix+"billing", 1), Reads: []string{queue.Topic}, Off: "by an operator"},
		{Topic: command.NewTopic(queue.Topic, 2)},
	}
	require.Equal(t, 2, r.do(0, &command.Adopt{Topics: topics}).Count)
	require.NoError(t, r.do(0, &command.Send{Queue: queue, Messages: []command.Message{{Body: []byte("x")}}}).Err)
	require.NoError(t, r.do(0, &command.Join{Group: "billing", Member: command.Member{ClientID: "c", Subscriptions: []command.Subscription{{Topic: queue.Topic}}}}).Err)

	start, err := r.View().Start("billing", queue)
	require.NoError(t, err)
	assert.Zero(t, start)
	shared, err := r.View().SharedTopics()
	require.NoError(t, err)
	assert.Subset(t, shared, topics)
}

func TestAdoptionLeavesAloneWhatIsHereOrKeptOut(t *testing.T) {
	r := openReplica(t)
	r.do(0, &command.PutTopic{Topic: command.NewTopic("here", 2)})
	r.do(0, &command.MarkTopicsDeleted{Topics: []string{"deleted"}})
	offer := &command.Adopt{Topics: []command.SharedTopic{{Topic: command.NewTopic("here", 8)}, {Topic: command.NewTopic("deleted", 8)}, {Topic: command.NewTopic("no queues", 0)}}}
	assert.Zero(t, r.do(0, offer).Count)
	here, _ := r.View().Topic("here")
	assert.Equal(t, command.NewTopic("here", 2), here)

	r.do(0, &command.PutTopic{Topic: command.NewTopic("deleted", 1)})
	assert.Empty(t, r.View().BrokerState().DeletedTopics, "a topic that is made again may spread again")
}

func TestARemovalIsForGood(t *testing.T) {
	r := openReplica(t)
	removed := command.Neighbour{Name: "b", ClusterID: "1", Peers: []string{"b:2"}, Removed: true}
	r.do(0, &command.PutNeighbour{Neighbour: removed})
	r.do(0, &command.PutNeighbour{Neighbour: command.Neighbour{Name: "b", ClusterID: "1"}})
	r.do(0, &command.SetMode{Mode: transport.ModeRemoved})
	r.takeCheckpoint()
	r.restart()
	assert.Equal(t, []command.Neighbour{removed}, r.View().BrokerState().Neighbours)
	assert.ErrorIs(t, r.do(0, &command.SetMode{Mode: transport.ModeWritable}).Err, command.ErrForbidden)

	r.do(0, &command.PutNeighbour{Neighbour: command.Neighbour{Name: "b", ClusterID: "2"}})
	assert.False(t, r.View().BrokerState().Neighbours[0].Removed, "a new group may take the name")
}

func TestARepeatDoesNotPutOffTheClosing(t *testing.T) {
	r := openReplica(t)
	readOnly := &command.SetMode{Mode: transport.ModeReadOnly, Grace: time.Minute}
	r.do(0, readOnly)
	first := r.View().BrokerState().ClosesAt
	r.do(time.Second, readOnly)
	assert.Equal(t, first, r.View().BrokerState().ClosesAt)

	r.do(time.Second, &command.SetMode{Mode: transport.ModeWritable})
	r.do(time.Second, readOnly)
	assert.Equal(t, first.Add(time.Second), r.View().BrokerState().ClosesAt)
	assert.ErrorIs(t, r.do(time.Second, &command.SetMode{Mode: "closed"}).Err, command.ErrInvalid)
}

func TestAConsumerGroupsSettingsFollowItsAdoption(t *testing.T) {
	old, joining := openReplica(t), openReplica(t)
	policy := command.Policy{FIFO: true, MaxRetries: 3, LimitsPulls: true, Delays: transport.Backoff{time.Second}}
	old.do(0, &command.PutPolicy{Group: "billing", Policy: policy})
	webhook := transport.Webhook{Topic: "orders", URL: "url", Secret: "secret"}
	old.do(0, &command.PutWebhook{Group: "billing", Webhook: webhook})
	old.do(0, &command.SetConsumeMode{Group: "billing", Topic: "orders", Pop: true})
	shared, err := old.View().SharedTopics()
	require.NoError(t, err)
	require.Len(t, shared, 1)

	joining.do(0, &command.Adopt{Topics: shared})
	for _, setting := range shared[0].Settings() {
		require.NoError(t, joining.do(0, setting).Err)
	}
	adopted, err := joining.View().Policy("billing")
	require.NoError(t, err)
	assert.Equal(t, policy, adopted)
	webhooks, err := joining.View().Webhooks()
	require.NoError(t, err)
	assert.Equal(t, webhook, webhooks["billing"])
	pop, err := joining.View().InPopMode("billing", "orders")
	require.NoError(t, err)
	assert.True(t, pop)
}
