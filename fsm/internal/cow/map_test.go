package cow

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachCopyBehavesAsAMapOfItsOwn(t *testing.T) {
	type pair struct {
		got  Map[int, int]
		want map[int]int
	}
	const keys = 2000
	random := rand.New(rand.NewPCG(1, 1))
	copies := []*pair{{want: map[int]int{}}}
	for step := range 100_000 {
		p, key := copies[max(random.IntN(2*len(copies))-len(copies), 0)], random.IntN(keys)
		switch action := random.IntN(1000); {
		case action == 0:
			copies = append(copies, &pair{p.got.Freeze(), maps.Clone(p.want)})
		case action < 300:
			p.got.Delete(key)
			delete(p.want, key)
		default:
			p.got.Set(key, step)
			p.want[key] = step
		}
	}
	for _, p := range copies {
		require.Equal(t, p.want, maps.Collect(p.got.All()))
		require.Equal(t, len(p.want), p.got.Len())
		for key := range keys {
			require.Equal(t, p.want[key], p.got.Get(key))
		}
	}
}

func TestAChangeAfterAFreezeCopiesOnlyOnePath(t *testing.T) {
	var m Map[int, int]
	for key := range 100_000 {
		m.Set(key, key)
	}
	allocations := testing.AllocsPerRun(100, func() {
		m.Freeze()
		m.Set(7, 0)
	})
	assert.Less(t, allocations, 16.0, "two for each level of the trie")
}
