package peernet

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const remedy = "versions 1 and 2 cannot run in one cluster; stop all nodes, then start the new binary"

func TestACallerOfVersion1IsToldTheRemedy(t *testing.T) {
	mux, err := Listen("127.0.0.1:0", nil, func(Greeting) error { return nil }, "probe")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, mux.Close()) })
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", mux.Listener("probe").Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, conn.Close()) })

	require.NoError(t, write(conn, Greeting{Version: 1, Service: "probe"}))
	var a answer
	require.NoError(t, read(conn, &a))
	assert.Contains(t, a.Refusal, remedy)
}

func TestARefusalByVersion1IsExplained(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	go func() {
		conn, err := listener.Accept()
		if assert.NoError(t, err) {
			assert.NoError(t, read(conn, new(Greeting)))
			assert.NoError(t, write(conn, answer{Refusal: "this node does not offer that version of that service"}))
			assert.NoError(t, conn.Close())
		}
	}()

	_, err = Dial(t.Context(), listener.Addr().String(), nil, Greeting{Service: "probe"})
	assert.ErrorContains(t, err, remedy)
}
