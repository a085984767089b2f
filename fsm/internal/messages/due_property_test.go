package messages

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
)

// Replicas of different releases must store the same bytes, for malformed properties too.
func TestWithDueGivesTheBytesOfSettingEachPropertyInOrder(t *testing.T) {
	pieces := []record.Properties{
		record.PropertyDueMillis, record.PropertyStartMillis, record.PropertyRealTopic, "a", "\x01", "\x02", "\x01v\x02", "\x01v\x02",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		var p record.Properties
		for range random.IntN(12) {
			p += pieces[random.IntN(len(pieces))]
		}
		want := p.With(record.PropertyDueMillis, "7")
		if _, present := want.Lookup(record.PropertyStartMillis); present {
			want = want.With(record.PropertyStartMillis, "7")
		}
		require.Equal(t, want, withDue(p, 7), "%q", p)
		require.Equal(t, want.Without(record.PropertyRealTopic), withDue(p, 7, record.PropertyRealTopic), "%q", p)
	}
}
