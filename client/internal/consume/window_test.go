package consume

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport/record"
)

// Whatever is filtered out, and in whatever order messages finish, the offset
// to commit is that of the oldest unfinished one, and the window keeps its bounds.
func TestWindowAgainstAModel(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		maxMessages, maxBytes, next := 1+random.IntN(40), 1+random.IntN(400), random.Int64N(100)
		w := newWindow(next, maxMessages, maxBytes)
		var unfinished []*entry
		for range 200 {
			messages, bytes := w.room()
			if len(unfinished) == 0 {
				require.Positive(t, messages, "seed %d: an empty window must have room", seed)
			}
			if len(unfinished) == 0 || messages > 0 && random.IntN(2) == 0 {
				var records []record.Record
				for range random.IntN(messages + 1) {
					next += random.Int64N(3)
					records = append(records, record.Record{QueueOffset: next, Body: make([]byte, bytes/messages)})
					next++
				}
				next += random.Int64N(3)
				unfinished = append(unfinished, w.add(records, next)...)
			} else {
				i := random.IntN(len(unfinished))
				w.finish(unfinished[i])
				unfinished = slices.Delete(unfinished, i, i+1)
			}
			want := next
			if len(unfinished) > 0 {
				want = unfinished[0].offset
			}
			require.Equal(t, want, w.committable(), "seed %d", seed)
			require.LessOrEqual(t, len(w.entries), maxMessages, "seed %d", seed)
			require.LessOrEqual(t, w.bytes, maxBytes, "seed %d", seed)
		}
	}
}
