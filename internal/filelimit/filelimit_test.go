package filelimit

import (
	"errors"
	"math"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestTheSharesFitEveryLimit(t *testing.T) {
	check := func(limit int) {
		s := Divide(limit)
		require.NoError(t, s.Check())
		sockets := s.Clients + 2*s.Relays + s.Greetings + s.Gossip - 2*fewReserved + s.HTTP + s.Webhooks
		require.LessOrEqual(t, reserved+s.Segments+s.IndexTables+sockets, limit, "%+v", s)
		require.GreaterOrEqual(t, s.Relays, 4, "the followers of a group of five: %+v", s)
		require.GreaterOrEqual(t, s.IndexTables, minIndexTables, "%+v", s)
		require.Greater(t, min(s.Segments, s.Clients, s.HTTP), 9, "%+v", s)
	}
	for limit := Minimum; limit <= 1<<16; limit++ {
		check(limit)
	}
	check(math.MaxInt32)
}

func TestTheLimitOfTheSystemdUnitHasRoomForAllClients(t *testing.T) {
	assert.Equal(t, MaxClients, Divide(65536).Clients)
}

func TestALimitThatIsTooLowIsRefused(t *testing.T) {
	assert.ErrorContains(t, Divide(Minimum-1).Check(), `the limit on open files is 199, and a node needs at least 200; raise it with "ulimit -n"`)
}

func TestAFloodOfRefusalsIsLoggedAtItsStart(t *testing.T) {
	const refusals = 1000
	core, lines := observer.New(zap.WarnLevel)
	log := NewLog(zap.New(core), "refused", errors.New("no room"))
	for range refusals {
		log.Add(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1})
	}
	require.NotZero(t, lines.Len())
	assert.Less(t, lines.Len(), refusals/10)
	assert.Equal(t, map[string]any{"from": "127.0.0.1:1", "total": int64(1), "because": "no room"}, lines.All()[0].ContextMap())
}
