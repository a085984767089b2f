package codec

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
)

func TestJavaHash(t *testing.T) {
	for text, want := range map[string]int32{"": 0, "Aa": 2112, "BB": 2112, "hello": 99162322, "😀": 0xD83D*31 + 0xDE00} {
		assert.Equal(t, want, JavaHash(text), text)
	}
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
