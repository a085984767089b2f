package fsm

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Sweep moves the start of the commit log on, up to Scope.Until. Without pressure
// it stops at the first record that is younger than fileReservedTime. Each record
// that it passes is either removed, with all that the index has of it, or kept.
//
// The files go later, at each replica's next [State.Checkpoint].
type Sweep struct {
	Scope Scope
	Quota Quota
}

func (*Sweep) kind() kind     { return kindSweep }
func (*Sweep) since() Version { return version2 }

func (s *Sweep) code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		s.Scope.fields(f)
		codec.PositionalField(f, 3, s.Quota.code)
	})
}

func (s *Sweep) apply(b *batch) Result {
	start, quota := b.logStart, s.Quota
	expiry := millisOf(b.now) - b.settings.reserveTime.Milliseconds()
	w := sweeper{remover: newRemover(b), scope: s.Scope, policies: make(map[topicID]*policy)}
	for _, at := range b.oldestRecords(s.Scope.Until, s.Quota) {
		r, ok := b.read(at)
		if !ok || s.Scope.Pressure == NoPressure && r.StoreMillis >= expiry || !quota.spendOn(&r, at.Size) {
			break
		}
		if w.stays(&r, at) {
			b.keep(at)
		}
		b.logStart = at.Position + int64(at.Size)
		w.result.Count++
	}
	recordList.advance(b, start, b.logStart)
	return w.finish()
}

// oldestRecords lists records from the start of the log, and before a position.
func (b *batch) oldestRecords(until int64, quota Quota) (oldest []location) {
	b.ok(b.records().scan(b.writes, b.logStart, until, func(at *location) (bool, error) {
		if !quota.spend(at.Size) {
			return false, nil
		}
		oldest = append(oldest, *at)
		return true, nil
	}))
	return oldest
}

// sweeper is a [Sweep] while it applies.
type sweeper struct {
	*remover
	scope    Scope
	policies map[topicID]*policy
}

// stays reports whether a record is to be kept, and otherwise removes it.
func (w *sweeper) stays(r *record.Record, at location) bool {
	switch r.Topic {
	case transport.ScheduleTopic, transport.TimerTopic:
		d, found := w.delayed(r.Position)
		return found && d.at == at
	case dropTopic:
		w.forgetDrop(r)
		return false
	}
	t, queued, err := w.queueOf(w.writes, r)
	if !w.ok(err) || !queued {
		w.forgetEnd(r)
		return false
	}

	// Messages leave a queue at its head. Dead letters can leave in any order, and
	// are left to Expire, which knows how.
	_, isLetter := t.letterOwner()
	if !isLetter && r.QueueOffset == w.head(queueRef{t.id, r.QueueID}) {
		s := slot{location: at, offset: r.QueueOffset, time: r.StoreMillis * int64(time.Millisecond)}
		s.Position = r.Position // as in its queue, even if this is a copy
		if decision, goes := w.decide(t, r.QueueID, s); goes {
			w.remove(t, decision, r, at)
			return false
		}
	}
	w.changeOptions(t, func(o *topicOptions) { o.hasKept = true })
	return true
}

func (w *sweeper) decide(t *topic, queue int32, s slot) (removal, bool) {
	if w.policies[t.id] == nil {
		p, err := w.policyOf(w.writes, t, w.scope, w.now)
		w.ok(err)
		w.policies[t.id] = p
	}
	decision, goes, err := w.policies[t.id].decide(queue, s, true)
	return decision, w.ok(err) && goes
}
