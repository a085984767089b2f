package forward

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/raftnode"
)

// simulateLeader runs a story on a lone leader, in simulated time. What the story leaves unanswered succeeds.
func simulateLeader(t *testing.T, story func(*testing.T, *testNode)) {
	synctest.Test(t, func(t *testing.T) {
		n := &testNode{arrivals: make(chan arrival, 100_000)}
		n.Forwarder = New(Config{
			Core: n, Logger: zap.NewNop(), Measure: func(metrics.Kind) metrics.Ticket { return metrics.Ticket{} },
			Leader: func(string) (raftnode.Member, bool, <-chan struct{}) { return raftnode.Member{}, true, nil },
		})
		story(t, n)
		for arrived := n.arrived(); len(arrived) > 0; arrived = n.arrived() {
			answerAll(arrived)
		}
	})
}

// arrived returns what has reached the leader once all is at rest.
func (n *testNode) arrived() (all []arrival) {
	for synctest.Wait(); len(n.arrivals) > 0; {
		all = append(all, <-n.arrivals)
	}
	return all
}

func answerAll(arrived []arrival) {
	for _, a := range arrived {
		a.done(nil)
	}
}

func sendOf(name string, bytes int) *sendCall {
	return send(name + strings.Repeat(" ", bytes-len(name)))
}

// refusal returns the error of a request that has ended at once.
func (c *testClient) refusal(r core.Request) error {
	select {
	case err := <-c.begin(r):
		return err
	default:
		return nil
	}
}

// floodUntilRefused returns the sessions, each of which has been refused.
func floodUntilRefused(t *testing.T, n *testNode, bytes int) (flood []*testClient) {
	var clients sync.WaitGroup
	for range 50 {
		c := n.connect(t, "a")
		flood = append(flood, c)
		clients.Go(func() {
			err := c.refusal(sendOf("flood", bytes))
			for err == nil {
				time.Sleep(time.Millisecond)
				err = c.refusal(sendOf("flood", bytes))
			}
			assert.ErrorIs(t, err, ErrBusy)
		})
	}
	clients.Wait()
	return flood
}

func TestAFloodIsBoundedAndLeavesRoomForOthers(t *testing.T) {
	for class, bytes := range []int{1 << 10, 64 << 10} {
		simulateLeader(t, func(t *testing.T, n *testNode) {
			flood := floodUntilRefused(t, n, bytes)
			assert.NoError(t, n.connect(t, "a").refusal(sendOf("quiet", bytes)))
			assert.NoError(t, n.connect(t, "a").refusal(sendOf("of another size", 4<<20)))
			assert.NoError(t, flood[0].refusal(core.Heartbeat.New(patient, core.HeartbeatRequest{})))
			defer answerAll(n.arrived())

			_, weight := weigh(bytes)
			taken := n.rooms[class].shared.taken.Load() + n.rooms[class].reserved.taken.Load()
			assert.Greater(t, taken, sizeClasses[class].shared-weight)
			assert.Less(t, taken, sizeClasses[class].shared+sizeClasses[class].reserved*3/4)
		})
	}
}

func TestABurstWaitsAndAFloodIsRefusedAtOnce(t *testing.T) {
	simulateLeader(t, func(t *testing.T, n *testNode) {
		const bytes = 7 << 20
		for range 3 { // which fill the class
			require.NoError(t, n.connect(t, "a").refusal(sendOf("first", bytes)))
		}
		inLog, start := n.arrived(), time.Now()
		time.AfterFunc(burstTime/2, func() { answerAll(inLog) })
		require.NoError(t, n.connect(t, "a").refusal(sendOf("burst", bytes)))
		assert.Equal(t, burstTime/2, time.Since(start))

		for range alwaysWaiting {
			go func() { assert.ErrorIs(t, n.connect(t, "a").Reserve(bytes), ErrBusy) }()
		}
		synctest.Wait()
		for range 2 {
			require.ErrorIs(t, n.connect(t, "a").Reserve(bytes), ErrBusy)
			assert.Equal(t, burstTime, time.Since(start))
		}
		time.Sleep(burstTime)
	})
}

func TestRoomIsReservedOnlyForAMoment(t *testing.T) {
	simulateLeader(t, func(t *testing.T, n *testNode) {
		const bytes = 15 << 20
		stalled, other, start := n.connect(t, "a"), n.connect(t, "a"), time.Now()
		require.NoError(t, stalled.Reserve(bytes))
		require.NoError(t, other.Reserve(bytes))
		assert.Equal(t, reservationTime, time.Since(start))

		outcome := other.begin(sendOf("reserved", bytes))
		answerAll(n.arrived())
		require.NoError(t, <-outcome)
		assert.Equal(t, reservationTime, time.Since(start), "it did not wait again")
		assert.Zero(t, n.rooms[len(sizeClasses)-1].shared.taken.Load())
	})
}

func TestSessionsTakeTurnsInTheLog(t *testing.T) {
	for class, bytes := range []int{1 << 10, 64 << 10} {
		simulateLeader(t, func(t *testing.T, n *testNode) {
			_, weight := weigh(bytes)
			limits, deep, late := sizeClasses[class], n.connect(t, "a"), n.connect(t, "a")
			for range limits.perSession / weight {
				deep.begin(sendOf("deep", bytes))
			}
			inLog := n.arrived()
			require.Len(t, inLog, int(limits.inLog/weight))

			late.begin(core.Heartbeat.New(patient, core.HeartbeatRequest{}))
			others := n.arrived()
			require.Len(t, others, 1, "only sends wait")
			for range 3 {
				late.begin(sendOf("late", bytes))
			}
			synctest.Wait()
			var turns []string
			for _, a := range inLog[:40] {
				a.done(nil)
				for _, next := range n.arrived() {
					others, turns = append(others, next), append(turns, strings.TrimSpace(bodyOf(next)))
				}
			}
			assert.Equal(t, 3, strings.Count(strings.Join(turns, " "), "late"), turns)
			assert.Contains(t, turns, "deep")

			answerAll(append(inLog[40:], others...))
			for arrived := n.arrived(); len(arrived) > 0; arrived = n.arrived() {
				answerAll(arrived)
			}
			assert.True(t, n.rooms[class].inLog.TryAcquire(limits.inLog), "all the room was given back")
			assert.True(t, n.firstSends.TryAcquire(firstSendBytes))
		})
	}
}
