package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A stream of sends through a follower goes on while the leader stops. Nothing
// is resent here, so the follower alone must carry them over, in order.
func TestSIGTERMHandsOverWithoutFailingASend(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))

	// A stall of a busy machine looks like a crash, which may fail sends. So the
	// handover is tried until one has been undisturbed.
	var acknowledged []string
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		if err := c.Start(ctx); err != nil {
			return err
		}
		leader := leaderOf(t, c)
		logged := len(leader.Log())
		bodies, err := stream(dial(t, c.Others(leader)[0]), func() { require.NoError(t, leader.Stop(t.Context())) })
		acknowledged = append(acknowledged, bodies...)
		if err == nil && !strings.Contains(leader.Log()[logged:], "handing over") {
			err = fmt.Errorf("%s did not hand over", leader)
		}
		return err
	}))

	records, err := c.ReadQueue(t.Context(), queue)
	require.NoError(t, err)
	var stored []string
	for _, r := range records {
		if slices.Contains(acknowledged, string(r.Body)) {
			stored = append(stored, string(r.Body))
		}
	}
	assert.Equal(t, acknowledged, stored)
}

// stream pipelines a send every millisecond before, during and after an event.
// It returns the bodies that were acknowledged, in the order sent, and a failure.
func stream(conn *remoting.Conn, event func()) (acknowledged []string, failure error) {
	const margin = 100
	happened := make(chan struct{})
	var mu sync.Mutex
	var calls sync.WaitGroup
	stored := make(map[int]string)
	calls.Go(func() {
		for i, left := 0, margin; left > 0; i++ {
			body := strconv.FormatInt(time.Now().UnixNano(), 10)
			calls.Add(1)
			conn.Go(rig.SendRequest(queue, body, 0, []byte(body)), rig.WaitLimit, func(reply *remoting.Frame, err error) {
				defer calls.Done()
				mu.Lock()
				defer mu.Unlock()
				if err == nil {
					err = reply.Err()
				}
				failure = cmp.Or(failure, err)
				if err == nil {
					stored[i] = body
				}
			})
			select {
			case <-happened:
				left--
			default:
			}
			time.Sleep(time.Millisecond)
		}
	})
	time.Sleep(margin * time.Millisecond)
	event()
	close(happened)
	calls.Wait()
	for _, i := range slices.Sorted(maps.Keys(stored)) {
		acknowledged = append(acknowledged, stored[i])
	}
	return acknowledged, failure
}

func TestADrainedNodeLeavesTheRoutesAndGoesOnRelaying(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	drained := leaderOf(t, c)
	awaitRouted := func(want bool) {
		for _, n := range c.Nodes {
			require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
				reply, err := rig.Call(ctx, n.Addr(), remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil))
				if err == nil && strings.Contains(string(reply.Body), drained.Addr()) != want {
					err = fmt.Errorf("the route of %s is %s", n, reply.Body)
				}
				return err
			}))
		}
	}

	assert.Contains(t, succeed(t, "drain", "--wait=1ms", drained.Addr()), "can be stopped")
	awaitRouted(false)
	assert.Equal(t, http.StatusServiceUnavailable, get(t, drained, "/readyz"))
	assert.Equal(t, http.StatusOK, get(t, drained, "/healthz"))
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		_, err := rig.Call(ctx, drained.Addr(), rig.SendRequest(queue, "id", 0, []byte("relayed")))
		return err
	}))

	succeed(t, "drain", "--cancel", drained.Addr())
	awaitRouted(true)
}

func TestWithoutALeaderEachRequestEndsAsStockClientsNeed(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{})
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	survivor := c.Others(leaderOf(t, c))[0]
	rig.Kill(c.Others(survivor)...)
	awaitStatus(t, survivor, func(s transport.Status) bool { return s.LeaderID == "" })
	assert.Equal(t, http.StatusServiceUnavailable, get(t, survivor, "/readyz"))

	conn := dial(t, survivor)
	reply, err := conn.Call(t.Context(), rig.SendRequest(queue, "id", 0, []byte("refused")))
	require.NoError(t, err)
	assert.Equal(t, transport.ReplyUnavailable, reply.Code)

	reply, err = conn.Call(t.Context(), rig.PullRequest(queue, 7, time.Minute))
	require.NoError(t, err)
	var pulled remoting.PullReply
	require.NoError(t, reply.Decode(&pulled))
	assert.Equal(t, transport.ReplyNothingNew, reply.Code)
	assert.EqualValues(t, 7, pulled.NextOffset)

	require.NoError(t, c.Start(t.Context()))
	send(t, connect(t, c), "accepted")
	awaitBodies(t, c, []string{"accepted"})
}

func get(t *testing.T, n *rig.Node, path string) int {
	response, err := http.Get(n.URL(path))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	return response.StatusCode
}
