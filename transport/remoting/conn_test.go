package remoting

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

// end is one side of a TCP connection, and the frames that no call has claimed.
type end struct {
	*Conn
	frames chan *Frame
}

func sockets(t *testing.T) (net.Conn, net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	near, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	far, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func serve(socket net.Conn) end {
	e := end{NewConn(socket), make(chan *Frame, 100)}
	go func() { _ = e.Serve(func(f *Frame) { e.frames <- f }) }()
	return e
}

func pair(t *testing.T) (end, end) {
	near, far := sockets(t)
	return serve(near), serve(far)
}

type outcome struct {
	reply *Frame
	err   error
}

func begin(c end, body string, timeout time.Duration) <-chan outcome {
	done := make(chan outcome, 2) // room for a second call, which must not come
	c.Go(NewRequest(RequestSend, nil, []byte(body)), timeout, func(f *Frame, err error) { done <- outcome{f, err} })
	return done
}

func TestPipelinedCallsMayBeAnsweredInAnyOrder(t *testing.T) {
	client, server := pair(t)
	var calls []<-chan outcome
	var requests []*Frame
	for i := range 50 {
		calls = append(calls, begin(client, strconv.Itoa(i), time.Minute))
	}
	for i := range calls {
		requests = append(requests, <-server.frames)
		require.Equal(t, strconv.Itoa(i), string(requests[i].Body), "requests arrive in order")
	}
	for i := len(calls) - 1; i >= 0; i-- {
		require.NoError(t, server.Send(requests[i].Reply(transport.ReplySuccess, nil, requests[i].Body)))
		got := <-calls[i]
		require.NoError(t, got.err)
		assert.Equal(t, strconv.Itoa(i), string(got.reply.Body))
	}
}

func TestTheServerCanCallAndNotifyTheClient(t *testing.T) {
	client, server := pair(t)
	require.NoError(t, server.Notify(NewRequest(RequestMembersChanged, nil, nil)))
	assert.True(t, (<-client.frames).IsOneWay())

	go func() {
		request := <-client.frames
		_ = client.Send(request.ErrorReply(transport.Errorf(transport.ReplyNotSupported, "no")))
	}()
	reply, err := server.Call(t.Context(), NewRequest(307, nil, nil))
	require.NoError(t, err)
	assert.Equal(t, transport.ReplyNotSupported, reply.Code)
}

func TestAnUnansweredCallExpiresOnce(t *testing.T) {
	client, server := pair(t)
	call := begin(client, "", time.Millisecond)
	assert.ErrorIs(t, (<-call).err, transport.ErrExpired)

	require.NoError(t, server.Send((<-server.frames).Reply(transport.ReplySuccess, nil, nil)))
	assert.True(t, (<-client.frames).IsReply(), "the late reply belongs to no call")
	assert.Empty(t, call)
}

func TestACallEndsWithItsContext(t *testing.T) {
	client, server := pair(t)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-server.frames
		cancel()
	}()
	_, err := client.Call(ctx, NewRequest(RequestSend, nil, nil))
	assert.ErrorIs(t, err, context.Canceled)
	assert.NotErrorIs(t, err, transport.ErrNotSent)
}

func TestALostConnectionTellsSentFromNotSent(t *testing.T) {
	client, server := pair(t)
	sent := begin(client, "", time.Minute)
	<-server.frames
	server.Close()
	err := (<-sent).err
	assert.ErrorIs(t, err, transport.ErrClosed)
	assert.NotErrorIs(t, err, transport.ErrNotSent)

	assert.ErrorIs(t, (<-begin(client, "", time.Minute)).err, transport.ErrNotSent)
}

func TestAPeerThatStopsReadingIsGivenUpAndBlocksNobody(t *testing.T) {
	near, _ := sockets(t)
	conn, body := serve(near), make([]byte, 1<<20)
	var err error
	for sent := 0; err == nil; sent += len(body) {
		require.Less(t, sent, 2*hardBacklogBytes)
		err = conn.Send(NewRequest(RequestSend, nil, body))
	}
	assert.ErrorContains(t, err, "stopped reading")
}
