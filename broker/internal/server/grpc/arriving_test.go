package grpc

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server"
)

type unreadStream struct{ grpc.ServerStream }

func (unreadStream) Context() context.Context { return context.Background() }

func TestLargeSendsAreReadAFewAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{MaxBodyBytes: maxArrivingBytes / 2})
		newCall := func() *call {
			return &call{connection: newConnection(t.Context(), s, new(server.Conn)), stream: unreadStream{}}
		}
		small := newCall()
		require.NoError(t, small.awaitRoom())
		small.bytes = 1000
		small.admitted()

		// None of these arrives, so each counts for as long as it may.
		start, outcomes := time.Now(), make(chan error, 20)
		for range cap(outcomes) {
			go func() { outcomes <- newCall().awaitRoom() }()
		}
		synctest.Wait()
		assert.Len(t, outcomes, 2)
		require.NoError(t, small.awaitRoom())
		assert.Zero(t, time.Since(start), "a connection of small sends does not wait")

		time.Sleep(2*arrivalTime - time.Millisecond)
		assert.Len(t, outcomes, 4)
		var refused int
		for range cap(outcomes) {
			if err := <-outcomes; err != nil {
				assert.ErrorIs(t, err, forward.ErrBusy)
				refused++
			}
		}
		assert.GreaterOrEqual(t, refused, cap(outcomes)-6)
	})
}
