package fsm

import (
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport/record"
)

// abandonedTopic keeps the half messages on which no producer would decide.
const abandonedTopic = "TRANS_CHECK_MAX_TIME_TOPIC"

func (d *delayed) checkKey() key { return newKey(spaceCheck).int64(d.checkAt).int64(d.id) }

// Decision is how a transaction ends.
type Decision int

// The decisions.
const (
	Commit   Decision = iota // release the message, at its due time if it has one
	Rollback                 // cancel it
	Abandon                  // cancel it, but keep a copy for an operator
)

// EndTransaction ends a half message's transaction. Only the first one counts.
type EndTransaction struct {
	Position      int64
	ProducerGroup string // must be the message's
	Decision      Decision
}

func (*EndTransaction) kind() kind { return kindEndTransaction }

func (e *EndTransaction) code(c *codec.Codec) {
	codec.Int(c, &e.Position)
	codec.Text(c, &e.ProducerGroup)
	codec.Int(c, &e.Decision)
}

func (e *EndTransaction) apply(b *batch) Result {
	d, found := b.delayed(e.Position)
	if !found {
		return Result{Err: fmt.Errorf("%w: no half message is at position %d", ErrNotFound, e.Position)}
	} else if d.stage != stageHalf {
		return Result{}
	}
	if r, ok := b.read(d.at); !ok || r.Properties.Get(record.PropertyProducerGroup) != e.ProducerGroup {
		return Result{Err: fmt.Errorf("%w: the half message at position %d is another producer group's", ErrForbidden, e.Position)}
	}
	switch {
	case e.Decision == Abandon:
		b.end(&d, stageCancelled, func(r *record.Record) location {
			return b.enqueue(b.topicsByID.Get(abandonedTopicID), 0, r)
		})
	case e.Decision != Commit || b.topicsByID.Get(d.topic).deleting:
		b.cancel(&d)
	case d.due > b.now:
		b.becomeTimer(&d, d.due)
	default:
		b.end(&d, stageDelivered, b.deliver(&d))
	}
	return Result{}
}

// RescheduleCheck sets when the producers of half messages are to be asked next.
type RescheduleCheck struct {
	After   time.Duration
	Asked   []int64 // the positions of those that a producer was asked about
	Unasked []int64 // and of those whose producers are not connected
}

func (*RescheduleCheck) kind() kind { return kindRescheduleCheck }

func (p *RescheduleCheck) code(c *codec.Codec) {
	codec.Int(c, &p.After)
	codec.List(c, &p.Asked, codec.Int)
	codec.List(c, &p.Unasked, codec.Int)
}

func (p *RescheduleCheck) apply(b *batch) Result {
	reschedule := func(ids []int64, checks int) {
		for _, id := range ids {
			if d, found := b.delayed(id); found && d.stage == stageHalf {
				b.unschedule(&d)
				d.checkAt, d.checks = b.now+int64(min(max(p.After, 0), MaxDelay)), d.checks+checks
				b.schedule(&d)
			}
		}
	}
	reschedule(p.Asked, 1)
	reschedule(p.Unasked, 0)
	return Result{}
}

// Half is a half message whose decision is overdue.
type Half struct {
	Record record.Record // with its real topic and queue
	Checks int           // how often a producer has been asked
}

// OverdueHalves returns half messages whose producers should be asked by now.
func (v *View) OverdueHalves(now time.Time, quota Quota) (halves []Half, err error) {
	err = v.withFiles(func(st *readState) error {
		overdue := span{from: newKey(spaceCheck), until: newKey(spaceCheck).int64(unixNanos(now))}
		return scan(st.index, overdue, func(k key, _ []byte) (bool, error) {
			d, found, err := getDelayed(st.index, idOf(k))
			if err != nil || !found || d.stage != stageHalf {
				return true, err
			} else if !quota.spend(d.at.Size) {
				return false, nil
			}
			r, err := st.readRecord(d.at)
			r.Topic, r.QueueID = r.Properties.Get(record.PropertyRealTopic), realQueue(&r)
			halves = append(halves, Half{r, d.checks})
			return true, err
		})
	})
	return halves, err
}
