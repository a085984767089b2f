package replication

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/stock"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestCommittedOffsetSurvivesTheLeader(t *testing.T) {
	t.Parallel()
	const group, messages = "billing", 50
	queue := remoting.QueueHeader{Topic: topic}
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	fill(t, c, messages)
	stored, err := c.ReadQueue(t.Context(), queue)
	require.NoError(t, err)
	end := int64(len(stored))

	stop := stock.Consume(t, c.Addrs(), topic, group, func(*primitive.MessageExt) {})
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		if offset, err := c.CommittedOffset(ctx, group, queue); err != nil || offset != end {
			return fmt.Errorf("the offset is %d, not %d (%w)", offset, end, err)
		}
		return nil
	}))
	stop()

	leader, err := c.Leader(t.Context())
	require.NoError(t, err)
	leader.Kill()
	require.NoError(t, c.WaitReady(t.Context()))
	offset, err := c.CommittedOffset(t.Context(), group, queue)
	require.NoError(t, err)
	require.Equal(t, end, offset)

	// The group's next member would start at the first message if it found no offset.
	fill(t, c, 1)
	received := make(chan int64, 2*messages)
	stock.Consume(t, c.Addrs(), topic, group, func(m *primitive.MessageExt) { received <- m.QueueOffset })
	select {
	case first := <-received:
		require.GreaterOrEqual(t, first, end, "the group was given a message again")
	case <-time.After(rig.WaitLimit):
		require.Fail(t, "the group did not get the new message")
	}
}
