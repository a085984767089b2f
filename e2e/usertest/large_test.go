package usertest

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// This test runs alone, because its entries would slow the others' clusters.
func TestTheLargestMessages(t *testing.T) {
	cluster := rig.Start(t, rig.Options{Conf: fmt.Sprintf("messageDelayLevel=%s\nmaxMessageSize=%d", levels, client.MaxBodyBytes)})
	body := strings.Repeat("x", client.MaxBodyBytes)
	t.Run("are parked, moved, retried and dead-lettered", func(t *testing.T) { largeLife(t, cluster, body) })
	t.Run("are all found by their key", func(t *testing.T) { largeLookups(t, cluster, body) })
	t.Run("pass through a follower", func(t *testing.T) { largeThroughFollower(t, cluster, body) })
}

// largestPadding returns the longest value of the property "padding" that a delayed message can have.
func largestPadding(t *testing.T, c *client.Client) string {
	for scratch, padding := newName(), strings.Repeat("p", 32<<10); ; padding = padding[1:] {
		_, err := c.Send(t.Context(), scratch, []byte("x"), client.Level(6), client.Property("padding", padding))
		if err == nil {
			require.Greater(t, len(padding), 31_000)
			return padding
		}
		require.ErrorIs(t, err, client.ErrInvalid)
	}
}

func largeLife(t *testing.T, cluster *rig.Cluster, body string) {
	c, group := connect(t, cluster.Addrs()...), newName()
	// A parked record and a retry carry the topic's name among their properties.
	topic := (newName() + strings.Repeat("_", 127))[:127]
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	padding := largestPadding(t, c)

	sent := send(t, c, topic, body, client.Level(6), client.Property("padding", padding))
	move(t, c, topic, client.ByID(sent.ID), client.After(year))
	parked, err := c.Lookup(t.Context(), topic, sent.OffsetID)
	require.NoError(t, err)
	due := move(t, c, topic, client.ByID(sent.ID), client.After(200*time.Millisecond)).Due
	send(t, c, topic, "behind it", client.At(due.Add(time.Millisecond)))

	in := new(inbox)
	stop := consume(t, c, topic, group, in.then(failOn(body, assert.AnError)), client.MaxRetries(1), client.Prefetch(1, 1))
	copies := append(deadLetters(t, c, group, 1).all(), parked)
	for _, m := range in.await(t, 3) {
		if string(m.Body) != "behind it" {
			copies = append(copies, m)
		}
	}
	require.Len(t, copies, 4, "dead, parked, first try and retry")
	for _, m := range copies {
		assert.Equal(t, sent.ID, m.ID)
		assert.True(t, string(m.Body) == body && m.Properties["padding"] == padding, "the copy in %s differs", m.Topic)
	}
	stop()

	lives, err := c.Life(t.Context(), topic, sent.ID)
	require.NoError(t, err)
	require.Len(t, lives, 1)
	assert.Equal(t, transport.FateDead, lives[0].Groups[0].Fate)
	resent, err := c.Resend(t.Context(), group, sent.ID)
	require.NoError(t, err)
	assert.True(t, resent)
	assert.True(t, string(receive(t, c, topic, group, 1).all()[0].Body) == body, "the dead letter that was sent again differs")
}

func largeLookups(t *testing.T, cluster *rig.Cluster, body string) {
	c, topic := connect(t, cluster.Addrs()...), newName()
	servers := "--server=" + strings.Join(cluster.Addrs(), ",")
	tminus(t, "send", servers, "--input", "raw", "--key", "k", topic).input(body).ends(0)
	tminus(t, "send", servers, "--json", "--key", "k", topic).input(`{"body":"` + body + `"}`).ends(0)
	send(t, c, topic, "small", client.Keys("k"))

	found, err := c.LookupKey(t.Context(), topic, "k")
	require.NoError(t, err)
	var sizes []int
	for _, m := range found {
		sizes = append(sizes, len(m.Body))
	}
	assert.Equal(t, []int{len(body), len(body), len("small")}, sizes)

	shown := tminus(t, "message", servers, "--topic", topic, "k").ends(0)
	assert.Equal(t, 2, strings.Count(shown, fmt.Sprintf("(%d bytes in all)", len(body))), shown)
}

// The client would find the leader, so these requests are raw.
func largeThroughFollower(t *testing.T, cluster *rig.Cluster, body string) {
	queue := remoting.QueueHeader{Topic: newName()}
	require.NoError(t, cluster.CreateTopic(t.Context(), queue.Topic, 1))
	call := func(request *remoting.Frame) (reply *remoting.Frame) {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
			leader, err := cluster.Leader(ctx)
			if err != nil {
				return err
			}
			reply, err = rig.Call(ctx, cluster.Others(leader)[0].Addr(), request)
			if err != nil {
				return err
			}
			return reply.Err()
		}))
		return reply
	}
	call(rig.SendRequest(queue, "id", 0, []byte(body)))
	records, _, err := rig.DecodePull(call(rig.PullRequest(queue, 0, 0)))
	require.NoError(t, err)
	assert.True(t, string(records[0].Body) == body)
}
