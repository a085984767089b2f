package fsm

import (
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// From version 2 on, a delivered timer says when it was due. The time is written
// as the message enters its queue, so it is right after a move, the parked record
// does not pay for it, and it has always passed: a consumer that sends the message
// on as it is does not delay it again.

// wasTimed reports whether a pending message waits for a time of its own.
func (d *delayed) wasTimed(parked *record.Record) bool {
	// A half message with no delay is due when it is stored.
	return d.stage == stageTimer || d.stage == stageHalf && d.dueMillis() != parked.StoreMillis
}

func (d *delayed) dueMillis() int64 { return d.due / int64(time.Millisecond) }

// stampDue writes a due time into a record that is bound for t. A retry keeps
// what its first delivery said.
func (b *batch) stampDue(t *topic, r *record.Record, millis int64) {
	if b.version < version2 || strings.HasPrefix(t.Name, transport.RetryPrefix) {
		return
	}
	text := strconv.FormatInt(millis, 10)
	r.Properties = r.Properties.With(record.PropertyDueMillis, text)
	if _, present := r.Properties.Lookup(record.PropertyStartMillis); present {
		r.Properties = r.Properties.With(record.PropertyStartMillis, text)
	}
}
