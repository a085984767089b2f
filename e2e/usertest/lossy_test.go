package usertest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// throughProxy returns a client of the proxied node, and a new topic of one queue.
func throughProxy(t *testing.T) (*client.Client, string) {
	c, topic := connect(t, wire.addr()), newName()
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	return c, topic
}

// storedBehindProxy is like stored, for a topic from throughProxy.
func storedBehindProxy(t *testing.T, topic string) []string {
	t.Helper()
	wire.apply(t, rules{})
	return stored(t, proxied, topic)
}

func TestLostRepliesAndRefusalsNeitherRepeatNorReorder(t *testing.T) {
	c, topic := throughProxy(t)
	var requests, replies atomic.Int32
	wire.apply(t, rules{
		answer: func(request *remoting.Frame) *remoting.Frame {
			if isSend(request) && requests.Add(1)%7 == 0 {
				return refusal(request, transport.ReplyBusy)
			}
			return nil
		},
		cut: func(request, _ *remoting.Frame) bool { return isSend(request) && replies.Add(1)%5 == 1 },
	})
	var batch client.Batch
	batch.Add([]byte("0"))
	batch.Add([]byte("1"))
	_, err := c.SendBatch(t.Context(), topic, &batch)
	require.NoError(t, err)
	sendAll(t, c, topic, numbers(2, 40), client.OrderKey("k"))

	assert.Greater(t, replies.Load(), int32(45), "the node must have seen repeats")
	assert.Equal(t, numbers(0, 40), storedBehindProxy(t, topic))
}

func TestAfterALostReplyTheOutcomeStaysUnknown(t *testing.T) {
	c, topic := throughProxy(t)
	var lost atomic.Bool
	wire.apply(t, rules{
		answer: func(request *remoting.Frame) *remoting.Frame {
			if isSend(request) && lost.Load() {
				return refusal(request, transport.ReplyNoPermission)
			}
			return nil
		},
		cut: func(request, _ *remoting.Frame) bool { return isSend(request) && !lost.Swap(true) },
	})
	_, err := c.Send(t.Context(), topic, []byte("stored"))
	require.ErrorIs(t, err, client.ErrUnknown)
	require.NotErrorIs(t, err, client.ErrRefused)

	_, err = c.Send(t.Context(), topic, []byte("refused"))
	require.ErrorIs(t, err, client.ErrRefused)
	require.NotErrorIs(t, err, client.ErrUnknown)
	var reply *transport.ReplyError
	require.ErrorAs(t, err, &reply)
	assert.Equal(t, transport.ReplyNoPermission, reply.Code)
	assert.Equal(t, []string{"stored"}, storedBehindProxy(t, topic))
}

func TestNothingPassesAnEarlierMessageOfItsKey(t *testing.T) {
	c, topic := throughProxy(t)
	held := newGate(t)
	wire.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		if isSend(request) && string(request.Body) == "fails" {
			<-held.opened
			return refusal(request, transport.ReplyIllegalMessage)
		}
		return nil
	}})
	impatient, giveUp := context.WithCancel(t.Context())
	first := c.SendAsync(t.Context(), topic, []byte("fails"), client.OrderKey("k"))
	second := c.SendAsync(impatient, topic, []byte("gives up"), client.OrderKey("k"))
	giveUp()
	<-second.Done()
	third := c.SendAsync(t.Context(), topic, []byte("waits"), client.OrderKey("k"))
	held.open()

	for _, f := range []*client.Future{first, second, third} {
		_, err := f.Wait()
		require.ErrorIs(t, err, client.ErrRefused)
	}
	send(t, c, topic, "starts afresh", client.OrderKey("k"))
	assert.Equal(t, []string{"starts afresh"}, storedBehindProxy(t, topic))
}

func TestDelaysThatRocketMQWouldIgnoreAreRefused(t *testing.T) {
	// A broker that has no status is RocketMQ, and this one has no timerWheelEnable.
	wire.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		switch request.Code {
		case remoting.RequestStatus:
			return refusal(request, transport.ReplyNotSupported)
		case remoting.RequestGetConfig:
			return request.Reply(transport.ReplySuccess, nil, []byte("brokerName=old\n"))
		default:
			return nil
		}
	}})
	c, topic := throughProxy(t)
	var batch client.Batch
	batch.Add([]byte("now"))
	batch.Add([]byte("later"), client.Level(1))
	_, err := c.SendBatch(t.Context(), topic, &batch)
	require.ErrorIs(t, err, client.ErrUnsupported)
	_, err = c.Send(t.Context(), topic, []byte("later"), client.After(1))
	require.ErrorIs(t, err, client.ErrUnsupported)
	assert.Empty(t, storedBehindProxy(t, topic))
}

func TestAConsumerReadsOnlySoFarAhead(t *testing.T) {
	const total, ahead, bodyBytes = 100, 10, 1000
	for name, prefetch := range map[string]client.ConsumeOption{
		"messages": client.Prefetch(ahead, 1<<20),
		"bytes":    client.Prefetch(1000, ahead*bodyBytes),
	} {
		t.Run(name, func(t *testing.T) {
			c, topic := throughProxy(t)
			sendAll(t, c, topic, slices.Repeat([]string{strings.Repeat("x", bodyBytes)}, total))
			var pulled, handled atomic.Int32
			wire.apply(t, rules{cut: func(request, reply *remoting.Frame) bool {
				if request.Code == remoting.RequestPull {
					records, err := record.DecodeAll(reply.Body)
					assert.NoError(t, err)
					assert.LessOrEqual(t, pulled.Add(int32(len(records)))-handled.Load(), int32(ahead))
				}
				return false
			}})
			consume(t, c, topic, newName(), func(ctx context.Context, m *client.Message) error {
				defer handled.Add(1)
				_, err := c.Lookup(ctx, topic, m.ID) // work that is no quicker than a pull
				return err
			}, prefetch, client.Concurrency(1))
			eventually(t, "all are handled", func() bool { return handled.Load() == total })
			assert.EqualValues(t, total, pulled.Load())
		})
	}
}

func TestAMessageThatCannotBeSentBackIsSentAgain(t *testing.T) {
	c, topic := throughProxy(t)
	wire.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		if request.Code == remoting.RequestSendBack {
			return refusal(request, transport.ReplySystemError) // as when retention has removed it
		}
		return nil
	}})
	group, receipt := newName(), send(t, c, topic, "x")
	consume(t, c, topic, group, func(context.Context, *client.Message) error { return errors.New("no") }, client.MaxRetries(0))
	dead := receive(t, c, transport.DeadLetterPrefix+group, newName(), 1).all()[0]
	assert.Equal(t, []string{receipt.ID, topic}, []string{dead.ID, dead.OriginTopic})
}

func TestAConsumerOutlastsBrokenConnections(t *testing.T) {
	c, topic := throughProxy(t)
	sendAll(t, c, topic, numbers(0, 50), client.OrderKey("k"))
	var pulls atomic.Int32
	wire.apply(t, rules{cut: func(request, _ *remoting.Frame) bool {
		return request.Code == remoting.RequestPull && pulls.Add(1)%3 == 0
	}})
	in := receive(t, c, topic, newName(), 50, client.Prefetch(8, 1<<20), client.Concurrency(1))
	assert.Equal(t, numbers(0, 50), in.bodies())
}

func TestAConsumerStoppedDuringAHeartbeatLeavesAfterItsReply(t *testing.T) {
	c, topic := throughProxy(t)
	ctx, stop := context.WithCancel(t.Context())
	var answered, left atomic.Bool
	wire.apply(t, rules{cut: func(request, _ *remoting.Frame) bool {
		switch request.Code {
		case remoting.RequestHeartbeat:
			stop()
			time.Sleep(50 * time.Millisecond) // a consumer that does not wait is gone by now
			answered.Store(true)
		case remoting.RequestUnregister:
			left.Store(answered.Load())
		}
		return false
	}})
	require.NoError(t, c.Consume(ctx, topic, newName(), new(inbox).accept))
	assert.True(t, left.Load())
}

func TestASeedServesWhenTheAdvertisedAddressDoesNot(t *testing.T) {
	wire.apply(t, rules{cut: func(_, _ *remoting.Frame) bool { return true }})
	c, topic := connect(t, proxied.Nodes[0].Addr()), newName()
	send(t, c, topic, "x")
	assert.Equal(t, []string{"x"}, receive(t, c, topic, newName(), 1).bodies())
}

func TestAnOrderlyConsumerStopsWhenItLosesItsLock(t *testing.T) {
	t.Parallel() // it waits ten seconds for a renewal, so it has a proxy of its own
	p := startBehindProxy(t, "")
	c := connect(t, p.addr())
	sendAll(t, c, "orders", numbers(0, 2), client.OrderKey("k"))

	var interrupted atomic.Bool
	in := new(inbox)
	consume(t, c, "orders", "billing", func(ctx context.Context, m *client.Message) error {
		if interrupted.Load() {
			return in.accept(ctx, m)
		}
		p.rules.Store(&rules{answer: func(request *remoting.Frame) *remoting.Frame {
			if request.Code == remoting.RequestLockQueues && !interrupted.Load() {
				return request.Reply(transport.ReplySuccess, nil, remoting.EncodeBody(remoting.GrantedLocks{}))
			}
			return nil
		}})
		<-ctx.Done()
		interrupted.Store(true)
		return ctx.Err()
	}, client.Orderly(), client.MaxRetries(0))
	in.await(t, 2)
	assert.Equal(t, []string{"0/0", "1/0"}, tries(in), "it takes the lock again, and starts with the interrupted message")
}
