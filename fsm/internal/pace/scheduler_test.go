package pace

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const overlapping = 4 // so many tables with the same keys call for a compaction

func openScheduled(t *testing.T, dir string) (*pebble.DB, *Scheduler) {
	scheduler := NewScheduler()
	options := &pebble.Options{DisableWAL: true, L0CompactionThreshold: overlapping / 2}
	options.Experimental.CompactionScheduler = scheduler
	db, err := pebble.Open(dir, options)
	require.NoError(t, err)
	return db, scheduler
}

func flushOverlapping(t *testing.T, db *pebble.DB) {
	for range overlapping {
		require.NoError(t, db.Set([]byte("key"), nil, pebble.NoSync))
		require.NoError(t, db.Flush())
	}
}

func TestADatabaseOpensAndClosesWithoutCompacting(t *testing.T) {
	dir := t.TempDir()
	db, _ := openScheduled(t, dir)
	flushOverlapping(t, db)
	require.NoError(t, db.Close())

	db, _ = openScheduled(t, dir)
	assert.EqualValues(t, overlapping, db.Metrics().Levels[0].Sublevels)
	require.NoError(t, db.Close())
}

func TestCompactionsRunOnceStartedAndWheneverMoreAreNeeded(t *testing.T) {
	db, scheduler := openScheduled(t, t.TempDir())
	compacted := func() bool { return db.Metrics().Levels[0].Sublevels == 0 }
	flushOverlapping(t, db)
	scheduler.Start()
	for range 3 {
		require.Eventually(t, compacted, time.Minute, time.Millisecond)
		flushOverlapping(t, db)
	}
	require.NoError(t, db.Close())
}
