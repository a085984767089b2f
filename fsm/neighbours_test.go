package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

func TestAnAdoptedGroupSkipsNothingThatCameBeforeItsFirstHeartbeat(t *testing.T) {
	r, queue := openReplica(t), QueueID{"invoices", 0}
	topics := []SharedTopic{
		{Topic: NewTopic(transport.RetryPrefix+"billing", 1), Reads: []string{queue.Topic}, Off: "by an operator"},
		{Topic: NewTopic(queue.Topic, 2)},
	}
	require.Equal(t, 2, r.do(0, &Adopt{topics}).Count)
	require.NoError(t, r.do(0, &Send{Queue: queue, Messages: []Message{{Body: []byte("x")}}}).Err)
	require.NoError(t, r.do(0, &Join{"billing", Member{ClientID: "c", Subscriptions: []Subscription{{Topic: queue.Topic}}}}).Err)

	start, err := r.View().Start("billing", queue)
	require.NoError(t, err)
	assert.Zero(t, start)
	shared, err := r.View().SharedTopics()
	require.NoError(t, err)
	assert.Subset(t, shared, topics)
}

func TestAdoptionLeavesAloneWhatIsHereOrKeptOut(t *testing.T) {
	r := openReplica(t)
	r.do(0, &PutTopic{NewTopic("here", 2)})
	r.do(0, &MarkTopicsDeleted{Topics: []string{"deleted"}})
	offer := &Adopt{[]SharedTopic{{Topic: NewTopic("here", 8)}, {Topic: NewTopic("deleted", 8)}, {Topic: NewTopic("no queues", 0)}}}
	assert.Zero(t, r.do(0, offer).Count)
	here, _ := r.View().Topic("here")
	assert.Equal(t, NewTopic("here", 2), here)

	r.do(0, &PutTopic{NewTopic("deleted", 1)})
	assert.Empty(t, r.View().BrokerState().DeletedTopics, "a topic that is made again may spread again")
}

func TestARemovalIsForGood(t *testing.T) {
	r := openReplica(t)
	removed := Neighbour{Name: "b", ClusterID: "1", Peers: []string{"b:2"}, Removed: true}
	r.do(0, &PutNeighbour{removed})
	r.do(0, &PutNeighbour{Neighbour{Name: "b", ClusterID: "1"}})
	r.do(0, &SetMode{Mode: transport.ModeRemoved})
	r.takeCheckpoint()
	r.restart()
	assert.Equal(t, []Neighbour{removed}, r.View().BrokerState().Neighbours)
	assert.ErrorIs(t, r.do(0, &SetMode{Mode: transport.ModeWritable}).Err, ErrForbidden)

	r.do(0, &PutNeighbour{Neighbour{Name: "b", ClusterID: "2"}})
	assert.False(t, r.View().BrokerState().Neighbours[0].Removed, "a new group may take the name")
}

func TestARepeatDoesNotPutOffTheClosing(t *testing.T) {
	r := openReplica(t)
	readOnly := &SetMode{Mode: transport.ModeReadOnly, Grace: time.Minute}
	r.do(0, readOnly)
	first := r.View().BrokerState().ClosesAt
	r.do(time.Second, readOnly)
	assert.Equal(t, first, r.View().BrokerState().ClosesAt)

	r.do(time.Second, &SetMode{Mode: transport.ModeWritable})
	r.do(time.Second, readOnly)
	assert.Equal(t, first.Add(time.Second), r.View().BrokerState().ClosesAt)
	assert.ErrorIs(t, r.do(time.Second, &SetMode{Mode: "closed"}).Err, ErrInvalid)
}
