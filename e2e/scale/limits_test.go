package scale

import (
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestANodeTakesItsLimitOfConnectionsAndNoMore(t *testing.T) {
	limit := filelimit.Current().Clients // the node inherits this process's limit on open files
	n := rig.Start(t, rig.Options{Nodes: 1}).Nodes[0]
	question := remoting.NewRequest(remoting.RequestClusterInfo, nil, nil)
	var held []*remoting.Conn
	hold := func(ctx context.Context) error {
		conn, err := remoting.Dial(ctx, n.Addr(), nil)
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		if _, err = conn.Call(ctx, question); err == nil {
			held = append(held, conn)
		}
		return err
	}
	for range limit {
		require.NoError(t, rig.Until(t.Context(), hold)) // the rig's own may take a moment to go
	}

	require.Error(t, hold(t.Context()))
	assert.Contains(t, n.Log(), "refused a connection")
	reply, err := held[0].Call(t.Context(), rig.SendRequest(remoting.QueueHeader{Topic: "orders"}, "id", 0, []byte("served")))
	require.NoError(t, err)
	require.NoError(t, reply.Err())

	held[0].Close()
	require.NoError(t, rig.Until(t.Context(), hold))
}

func TestAGroupTakesItsLimitOfTopicsAndNoMore(t *testing.T) {
	const limit, ownTopics = 100_000, 2
	group := rig.Start(t, rig.Options{Nodes: 1})
	conn, err := remoting.Dial(t.Context(), group.Nodes[0].Addr(), nil)
	require.NoError(t, err)
	defer conn.Close()
	call := func(request *remoting.Frame) error {
		reply, err := conn.Call(t.Context(), request)
		if err != nil {
			return err
		}
		return reply.Err()
	}
	create := func(topic string) error {
		return call(remoting.NewRequest(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{
			Topic: topic, ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead | transport.PermWrite,
		}, nil))
	}
	sendTo := func(topic string) error {
		return call(rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, []byte("body")))
	}

	var creators errgroup.Group
	const width = 500
	for first := range width {
		creators.Go(func() (err error) {
			for i := first; i < limit-ownTopics && err == nil; i += width {
				err = create(strconv.Itoa(i))
			}
			return err
		})
	}
	require.NoError(t, creators.Wait())

	reason := fmt.Sprintf("the limit is %d topics", limit)
	assert.ErrorContains(t, create("more"), reason)
	assert.ErrorContains(t, sendTo("more"), reason)
	assert.ErrorContains(t, call(remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(remoting.Heartbeat{
		ClientID: "client", Consumers: []remoting.Consumer{{Group: "more"}},
	}))), reason)
	require.NoError(t, sendTo("0"))

	require.NoError(t, call(remoting.NewRequest(remoting.RequestDeleteTopic, &remoting.TopicHeader{Topic: "0"}, nil)))
	require.NoError(t, create("more"))
}
