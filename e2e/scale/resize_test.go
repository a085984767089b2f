package scale

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// load sends delayed messages, one at a time. None may fail.
type load struct {
	sent inbox
	toB  atomic.Int64
	stop func()
}

func startLoad(t *testing.T, c *client.Client, topic string) *load {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l := &load{stop: func() {
		cancel()
		running.Wait()
	}}
	t.Cleanup(l.stop)
	running.Go(func() {
		for i, ticks := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; i++ {
			body := fmt.Append(nil, i)
			receipt, err := c.Send(context.WithoutCancel(ctx), topic, body, client.Level(1))
			if !assert.NoError(t, err) {
				return
			}
			l.sent.add(body)
			if receipt.Broker == nameB {
				l.toB.Add(1)
			}
			<-ticks
		}
	})
	return l
}

func TestAGroupComesAndGoesUnderLoad(t *testing.T) {
	t.Parallel()
	const topic, group, levels = "orders", "billing", "100ms 1h"
	a := rig.Start(t, rig.Options{Nodes: 1})
	c := connect(t, a)
	require.NoError(t, c.SetConfig(t.Context(), client.Setting{Name: "messageDelayLevel", Value: levels}))
	require.NoError(t, c.CreateTopic(t.Context(), topic, 2))
	assert.Contains(t, tminus(t, a, 1, "broker", "read-only", nameA), "nothing could be sent")
	assert.Contains(t, tminus(t, a, 5, "broker", "drain", nameB), "no such broker")

	// The consumer is away while the group comes, and then wants only what is new.
	var got inbox
	away := consume(t, c, topic, group, got.handle, client.FromLast())
	eventually(t, func(collect *assert.CollectT) {
		_, err := c.Group(t.Context(), group)
		assert.NoError(collect, err)
	})
	away()
	sending := startLoad(t, c, topic)
	b := addGroup(t, a, rig.Options{Nodes: 1})
	eventually(t, func(c *assert.CollectT) { assert.Greater(c, sending.toB.Load(), int64(10)) })
	assert.Equal(t, levels+"\n", tminus(t, b, 0, "config", "messageDelayLevel"))
	assert.True(t, holds(t.Context(), b, transport.RetryPrefix+group))

	onB := keyOn(t, c, topic, nameB)
	for range 3 {
		send(t, c, topic, "distant", client.Level(2), client.Keys("distant"), onB)
	}
	assert.Contains(t, tminus(t, a, 1, "broker", "remove", nameB), "still accepts sends")
	assert.Contains(t, tminus(t, a, 0, "broker", "read-only", nameB), "it accepts sends until")
	awaitRoutes(t, topic, []string{nameA}, a, b)
	tminus(t, a, 0, "broker", "writable", nameB)
	awaitRoutes(t, topic, both, a, b)

	tminus(t, a, 0, "broker", "read-only", "--grace", "0s", nameB)
	_, err := rig.Call(t.Context(), b.Addrs()[0], rig.SendRequest(remoting.QueueHeader{Topic: topic}, "late", 0, []byte("x")))
	assert.ErrorContains(t, err, "is read-only")
	eventually(t, func(collect *assert.CollectT) {
		report, err := c.Broker(t.Context(), nameB)
		require.NoError(collect, err)
		assert.Equal(collect, transport.BrokerReport{Name: nameB, Mode: transport.ModeReadOnly, Pending: 3, Unconsumed: sending.toB.Load()}, report)
	})
	assert.Contains(t, tminus(t, a, 1, "broker", "remove", nameB), fmt.Sprintf("holds 3 pending and %d unconsumed messages", sending.toB.Load()))
	assert.Regexp(t, `broker-b +up +read-only +3 `, tminus(t, a, 0, "broker", "list"))

	consume(t, c, topic, group, got.handle, client.FromLast())
	moved, err := c.Move(t.Context(), topic, client.ByKey("distant"), client.After(time.Second))
	require.NoError(t, err)
	assert.Equal(t, 3, moved.Count)
	assert.True(t, strings.HasSuffix(tminus(t, a, 0, "broker", "drain", nameB), "broker-b is drained, and can be removed\n"))
	tminus(t, a, 0, "broker", "remove", nameB)
	assert.Contains(t, tminus(t, b, 0, "status"), "has been removed from the cluster")
	sending.stop()
	b.Kill()

	got.await(t, append(sending.sent.list(), "distant"))
	stored, err := c.Topic(t.Context(), topic)
	require.NoError(t, err, "nothing waits for the group that is gone")
	assert.Equal(t, int64(len(sending.sent.list())), stored.Total+sending.toB.Load(), "each send was stored once")
	assert.NotContains(t, tminus(t, a, 0, "status"), nameB)
}

func TestANewGroupAdoptsTensOfThousandsOfTopics(t *testing.T) {
	t.Parallel()
	const count = 20_000
	a := rig.Start(t, rig.Options{Nodes: 1})
	conn, err := remoting.Dial(t.Context(), a.Addrs()[0], nil)
	require.NoError(t, err)
	defer conn.Close()
	creations, ctx := errgroup.WithContext(t.Context())
	creations.SetLimit(500)
	for i := range count {
		creations.Go(func() error {
			header := &remoting.UpdateTopicHeader{Topic: fmt.Sprint("t", i), ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead | transport.PermWrite}
			reply, err := conn.Call(ctx, remoting.NewRequest(remoting.RequestUpdateTopic, header, nil))
			if err != nil {
				return err
			}
			return reply.Err()
		})
	}
	require.NoError(t, creations.Wait())

	// A group is in the template's route only once it has adopted everything.
	b := addGroup(t, a, rig.Options{Nodes: 1})
	var lists [2]remoting.TopicList
	for i, group := range []*rig.Cluster{a, b} {
		reply, err := group.Call(t.Context(), remoting.NewRequest(remoting.RequestTopicList, nil, nil))
		require.NoError(t, err)
		require.NoError(t, reply.DecodeBody(&lists[i]))
	}
	assert.GreaterOrEqual(t, len(lists[0].Topics), count)
	assert.True(t, slices.Equal(lists[0].Topics, lists[1].Topics), "the new group has %d topics", len(lists[1].Topics))
}
