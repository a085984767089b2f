package compose

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
)

func TestDelaysAreRoundedUp(t *testing.T) {
	properties, err := (&Message{Body: []byte("x"), After: new(1001 * time.Microsecond)}).encode("id")
	require.NoError(t, err)
	assert.Equal(t, "2", properties.Get(record.PropertyDelayMillis))

	properties, err = (&Message{Body: []byte("x"), At: new(time.UnixMilli(5000).Add(1))}).encode("id")
	require.NoError(t, err)
	assert.Equal(t, "5001", properties.Get(record.PropertyDueMillis))
}

func TestAUniqueKeyIsNeverTakenForAnOffsetID(t *testing.T) {
	seen := map[string]bool{}
	for i := range 1000 {
		key := UniqueKey("orders", "k", i)
		_, isOffsetID := record.PositionOf(key)
		require.False(t, isOffsetID || seen[key], key)
		seen[key] = true
	}
	for _, host := range []string{"10.0.0.1:9876", "[fe80::1]:65535"} {
		position, ok := record.PositionOf(record.MessageID(netip.MustParseAddrPort(host), 42))
		assert.True(t, ok)
		assert.EqualValues(t, 42, position)
	}
}
