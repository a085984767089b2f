package usertest

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	segmentBytes = 64 << 10
	fillerTopic  = "filler"
	forEver      = "72"
)

// store is a cluster with small segments, which one test has to itself.
type store struct {
	*rig.Cluster
	t *testing.T
	c *client.Client
}

func startStore(t *testing.T, nodes int) store {
	cluster := rig.Start(t, rig.Options{Nodes: nodes, Conf: strings.Join([]string{
		"messageDelayLevel=" + levels, "mappedFileSizeCommitLog=" + strconv.Itoa(segmentBytes),
		"diskMaxUsedSpaceRatio=100", "snapshotIntervalBytes=1048576", "raftTrailingBytes=262144",
	}, "\n")})
	s := store{cluster, t, connect(t, cluster.Addrs()...)}
	require.NoError(t, s.c.CreateTopic(t.Context(), "orders", 1))
	return s
}

func (s store) set(name, value string) {
	require.NoError(s.t, s.c.SetConfig(s.t.Context(), client.Setting{Name: name, Value: value}))
}

// fillSegment sends enough short-lived traffic to close the open segment.
func (s store) fillSegment() {
	var batch client.Batch
	for range 8 {
		batch.Add(make([]byte, segmentBytes/8), client.After(time.Millisecond))
	}
	sendBatch(s.t, s.c, fillerTopic, &batch)
}

// awaitSweep waits until retention has passed the record that a receipt names.
func (s store) awaitSweep(receipt client.Receipt) {
	_, position, err := record.ParseMessageID(receipt.OffsetID)
	require.NoError(s.t, err)
	eventually(s.t, "the log is swept past "+receipt.OffsetID, func() bool {
		status, err := s.c.Status(s.t.Context())
		return err == nil && status.SweptBytes > position
	})
}

// diskBytes returns the most that any node's files under a path take.
func (s store) diskBytes(path string) (most int64) {
	for _, node := range s.Nodes {
		var sum int64
		assert.NoError(s.t, filepath.Walk(filepath.Join(node.DataDir, path), func(_ string, info fs.FileInfo, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil // the node has just removed it
			}
			if err == nil && !info.IsDir() {
				sum += info.Size()
			}
			return err
		}))
		most = max(most, sum)
	}
	return most
}

func TestFarOffTimersDoNotPinTheLog(t *testing.T) {
	t.Parallel()
	const timers, bodyBytes, commitLog = 40, 1000, "state/commitlog"
	s := startStore(t, 3)
	c := s.c
	var sent []client.Receipt
	var bodies []string
	for i, number := range numbers(0, timers) {
		body := number + strings.Repeat(".", bodyBytes-len(number))
		delay := []client.SendOption{client.After(year), client.Level(6)}[i%2]
		sent, bodies = append(sent, send(t, c, "orders", body, delay, client.Keys("far"))), append(bodies, body)
		s.fillSegment()
	}
	before, list := s.diskBytes(commitLog), listPending(t, c, "orders", client.PendingQuery{})
	require.Greater(t, before, int64(timers*segmentBytes))

	s.set("fileReservedTime", "1s")
	s.awaitSweep(sent[timers-1])
	const pendingBytes = timers * (bodyBytes + 250) // with a record's head and properties
	var after int64
	eventually(t, "every node keeps little but what is pending", func() bool {
		after = s.diskBytes(commitLog)
		return after < pendingBytes+5*segmentBytes // the open one, and too few sparse ones to compact
	})
	t.Logf("a node's commit log fell from %d to %d bytes, with %d bytes of bodies pending; all of its state takes %d bytes",
		before, after, timers*bodyBytes, s.diskBytes("state"))

	s.set("fileReservedTime", forEver) // so that nothing expires before it is read
	s.Kill()
	require.NoError(t, s.Start(t.Context()))
	assert.Equal(t, list, listPending(t, c, "orders", client.PendingQuery{}), "ids, due times and order are as they were")
	for i, receipt := range sent {
		m, err := c.Lookup(t.Context(), "orders", receipt.OffsetID)
		require.NoError(t, err)
		require.Equal(t, bodies[i], string(m.Body))
	}
	assert.Equal(t, 1, cancel(t, c, "orders", client.ByID(sent[0].OffsetID)))
	assert.Equal(t, 1, cancel(t, c, "orders", client.ByID(sent[1].ID)))
	assert.Equal(t, timers-2, move(t, c, "orders", client.ByKey("far"), client.After(100*time.Millisecond)).Count)
	assert.ElementsMatch(t, bodies[2:], receive(t, c, "orders", newName(), timers-2).bodies())
}

// command runs tminus against the store.
func (s store) command(args ...string) *command {
	return tminus(s.t, append(args, "--server", strings.Join(s.Addrs(), ","))...)
}

func (s store) metrics() string {
	leader, err := s.Leader(s.t.Context())
	require.NoError(s.t, err)
	return leader.Metrics()
}

func TestUnreadMessagesAndADeadLetterOutliveOtherTrafficWithoutPinningIt(t *testing.T) {
	t.Parallel()
	const unread, otherBytes, mostHeld = 40, 6 << 20, 1_000_000
	s := startStore(t, 3)
	c, group := s.c, newName()
	poison := send(t, c, "orders", "poison")
	stop := consume(t, c, "orders", group, giveUp)
	letter := awaitLetters(t, c, group, 1)[0]
	stop()
	s.set("fileReservedTime", "3s")
	var sent []client.Receipt
	for _, body := range numbers(0, unread) {
		sent = append(sent, send(t, c, "orders", body, client.Keys("key-"+body)))
		for range otherBytes/unread/segmentBytes + 1 {
			send(t, c, fillerTopic, strings.Repeat("x", segmentBytes-8000))
		}
	}
	s.awaitSweep(sent[unread-1])
	eventually(t, "every node holds little", func() bool { return s.diskBytes("state/commitlog") < mostHeld })
	status, err := c.Status(t.Context())
	require.NoError(t, err)
	assert.Greater(t, status.CommitLogBytes, int64(otherBytes))
	assert.Less(t, status.CommitLogBytes-status.TrimmedBytes, int64(mostHeld))
	t.Logf("%d bytes are held", s.diskBytes("state/commitlog"))
	eventually(t, "the group is named", func() bool {
		return strings.Contains(s.command("status").ends(0), "The group "+group+" has yet to consume") &&
			strings.Contains(s.metrics(), `tminus_group_expired_unread_bytes{group="`+group+`",topic="orders"}`)
	})

	s.Kill()
	require.NoError(t, s.Start(t.Context()))
	_, err = c.Lookup(t.Context(), "orders", poison.OffsetID)
	assert.ErrorIs(t, err, client.ErrNotFound, "the group had passed it")
	assert.Equal(t, letter, awaitLetters(t, c, group, 1)[0])
	byKey, err := c.LookupKey(t.Context(), "orders", "key-7")
	require.NoError(t, err)
	require.Len(t, byKey, 1)
	assert.Equal(t, sent[7].OffsetID, byKey[0].OffsetID)
	for i, m := range receive(t, c, "orders", group, unread, client.Concurrency(1)).all() {
		assert.Equal(t, []string{sent[i].ID, sent[i].OffsetID, strconv.Itoa(i)}, []string{m.ID, m.OffsetID, string(m.Body)})
		assert.Equal(t, sent[i].Offset, m.Offset)
	}

	s.command("deadletter", "resend", group, letter.OffsetID).ends(0)
	assert.Equal(t, poison.ID, receive(t, c, "orders", group, 1).all()[0].ID)
	eventually(t, "all goes once nobody waits for it", func() bool {
		s.fillSegment()
		topic, topicErr := c.Topic(t.Context(), "orders")
		report, err := c.Group(t.Context(), group)
		return topicErr == nil && err == nil && topic.Messages == 0 && report.DeadLetters == 0
	})
}

func TestUnreadMessagesAreDroppedOnlyOnRequestAndLeaveATrace(t *testing.T) {
	t.Parallel()
	for reason, ask := range map[string]func(store){
		"it passed the maximum age of its topic": func(s store) {
			s.command("topic", "max-age", "orders", "0").ends(2)
			s.command("topic", "max-age", "orders", "1s").ends(0)
			assert.Regexp(s.t, `maximum age:? +1s`, s.command("topic", "show", "orders").ends(0))
		},
		"a disk was fuller than diskSpaceCleanForciblyRatio": func(s store) {
			var disk syscall.Statfs_t
			require.NoError(s.t, syscall.Statfs(s.Nodes[0].DataDir, &disk))
			if 50*(disk.Blocks-disk.Bfree) < disk.Blocks {
				s.t.Skip("the disk is too empty for even the lowest ratio")
			}
			s.fillSegment()
			s.set("diskSpaceCleanForciblyRatio", "1")
			s.set("cleanFileForciblyEnable", "true")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			s := startStore(t, 1)
			c, group, faster := s.c, newName(), newName()
			send(t, c, "orders", "consumed")
			receive(t, c, "orders", group, 1)
			lost := send(t, c, "orders", "never consumed", client.Keys("lost"))
			receive(t, c, "orders", faster, 2)
			timer := send(t, c, "orders", "pending", client.After(year))

			ask(s)
			assert.Equal(t, reason, awaitFate(t, c, lost.ID, group, transport.FateDropped).Detail)
			awaitFate(t, c, lost.OffsetID, faster, transport.FateConsumed)
			assert.Regexp(t, group+` +dropped +0 +`+reason, s.command("message", "lost").ends(0))
			assert.Regexp(t, `dropped unread:? +1\n`, s.command("group", "show", group).ends(0))
			assert.Contains(t, s.metrics(), `tminus_group_dropped_total{group="`+group+`"} 1`)
			eventually(t, "the drop is logged", func() bool {
				return strings.Contains(s.Nodes[0].Log(), `{"group": "`+group+`", "topic": "orders", "messages": 1, "because": "`+reason)
			})
			for _, id := range []string{lost.ID, lost.OffsetID} {
				_, err := c.Lookup(t.Context(), "orders", id)
				require.ErrorIs(t, err, client.ErrNotFound)
			}

			s.set("cleanFileForciblyEnable", "false")
			s.command("topic", "max-age", "orders", "none").ends(0)
			move(t, c, "orders", client.ByID(timer.ID), client.After(0))
			for _, group := range []string{group, newName()} { // one has an offset that is gone, and one has none
				m := receive(t, c, "orders", group, 1).all()[0]
				assert.Equal(t, timer.ID, m.ID)
				assert.EqualValues(t, 2, m.Offset)
			}
		})
	}
}

func TestNothingIsKeptForAGroupThatIsUnsubscribed(t *testing.T) {
	t.Parallel()
	s := startStore(t, 1)
	c, group, in := s.c, newName(), new(inbox)
	stop := consume(t, c, "orders", group, in.accept)
	send(t, c, "orders", "consumed")
	in.await(t, 1)
	assert.ErrorContains(t, c.Unsubscribe(t.Context(), group, "orders"), "still subscribes")
	stop()
	unread := send(t, c, "orders", "unread")
	s.fillSegment()
	s.set("fileReservedTime", "1s")
	s.awaitSweep(unread)
	assert.Equal(t, []string{"unread"}, stored(t, s.Cluster, "orders"))

	s.command("group", "unsubscribe", newName(), "orders").ends(5)
	s.command("group", "unsubscribe", group, "orders").ends(0)
	eventually(t, "the message goes", func() bool {
		topic, err := c.Topic(t.Context(), "orders")
		return err == nil && topic.Messages == 0 && len(topic.Groups) == 0
	})
}

func TestRetentionCountsFromDelivery(t *testing.T) {
	t.Parallel()
	const retention = 2 * time.Second
	s := startStore(t, 1)
	c := s.c
	sent := send(t, c, "orders", "x", client.After(year))
	s.fillSegment()
	s.set("fileReservedTime", retention.String())
	s.awaitSweep(sent) // the message is now older than retention

	delivered := move(t, c, "orders", client.ByID(sent.ID), client.After(time.Millisecond)).Due
	queue := &remoting.QueueHeader{Topic: "orders"}
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		s.fillSegment() // only a closed segment can go
		reply, err := s.Call(ctx, remoting.NewRequest(remoting.RequestMinOffset, queue, nil))
		require.NoError(t, err)
		var first remoting.OffsetReply
		require.NoError(t, reply.Decode(&first))
		if first.Offset == 0 {
			return errors.New("the message has not been delivered and trimmed yet")
		}
		return nil
	}))
	assert.GreaterOrEqual(t, time.Since(delivered), retention)
}
