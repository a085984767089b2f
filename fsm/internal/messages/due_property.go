package messages

import (
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// From version 2 on, a delivered timer says when it was due. The time is written
// as the message enters its queue, so it is right after a move, the parked record
// does not pay for it, and it has always passed: a consumer that sends the message
// on as it is does not delay it again.

// wasTimed reports whether a pending message waits for a time of its own.
func (d *Delayed) wasTimed(parked *record.Record) bool {
	// A half message with no delay is due when it is stored.
	return d.Stage == StageTimer || d.Stage == StageHalf && d.dueMillis() != parked.StoreMillis
}

func (d *Delayed) dueMillis() int64 { return d.Due / int64(time.Millisecond) }

// stampDue writes a due time into a record that is bound for t. A retry keeps
// what its first delivery said.
func (b *Batch) stampDue(t *store.Topic, r *record.Record, millis int64) {
	if b.Version < command.Version2 || strings.HasPrefix(t.Name, transport.RetryPrefix) {
		return
	}
	text := strconv.FormatInt(millis, 10)
	r.Properties = r.Properties.With(record.PropertyDueMillis, text)
	if _, present := r.Properties.Lookup(record.PropertyStartMillis); present {
		r.Properties = r.Properties.With(record.PropertyStartMillis, text)
	}
}
