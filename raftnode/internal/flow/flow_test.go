package flow

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func connected(t *testing.T) (caller, callee net.Conn) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	caller, err = new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	callee, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _, _ = listener.Close(), caller.Close(), callee.Close() })
	return caller, callee
}

func TestMessagesOfAnySizeCrossInBothDirections(t *testing.T) {
	sizes := []int{1, minChunkBytes - 1, minChunkBytes, minWindowBytes + 1, 3 << 20, 1}
	near, far := connected(t)
	go func() {
		echo := New(far, nil)
		for _, size := range sizes {
			message := make([]byte, size)
			_, err := io.ReadFull(echo, message)
			assert.NoError(t, err)
			_, err = echo.Write(message)
			assert.NoError(t, err)
		}
	}()
	acked := 0
	caller := New(near, func(bytes int) { acked += bytes })
	for _, size := range sizes {
		request, reply := make([]byte, size), make([]byte, size)
		rand.Read(request)
		acked = 0
		_, err := caller.Write(request)
		require.NoError(t, err)
		_, err = io.ReadFull(caller, reply)
		require.NoError(t, err)
		require.Equal(t, request, reply)
		assert.InDelta(t, size, acked, minChunkBytes-1)
	}
}

func TestAWriteThatNobodyReadsStopsAtTheWindowAndTimesOut(t *testing.T) {
	near, _ := connected(t)
	caller := New(near, nil)
	caller.SetTimeout(50 * time.Millisecond)
	written, err := caller.Write(make([]byte, 1<<20))
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded)
	assert.LessOrEqual(t, written, minWindowBytes)
}

// TestTheWindowFillsALinkAndKeepsItsQueueShort sends for 20 s over a model of a
// link with an unbounded queue.
func TestTheWindowFillsALinkAndKeepsItsQueueShort(t *testing.T) {
	for name, link := range map[string]struct {
		bytesPerSecond float64
		roundTrip      time.Duration
	}{
		"10 Mbit/s nearby":   {10e6 / 8, time.Millisecond},
		"100 Mbit/s nearby":  {100e6 / 8, time.Millisecond},
		"1 Gbit/s, far away": {1e9 / 8, 60 * time.Millisecond},
	} {
		type flight struct {
			chunk
			acked time.Time
		}
		const duration = 20 * time.Second
		start := time.Unix(1, 0)
		var w window
		var flights []flight
		var longestQueue time.Duration
		now, linkFree, delivered := start, start, 0
		for w.restartIfIdle(now); now.Sub(start) < duration; flights = flights[1:] {
			for !w.full() {
				c := chunk{w.chunkBytes(), now}
				w.sent(c.size)
				queue := max(linkFree.Sub(now), 0) + time.Duration(float64(c.size)/link.bytesPerSecond*float64(time.Second))
				linkFree, longestQueue = now.Add(queue), max(longestQueue, queue)
				flights = append(flights, flight{c, linkFree.Add(link.roundTrip)})
			}
			now, delivered = flights[0].acked, delivered+flights[0].size
			w.acked(flights[0].chunk, now)
		}
		assert.Less(t, longestQueue, 250*time.Millisecond, name)
		assert.Greater(t, float64(delivered), 0.9*link.bytesPerSecond*duration.Seconds(), name)
	}
}
