package retention

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Sweep applies a [command.Sweep].
func Sweep(b *messages.Batch, s *command.Sweep) command.Result {
	start, quota := b.LogStart, s.Quota
	expiry := nanos.Millis(b.Now) - b.Settings.ReserveTime.Milliseconds()
	w := sweeper{remover: newRemover(b), scope: s.Scope, policies: make(map[store.TopicID]*policy)}
	for _, at := range oldestRecords(b, s.Scope.Until, s.Quota) {
		r, ok := b.Read(at)
		if !ok || s.Scope.Pressure == command.NoPressure && r.StoreMillis >= expiry || !quota.SpendOn(&r, at.Size) {
			break
		}
		if w.stays(&r, at) {
			b.Keep(at)
		}
		b.LogStart = at.Position + int64(at.Size)
		w.result.Count++
	}
	store.RecordList.Advance(b.Batch, start, b.LogStart)
	return w.finish()
}

// oldestRecords lists records from the start of the log, and before a position.
func oldestRecords(b *messages.Batch, until int64, quota command.Quota) (oldest []commitlog.Location) {
	b.OK(b.Records().Scan(b.Writes, b.LogStart, until, func(at *commitlog.Location) (bool, error) {
		if !quota.Spend(at.Size) {
			return false, nil
		}
		oldest = append(oldest, *at)
		return true, nil
	}))
	return oldest
}

// sweeper is a [command.Sweep] while it applies.
type sweeper struct {
	*remover
	scope    command.Scope
	policies map[store.TopicID]*policy
}

// stays reports whether a record is to be kept, and otherwise removes it.
func (w *sweeper) stays(r *record.Record, at commitlog.Location) bool {
	switch r.Topic {
	case transport.ScheduleTopic, transport.TimerTopic:
		d, found := w.Delayed(r.Position)
		return found && d.At == at
	case dropTopic:
		forgetDrop(w.Batch, r)
		return false
	}
	t, queued, err := w.QueueOf(w.Writes, r)
	if !w.OK(err) || !queued {
		w.ForgetEnd(r)
		return false
	}

	// Messages leave a queue at its head. Dead letters can leave in any order, and
	// are left to Expire, which knows how.
	_, isLetter := t.DeadLetterOwner()
	if !isLetter && r.QueueOffset == w.head(store.QueueRef{Topic: t.ID, ID: r.QueueID}) {
		s := store.Slot{Location: at, Offset: r.QueueOffset, Time: r.StoreMillis * int64(time.Millisecond)}
		s.Position = r.Position // as in its queue, even if this is a copy
		if decision, goes := w.decide(t, r.QueueID, s); goes {
			w.remove(t, decision, r, at)
			return false
		}
	}
	w.ChangeOptions(t, func(o *store.TopicOptions) { o.HasKept = true })
	return true
}

func (w *sweeper) decide(t *store.Topic, queue int32, s store.Slot) (Removal, bool) {
	if w.policies[t.ID] == nil {
		p, err := policyOf(&w.Tables, w.Writes, t, w.scope, w.Now)
		w.OK(err)
		w.policies[t.ID] = p
	}
	decision, goes, err := w.policies[t.ID].decide(queue, s, true)
	return decision, w.OK(err) && goes
}
