package messages

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

func (d *Delayed) checkKey() store.Key {
	return store.NewKey(store.SpaceCheck).Int64(d.checkAt).Int64(d.ID)
}

// EndTransaction applies a [command.EndTransaction].
func EndTransaction(b *Batch, e *command.EndTransaction) command.Result {
	d, found := b.Delayed(e.Position)
	if !found {
		return command.Result{Err: fmt.Errorf("%w: no half message is at position %d", command.ErrNotFound, e.Position)}
	} else if d.Stage != StageHalf {
		return command.Result{}
	}
	r, ok := b.Read(d.At)
	if !ok || r.Properties.Get(record.PropertyProducerGroup) != e.ProducerGroup {
		return command.Result{Err: fmt.Errorf("%w: the half message at position %d is another producer group's", command.ErrForbidden, e.Position)}
	}
	switch {
	case e.Decision == command.Abandon:
		b.end(&d, StageCancelled, func(_ Delayed, r *record.Record) commitlog.Location {
			return b.Enqueue(b.TopicsByID.Get(store.AbandonedTopicID), 0, r)
		})
	case e.Decision != command.Commit || b.TopicsByID.Get(d.topic).Deleting:
		b.Cancel(&d)
	case d.Due > b.Now:
		b.becomeTimer(&d, d.Due)
	case d.wasTimed(&r) && b.mustDefer(b.TopicsByID.Get(d.topic)):
		b.excuseLateArrival(b.TopicsByID.Get(d.topic))
		b.deferRelease(&d)
	default:
		b.end(&d, StageDelivered, b.deliver)
	}
	return command.Result{}
}

// RescheduleCheck applies a [command.RescheduleCheck].
func RescheduleCheck(b *Batch, p *command.RescheduleCheck) command.Result {
	reschedule := func(ids []int64, checks int) {
		for _, id := range ids {
			if d, found := b.Delayed(id); found && d.Stage == StageHalf {
				b.unschedule(&d)
				d.checkAt, d.Checks = b.Now+int64(min(max(p.After, 0), command.MaxDelay)), d.Checks+checks
				b.schedule(&d)
			}
		}
	}
	reschedule(p.Asked, 1)
	reschedule(p.Unasked, 0)
	return command.Result{}
}

// VisitOverdue visits the half messages whose check was due before now, the earliest first.
func VisitOverdue(s *store.ReadState, now int64, visit func(Delayed) (bool, error)) error {
	checks := store.NewKey(store.SpaceCheck)
	return store.Scan(s.Index, store.Span{From: checks, Until: checks.Int64(now)}, func(k store.Key, _ []byte) (bool, error) {
		d, found, err := GetDelayed(s.Index, IDOf(k))
		if err != nil || !found || d.Stage != StageHalf {
			return true, err
		}
		return visit(d)
	})
}
