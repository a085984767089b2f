package ops

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// With no leader nothing drains, so the node's limit is reached for certain.
func TestMoreThanANodeCanHoldGetsBusy(t *testing.T) {
	t.Parallel()
	const connections, eachSends = 4, 4 // of 1 MiB, against 17 MiB
	c := rig.Prepare(t, rig.Options{})
	n := c.Nodes[0]
	require.NoError(t, n.Start())
	idOf(t, n)

	// An offset query is held the longest, and a body makes it count for much.
	held := remoting.NewRequest(remoting.RequestQueryOffset, &remoting.QueryOffsetHeader{QueueHeader: queue, Group: "g"}, make([]byte, 1<<20))
	for range connections {
		conn := dial(t, n)
		for range eachSends {
			require.NoError(t, conn.Send(held))
		}
		_, err := conn.Call(t.Context(), remoting.NewRequest(remoting.RequestStatus, nil, nil))
		require.NoError(t, err, "status is answered whatever the load")
	}
	reply, err := dial(t, n).Call(t.Context(), rig.SendRequest(queue, "id", 0, make([]byte, 10<<20))) // more than the reserve
	require.NoError(t, err)
	assert.Equal(t, transport.ReplyBusy, reply.Code, reply.Remark)

	require.NoError(t, c.Start(t.Context()))
	send(t, connect(t, c), "afterwards")
	awaitBodies(t, c, []string{"afterwards"})
}

func TestFramesThatStopHalfwayHoldUpOnlyLargeOnes(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	conn := dial(t, c.Nodes[0])
	codeOf := func(request *remoting.Frame) transport.Code {
		reply, err := conn.Call(t.Context(), request)
		require.NoError(t, err)
		return reply.Code
	}
	// It is over the limit of a message, so it is stored in no case.
	large := rig.SendRequest(queue, "id", 0, make([]byte, 15<<20))
	encoded, err := large.Encode()
	require.NoError(t, err)

	var stalled []net.Conn
	for codeOf(large) != transport.ReplyBusy {
		require.Less(t, len(stalled), 20, "64 MiB hold four of these")
		socket, err := net.Dial("tcp", c.Nodes[0].Addr())
		require.NoError(t, err)
		stalled = append(stalled, socket)
		_, err = socket.Write(encoded[:len(encoded)-1])
		require.NoError(t, err)
	}
	assert.Equal(t, transport.ReplySuccess, codeOf(rig.SendRequest(queue, "id", 0, []byte("small"))))

	for _, socket := range stalled {
		require.NoError(t, socket.Close())
	}
	require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
		if codeOf(large) == transport.ReplyBusy {
			return errors.New("the room was not given back")
		}
		return nil
	}))
	awaitBodies(t, c, []string{"small"})
}

func TestHeldPullsAreLimited(t *testing.T) {
	t.Parallel()
	const limit = 8192
	c := rig.Start(t, rig.Options{Nodes: 1})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	conn, pull := dial(t, c.Nodes[0]), rig.PullRequest(queue, 0, time.Minute)
	for range limit {
		require.NoError(t, conn.Send(pull))
	}
	reply, err := conn.Call(t.Context(), pull)
	require.NoError(t, err)
	assert.Equal(t, transport.ReplyBusy, reply.Code)
}

func TestAClientThatStopsReadingHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	_, err := c.Call(t.Context(), rig.SendRequest(queue, "large", 0, make([]byte, 1<<20)))
	require.NoError(t, err)

	// Each node gets a client that asks for a gigabyte and reads none of it.
	pull, err := rig.PullRequest(queue, 0, 20*time.Second).Encode()
	require.NoError(t, err)
	for _, n := range c.Nodes {
		socket, err := net.Dial("tcp", n.Addr())
		require.NoError(t, err)
		defer socket.Close() //nolint:errcheck // nothing depends on it
		for range 1000 {
			_, err := socket.Write(pull)
			require.NoError(t, err)
		}
	}

	producer := connect(t, c)
	for range 20 {
		send(t, producer, "small")
	}
	records, err := c.ReadQueue(t.Context(), queue)
	require.NoError(t, err)
	assert.GreaterOrEqual(t, len(records), 21)
}
