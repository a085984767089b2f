package replication

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stock"
	"github.com/tminusmq/tminus/transport"
)

const (
	topic = "orders"

	burstMessages = 20_000
	burstSenders  = 64
	// Level L of this table is L seconds.
	burstLevels = 3
	burstConf   = "messageDelayLevel=1s 2s 3s\nmappedFileSizeCommitLog=1048576\nsnapshotIntervalBytes=8388608"
)

func TestRedeliveryIsExactlyOnceWhenTheLeaderDies(t *testing.T) {
	crashDuringRedelivery(t, func(c *rig.Cluster, leader *rig.Node, before transport.Backlog) {
		leader.Kill()
		// The survivors must take over the timers without the dead node's help.
		waitBacklog(t, c, func(now transport.Backlog) bool { return now.Delivered >= before.Delivered+before.Pending })
	})
}

func TestRedeliveryIsExactlyOnceWhenAllNodesDie(t *testing.T) {
	crashDuringRedelivery(t, func(c *rig.Cluster, _ *rig.Node, _ transport.Backlog) { c.Kill() })
}

// crashDuringRedelivery calls crash while some messages of a burst are
// delivered, some are pending and some are being sent. Then it restarts the
// dead, and checks what is in the topic.
func crashDuringRedelivery(t *testing.T, crash func(c *rig.Cluster, leader *rig.Node, before transport.Backlog)) {
	c := rig.Start(t, rig.Options{Conf: burstConf})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 4))
	b := startBurst(t, c)

	leader, before := waitBacklog(t, c, func(now transport.Backlog) bool {
		return now.Delivered >= burstMessages/10 && now.Pending > 0
	})
	crash(c, leader, before)
	require.NoError(t, c.Start(t.Context()))
	b.senders.Wait()
	require.GreaterOrEqual(t, b.acknowledged.Load(), int64(burstMessages), "the sends did not resume")

	_, after := waitBacklog(t, c, func(now transport.Backlog) bool { return now.Pending == 0 })
	records, err := c.ReadTopic(t.Context(), topic)
	require.NoError(t, err)
	t.Logf("crashed with %d delivered and %d pending; %d sends, %d acknowledged, %d in the topic",
		before.Delivered, before.Pending, len(b.attempts), b.acknowledged.Load(), len(records))

	require.EqualValues(t, after.Delivered, len(records))
	unseen := b.attempts
	for _, r := range records {
		body := string(r.Body)
		a, ok := unseen[body]
		require.True(t, ok, "message %q stands twice, or was never sent", body)
		require.GreaterOrEqual(t, r.StoreMillis, a.notBefore.UnixMilli(), "message %q is early", body)
		delete(unseen, body)
	}
	for body, a := range unseen {
		require.False(t, a.acknowledged, "message %q is lost", body)
	}
	requireIdenticalReplicas(t, c)
}

// burst sends delayed messages until enough have been acknowledged.
type burst struct {
	senders      sync.WaitGroup
	acknowledged atomic.Int64

	mu       sync.Mutex         // guards attempts until the senders have ended
	attempts map[string]attempt // by body
}

type attempt struct {
	notBefore    time.Time
	acknowledged bool
}

func startBurst(t *testing.T, c *rig.Cluster) *burst {
	b := &burst{attempts: make(map[string]attempt)}
	producer := stock.Producer(t, c.Addrs())
	ctx, cancel := context.WithTimeout(t.Context(), 3*rig.WaitLimit)
	t.Cleanup(func() { cancel(); b.senders.Wait() })

	var sequence atomic.Int64
	send := func(context.Context) error {
		n := int(sequence.Add(1))
		body, level := strconv.Itoa(n), 1+n%burstLevels
		notBefore := time.Now().Add(time.Duration(level) * time.Second)
		result, err := producer.SendSync(ctx, primitive.NewMessage(topic, []byte(body)).WithDelayTimeLevel(level))
		if err == nil && result.Status != primitive.SendOK {
			err = fmt.Errorf("send status %d", result.Status)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.attempts[body] = attempt{notBefore: notBefore, acknowledged: err == nil}
		return err
	}
	for range burstSenders {
		b.senders.Go(func() {
			for b.acknowledged.Load() < burstMessages && rig.Until(ctx, send) == nil {
				b.acknowledged.Add(1)
			}
		})
	}
	return b
}

// waitBacklog waits until the leader's totals over all levels satisfy reached.
func waitBacklog(t *testing.T, c *rig.Cluster, reached func(transport.Backlog) bool) (leader *rig.Node, total transport.Backlog) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) (err error) {
		if leader, err = c.Leader(ctx); err != nil {
			return err
		}
		status, err := leader.Status(ctx)
		if err != nil {
			return err
		}
		total = status.Timers
		for _, level := range status.Levels {
			total.Pending += level.Pending
			total.Delivered += level.Delivered
		}
		if !reached(total) {
			return fmt.Errorf("%d messages are delivered and %d pending", total.Delivered, total.Pending)
		}
		return nil
	}))
	return leader, total
}
