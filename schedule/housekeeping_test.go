package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

func (l *soloLeader) must(cmd command.Command) {
	_, err := l.Apply(cmd)
	require.NoError(l.t, err)
}

func (l *soloLeader) bounds(topic string) fsm.Bounds {
	bounds, err := l.state.View().Bounds(command.QueueID{Topic: topic})
	require.NoError(l.t, err)
	return bounds
}

func TestATransactionIsGivenUpOnlyAfterChecksThatReachedAProducer(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.must(&command.Send{Queue: command.QueueID{Topic: "orders"}, CreateQueues: 1, CheckAfter: time.Second, Messages: []command.Message{{Body: []byte("x")}}})
		lead(5 * time.Minute)
		assert.EqualValues(t, 1, l.state.View().TimerBacklog().Pending)

		l.producerIsUp.Store(true)
		lead(5 * time.Minute)
		assert.EqualValues(t, 3, l.checks.Load())
		assert.Zero(t, l.bounds("orders").Max)
		assert.EqualValues(t, 1, l.bounds("TRANS_CHECK_MAX_TIME_TOPIC").Max)
	})
}

func TestADeletionIsFinishedByWhoeverLeads(t *testing.T) {
	simulate(t, func(l *soloLeader, lead func(time.Duration)) {
		l.send("orders", 2*defaultQuota.Messages+1, command.Delay{After: time.Hour})
		l.must(&command.DeleteTopic{Name: "orders"})
		require.NotEmpty(t, l.state.View().DeletingTopics())
		lead(time.Second)
		assert.Empty(t, l.state.View().DeletingTopics())
		assert.Equal(t, fsm.Backlog{Cancelled: int64(2*defaultQuota.Messages + 1)}, l.state.View().TimerBacklog())
	})
}
