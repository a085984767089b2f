package pace

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// counted returns a pacer that counts its rests instead of taking them.
func counted() (*Pacer, *int) {
	pacer, rests := New(), new(int)
	pacer.sleep = func(time.Duration) { *rests++ }
	return pacer, rests
}

func TestAFlushKeepsToThePaceOfWrites(t *testing.T) {
	pacer, rests := counted()
	pacer.AddCredit(3 * stepBytes)
	for range 10 {
		pacer.spend(&pacer.flushes, stepBytes, fastRate)
	}
	assert.Equal(t, 7, *rests)
}

func TestWorkRestsUnlessItIsPaidForOrAwaited(t *testing.T) {
	amplification, steps := New().compactions.amplification, 2*New().compactions.maxCredit/stepBytes
	for name, c := range map[string]struct {
		before func(*Pacer)
		rests  int
	}{
		"an idle index":        {func(*Pacer) {}, steps},
		"writes pay for steps": {func(p *Pacer) { p.AddCredit(stepBytes) }, steps - amplification},
		"credit has a limit":   {func(p *Pacer) { p.AddCredit(1 << 30) }, steps / 2},
		"someone waits":        {func(p *Pacer) { p.Suspend() }, 0},
		"one of two waits on":  {func(p *Pacer) { p.Suspend(); p.Suspend(); p.Resume() }, 0},
		"a hurry leaves no debt": {func(p *Pacer) {
			p.Suspend()
			p.spend(&p.compactions, 1<<30, fastRate)
			p.Resume()
			p.AddCredit(stepBytes)
		}, steps - amplification},
	} {
		t.Run(name, func(t *testing.T) {
			pacer, rests := counted()
			c.before(pacer)
			for range 4 * steps {
				pacer.spend(&pacer.compactions, stepBytes/4, fastRate)
			}
			assert.Equal(t, c.rests, *rests)
		})
	}
}

func TestOnlyHeavyWritesSpeedUpACrawl(t *testing.T) {
	const steps = 100
	for name, c := range map[string]struct{ earnedInARest, rests int }{
		"no writes":           {0, steps},
		"up to the threshold": {slowRate.threshold, steps},
		"three steps' more":   {slowRate.threshold + 3*stepBytes, steps / 4},
	} {
		t.Run(name, func(t *testing.T) {
			pacer, rests := New(), 0
			pacer.sleep = func(time.Duration) {
				rests++
				pacer.AddCredit(c.earnedInARest / pacer.compactions.amplification)
			}
			for range steps {
				pacer.spend(&pacer.compactions, stepBytes, slowRate)
			}
			assert.Equal(t, c.rests, rests)
		})
	}
}

func TestPebbleWalksInAFlushAndCrawlsInACompactionUnlessBehind(t *testing.T) {
	const steps = 20
	for behind, compacting := range map[bool]rate{false: slowRate, true: fastRate} {
		rests := map[time.Duration]int{}
		pacer := &Pacer{sleep: func(rest time.Duration) { rests[rest]++ }}
		options := &pebble.Options{FS: pacer.FS(func() bool { return behind }), DisableWAL: true, DisableAutomaticCompactions: true}
		options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
		db, err := pebble.Open(t.TempDir(), options)
		require.NoError(t, err)
		for range 2 { // one table would be moved, not rewritten
			for i := range byte(steps) {
				require.NoError(t, db.Set([]byte{i}, make([]byte, stepBytes), pebble.NoSync))
			}
			require.NoError(t, db.Flush())
		}
		assert.InDelta(t, 2*steps, rests[fastRate.rest], 2)
		assert.Len(t, rests, 1)

		clear(rests)
		require.NoError(t, db.Compact(t.Context(), []byte{0}, []byte{steps}, false))
		require.NoError(t, db.Close())
		assert.InDelta(t, steps, rests[compacting.rest], 1)
		assert.Len(t, rests, 1)
	}
}

// Pebble writes its manifest under a lock that other work needs.
func TestOnlyTablesArePaced(t *testing.T) {
	pacer, rests := counted()
	name, data := filepath.Join(t.TempDir(), "MANIFEST-000001"), make([]byte, 2*stepBytes)
	file, err := pacer.FS(nil).Create(name, vfs.WriteCategoryUnspecified)
	require.NoError(t, err)
	_, err = file.Write(data)
	require.NoError(t, err)
	require.NoError(t, file.Close())

	assert.Zero(t, *rests)
	written, err := os.ReadFile(name)
	require.NoError(t, err)
	assert.Equal(t, data, written)
}
