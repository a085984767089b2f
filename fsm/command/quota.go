package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// OrdinaryKeys is how many business keys count as much as a message: each costs
// up to three writes to the index.
const OrdinaryKeys = 4

// Quota bounds the work of one command, so that a burst does not hold up
// everything else. The message that uses it up is the last to be dealt with.
type Quota struct {
	Messages int
	Bytes    int
}

func (q *Quota) Code(c *codec.Codec) {
	codec.Int(c, &q.Messages)
	codec.Int(c, &q.Bytes)
}

// Spend takes one record out of the quota, if any of it is left.
func (q *Quota) Spend(size int32) bool {
	if q.Messages <= 0 || q.Bytes <= 0 {
		return false
	}
	q.Messages, q.Bytes = q.Messages-1, q.Bytes-int(size)
	return true
}

// SpendOn is spend for a record that has been read, whose keys count too.
func (q *Quota) SpendOn(r *record.Record, size int32) bool {
	if !q.Spend(size) {
		return false
	}
	q.Messages -= max(r.Properties.CountKeys()-1, 0) / OrdinaryKeys
	return true
}
