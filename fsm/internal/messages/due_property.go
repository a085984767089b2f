package messages

import (
	"slices"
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

// showsDue reports whether records that are bound for t get their due time. A retry
// keeps what its first delivery said.
func (b *Batch) showsDue(t *store.Topic) bool {
	return b.Version >= command.Version2 && !strings.HasPrefix(t.Name, transport.RetryPrefix)
}

// withDue returns p with a due time, and less the properties named in drop. Every
// timer's release comes here, so it takes one pass over p.
func withDue(p record.Properties, millis int64, drop ...string) record.Properties {
	text, hasStart := strconv.FormatInt(millis, 10), false
	keep := func(name string) bool {
		if name == record.PropertyStartMillis {
			hasStart = true
			return false
		}
		return !slices.Contains(drop, name)
	}
	p = p.Rewrite(keep, record.PropertyDueMillis, text)
	if hasStart {
		p += record.Properties("").With(record.PropertyStartMillis, text)
	}
	return p
}
