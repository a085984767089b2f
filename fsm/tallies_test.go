package fsm

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// requireSoundTallies compares the counts that are kept with those of a scan.
func (r *replica) requireSoundTallies() {
	resent := 0
	for name, t := range r.store.Topics.All() {
		resent += int(t.Options.Resent)
		if !t.Deleting {
			counted, err := r.View().CountPending(PendingQuery{Topic: name})
			require.NoError(r.t, err)
			require.Equal(r.t, counted, r.View().Pending(name), name)
		}
	}
	require.Equal(r.t, r.countKeys(store.SpaceResent), resent)
	levels, err := r.View().BacklogsOf(func(string) bool { return true })
	require.NoError(r.t, err)
	for level, backlog := range levels {
		require.Equal(r.t, r.store.Tallies[level].Pending, backlog.Pending, "level %d", level)
	}
}

func TestAnIndexOfVersion1GetsItsTopicsTallies(t *testing.T) {
	r := openReplica(t)
	r.version = command.Version1
	for _, topic := range []string{"a", "b", "a"} {
		for _, delay := range []command.Delay{{Level: 1}, {Level: 5}, {After: time.Hour}} {
			send := &command.Send{Queue: command.QueueID{Topic: topic}, CreateQueues: 1, Messages: []command.Message{{Body: []byte("x"), Delay: delay}}}
			require.NoError(t, r.do(0, send).Err)
		}
	}
	require.Equal(t, 3, r.do(time.Second, &command.Deliver{Level: 1, Quota: command.Quota{Messages: 10, Bytes: 1 << 20}}).Count)
	tallies := store.Prefixed(store.NewKey(store.SpaceTopicTally))
	require.NoError(t, r.store.Index.DeleteRange(tallies.From, tallies.Until, pebble.NoSync))
	r.takeCheckpoint()

	for range 2 { // the second start reads what the first has stored
		r.restart()
		assert.Equal(t, []int64{4, 2}, []int64{r.View().Pending("a"), r.View().Pending("b")})
		r.requireSoundTallies()
		r.do(time.Second, &command.Barrier{})
		assert.Equal(t, 2, r.countKeys(store.SpaceTopicTally))
		r.takeCheckpoint()
	}
}
