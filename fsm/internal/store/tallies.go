package store

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Tally counts the messages of a level or, as level 0, all the others.
type Tally struct {
	Pending, Delivered, Cancelled int64
}

func (t *Tally) Code(c *codec.Codec) {
	codec.Int(c, &t.Pending)
	codec.Int(c, &t.Delivered)
	codec.Int(c, &t.Cancelled)
}

func (s *Store) loadTally(k Key, value []byte) error {
	return codec.Decode(value, s.Tallies[k.Uint32At(1)].Code)
}

// Tally returns a level's tally, to be changed.
func (b *Batch) Tally(level int) *Tally {
	if len(b.counted) == 0 { // readers have the array of the last batch
		b.Tallies = new(*b.Tallies)
	}
	b.counted[level] = struct{}{}
	return &b.Tallies[level]
}
