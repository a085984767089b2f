package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func repeated(count int, delay command.Delay) []command.Message {
	messages := make([]command.Message, count)
	for i := range messages {
		messages[i] = command.Message{Body: []byte("x"), Delay: delay}
	}
	return messages
}

func (r *replica) cancel(now time.Duration, position int64) command.AmendResult {
	return r.do(now, &command.Amend{Topic: orders.Topic, Selector: command.Selector{ID: record.MessageID(leaderHost, position)}, Cancel: true}).AmendResult
}

// TestABurstLeavesAllElseInPlace has runs of several keys, and range deletions.
func TestABurstLeavesAllElseInPlace(t *testing.T) {
	const burst = messages.MinRangeDeletion + 1
	for name, c := range map[string]struct {
		delay, other command.Delay
		release      command.Command
	}{
		"timers":                      {command.Delay{After: 5 * time.Second}, command.Delay{After: time.Hour}, &command.Fire{Topic: orders.Topic, Quota: command.Quota{Messages: burst, Bytes: 1 << 20}}},
		"a level":                     {command.Delay{Level: 2}, command.Delay{Level: 9}, &command.Deliver{Level: 2, From: 0, Quota: command.Quota{Messages: burst, Bytes: 1 << 20}}},
		"a level with another within": {command.Delay{Level: 2}, command.Delay{Level: 1}, &command.Deliver{Level: 2, From: 0, Quota: command.Quota{Messages: burst, Bytes: 1 << 20}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := openReplica(t)
			send := func(now time.Duration, count int, delay command.Delay) []int64 {
				return r.do(now, &command.Send{Queue: orders, CreateQueues: 1, Messages: repeated(count, delay)}).Receipt.Positions
			}
			released := send(0, burst-1, c.delay)
			waiting := send(4500*time.Millisecond, 1, c.other)
			last := send(4500*time.Millisecond, 2, c.delay)
			released, waiting = append(released, last[0]), append(waiting, last[1])

			require.Equal(t, burst, r.do(time.Minute, c.release).Count)
			count, err := r.View().CountPending(PendingQuery{Topic: orders.Topic})
			require.NoError(t, err)
			assert.EqualValues(t, len(waiting), count)
			for _, position := range released {
				require.Equal(t, command.AmendResult{State: transport.StateDelivered}, r.cancel(time.Minute, position))
			}
			for _, position := range waiting {
				assert.Equal(t, command.AmendResult{Changed: 1, State: transport.StateCancelled}, r.cancel(time.Minute, position))
			}
			assert.Len(t, r.records(orders), burst)
		})
	}
}

func TestATimerThatIsMovedToNowStaysBehindThoseThatHaveGone(t *testing.T) {
	r := openReplica(t)
	send := func(after time.Duration) int64 {
		return r.do(0, &command.Send{Queue: orders, CreateQueues: 1, Messages: repeated(1, command.Delay{After: after})}).Receipt.Positions[0]
	}
	first, moved, last := send(time.Second), send(time.Hour), send(time.Second)
	fire := &command.Fire{Topic: orders.Topic, Quota: command.Quota{Messages: 9, Bytes: 1 << 20}}
	r.do(time.Second, fire)
	r.do(time.Second, &command.Amend{Topic: orders.Topic, Selector: command.Selector{ID: record.MessageID(leaderHost, moved)}})
	r.do(2*time.Second, fire)
	for _, position := range []int64{first, moved, last} {
		assert.Equal(t, command.AmendResult{State: transport.StateDelivered}, r.cancel(time.Minute, position))
	}
}
