package http

import (
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tminusmq/tminus/internal/filelimit"
)

type fakeConn struct {
	net.Conn
	closed bool
}

func (c *fakeConn) RemoteAddr() net.Addr { return new(net.TCPAddr) }

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func TestANewHTTPConnectionEvictsOnlyAnIdleOne(t *testing.T) {
	core, log := observer.New(zap.WarnLevel)
	connections := newConnections(filelimit.Shares{HTTP: 2}, zap.New(core))
	open := func() *fakeConn {
		conn := new(fakeConn)
		connections.track(conn, http.StateNew)
		return conn
	}

	first, second := open(), open()
	connections.track(first, http.StateActive)
	connections.track(first, http.StateIdle)
	third := open()
	assert.True(t, second.closed, "it has been idle for longest")
	assert.False(t, first.closed)
	connections.track(second, http.StateClosed)

	for _, conn := range []*fakeConn{first, third} {
		connections.track(conn, http.StateActive)
		keepConnection(httptest.NewRequestWithContext(connections.context(t.Context(), conn), http.MethodGet, "/", nil))
	}
	refused := open()
	assert.True(t, refused.closed)
	assert.Equal(t, 1, log.FilterMessage("refused an HTTP connection").Len())
	connections.track(refused, http.StateClosed)
	assert.True(t, open().closed, "the end of one that was refused makes no room")

	connections.track(first, http.StateClosed)
	assert.False(t, open().closed)
	assert.False(t, third.closed)
}

func TestSlowRequestsTakeOnlyHalfOfTheHTTPConnections(t *testing.T) {
	entered, finish := make(chan struct{}, 3), make(chan struct{})
	handler := limitRequests(filelimit.Shares{Limit: 256, HTTP: 4}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		entered <- struct{}{}
		<-finish
	}))
	request := func() *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/api/status", nil))
		return reply
	}
	var slow sync.WaitGroup
	for range 2 {
		slow.Go(func() { request() })
		<-entered
	}

	refusal := request()
	assert.Equal(t, http.StatusServiceUnavailable, refusal.Code)
	assert.Contains(t, refusal.Body.String(), "its limit of 256 open files")

	close(finish)
	slow.Wait()
	assert.Equal(t, http.StatusOK, request().Code)
}
