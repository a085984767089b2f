package jepsen

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestAFullDiskRefusesSendsAndDeletesNothingUnread(t *testing.T) {
	t.Parallel()
	sandbox.Require(t)
	const mib, bodyBytes = 1 << 20, 128 << 10
	disk, err := sandbox.NewDisk(filepath.Join(t.TempDir(), "disk"), 256*mib)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, disk.Close()) })
	_, err = disk.Fill(48 * mib) // other files take over 75%
	require.NoError(t, err)
	c := rig.Start(t, rig.Options{
		Nodes: 1, Binary: mustBuild(t, product), Customize: func(n *rig.Node) { n.DataDir = filepath.Join(disk.Dir, "data") },
		Conf: "diskMaxUsedSpaceRatio=75\nmappedFileSizeCommitLog=1048576\ndiskReserveBytes=16777216\nsnapshotIntervalBytes=1048576\nraftTrailingBytes=0",
	})
	node, producer, queue := c.Nodes[0], connect(t, c), remoting.QueueHeader{Topic: topic}
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	commit := func(offset int) {
		header := &remoting.CommitOffsetHeader{QueueHeader: queue, Group: "billing", Offset: int64(offset)}
		_, err := c.Call(t.Context(), remoting.NewRequest(remoting.RequestCommitOffset, header, nil))
		require.NoError(t, err)
	}
	commit(0)
	var sent []string
	sendNext := func(ctx context.Context) error {
		body := fmt.Sprint(len(sent), strings.Repeat(".", bodyBytes))
		reply, err := rig.Call(ctx, node.Addr(), rig.SendRequest(queue, fmt.Sprint("id-", len(sent)), 0, []byte(body)))
		if err == nil {
			err = reply.Err()
		}
		if err == nil {
			sent = append(sent, body)
		}
		return err
	}

	for range 8 * mib / bodyBytes {
		require.NoError(t, sendNext(t.Context()))
	}
	awaitStatus(t, warns("% full, which is over diskMaxUsedSpaceRatio"), node)
	awaitStatus(t, warns("The group billing has yet to consume 8.0 MiB of the topic orders"), node)
	awaitText(t, node.Log, "The group billing has yet to consume")
	awaitText(t, node.Metrics, `tminus_group_unread_bytes{group="billing",topic="orders"} 8.`)

	for err = nil; err == nil; time.Sleep(10 * time.Millisecond) { // no faster than the reserve allows for
		err = sendNext(t.Context())
	}
	assert.ErrorContains(t, err, "sends are refused because the disk")
	assert.ErrorContains(t, err, "The group billing has yet to consume")
	assert.ErrorContains(t, err, "tminus group reset, unsubscribe or delete, or topic max-age")
	awaitBodies(t, c, sent...)

	// What the group has consumed makes room, again and again, but only as much as is needed.
	for range 48 * mib / bodyBytes {
		commit(len(sent) - 1)
		require.NoError(t, rig.Until(t.Context(), sendNext))
		time.Sleep(10 * time.Millisecond)
	}
	report, err := producer.Topic(t.Context(), topic)
	require.NoError(t, err)
	assert.Greater(t, report.Messages, int64(2))
	group, err := producer.Group(t.Context(), "billing")
	require.NoError(t, err)
	assert.Equal(t, []int64{2, 0}, []int64{group.Behind, group.Dropped})
}
