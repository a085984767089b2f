package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func repeated(count int, delay Delay) []Message {
	messages := make([]Message, count)
	for i := range messages {
		messages[i] = Message{Body: []byte("x"), Delay: delay}
	}
	return messages
}

func (r *replica) cancel(now time.Duration, position int64) AmendResult {
	return r.do(now, &Amend{Topic: orders.Topic, Selector: Selector{ID: record.MessageID(leaderHost, position)}, Cancel: true}).AmendResult
}

// TestABurstLeavesAllElseInPlace has runs of several keys, and range deletions.
func TestABurstLeavesAllElseInPlace(t *testing.T) {
	const burst = minRangeDeletion + 1
	for name, c := range map[string]struct {
		delay, other Delay
		release      Command
	}{
		"timers":                      {Delay{After: 5 * time.Second}, Delay{After: time.Hour}, &Fire{orders.Topic, Quota{burst, 1 << 20}}},
		"a level":                     {Delay{Level: 2}, Delay{Level: 9}, &Deliver{2, 0, Quota{burst, 1 << 20}}},
		"a level with another within": {Delay{Level: 2}, Delay{Level: 1}, &Deliver{2, 0, Quota{burst, 1 << 20}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := openReplica(t)
			send := func(now time.Duration, count int, delay Delay) []int64 {
				return r.do(now, &Send{Queue: orders, CreateQueues: 1, Messages: repeated(count, delay)}).Receipt.Positions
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
				require.Equal(t, AmendResult{State: transport.StateDelivered}, r.cancel(time.Minute, position))
			}
			for _, position := range waiting {
				assert.Equal(t, AmendResult{Changed: 1, State: transport.StateCancelled}, r.cancel(time.Minute, position))
			}
			assert.Len(t, r.records(orders), burst)
		})
	}
}

func TestATimerThatIsMovedToNowStaysBehindThoseThatHaveGone(t *testing.T) {
	r := openReplica(t)
	send := func(after time.Duration) int64 {
		return r.do(0, &Send{Queue: orders, CreateQueues: 1, Messages: repeated(1, Delay{After: after})}).Receipt.Positions[0]
	}
	first, moved, last := send(time.Second), send(time.Hour), send(time.Second)
	fire := &Fire{orders.Topic, Quota{9, 1 << 20}}
	r.do(time.Second, fire)
	r.do(time.Second, &Amend{Topic: orders.Topic, Selector: Selector{ID: record.MessageID(leaderHost, moved)}})
	r.do(2*time.Second, fire)
	for _, position := range []int64{first, moved, last} {
		assert.Equal(t, AmendResult{State: transport.StateDelivered}, r.cancel(time.Minute, position))
	}
}
