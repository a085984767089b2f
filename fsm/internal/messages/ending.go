package messages

import (
	"strconv"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// deliver copies the parked record of a pending message into the queue that it was sent to.
func (b *Batch) deliver(d Delayed, r *record.Record) commitlog.Location {
	t, queue := b.TopicsByID.Get(d.topic), RealQueue(r)
	if d.wasTimed(r) && b.showsDue(t) {
		r.Properties = withDue(r.Properties, d.dueMillis(), record.PropertyRealTopic, record.PropertyRealQueue)
	} else {
		r.Properties = r.Properties.Without(record.PropertyRealTopic, record.PropertyRealQueue)
	}
	if r.SysFlag&record.FlagTransaction != 0 {
		r.SysFlag = r.SysFlag&^record.FlagTransaction | record.FlagCommitted
	}
	// The topic may have lost queues meanwhile, and nobody reads those.
	return b.enqueueReleased(t, queue%t.ReadQueues, r)
}

// releaseAtOnce enqueues a message that was scheduled but has nothing to wait
// for, and notes its end, so that a cancel by its key is told "too late".
func (b *Batch) releaseAtOnce(t *store.Topic, queue int32, r *record.Record, due int64) {
	r.Origin = b.Log.End()
	d := Delayed{ID: r.Origin, Host: b.Host, topic: t.ID, Due: due, Stage: StageDelivered, Ended: b.Now, At: b.enqueueReleased(t, queue, r)}
	b.Put(uniqueKeyOf(t.ID, r).Add(d.ID), codec.Nothing)
	b.Put(delayedKey(d.ID), d.Code)
	b.noteEnd(&d, r)
}

// RealQueue returns the queue that a parked record was sent to.
func RealQueue(parked *record.Record) int32 {
	queue, _ := strconv.Atoi(parked.Properties.Get(record.PropertyRealQueue)) // park wrote it
	return int32(queue)
}

// Cancel ends a pending message. Its tombstone keeps the keys, so that retention
// can find all that still names the message.
func (b *Batch) Cancel(d *Delayed) {
	b.end(d, StageCancelled, func(_ Delayed, r *record.Record) commitlog.Location {
		keys := record.Properties("").
			With(record.PropertyUniqueKey, r.Properties.Get(record.PropertyUniqueKey)).
			With(record.PropertyKeys, r.Properties.Get(record.PropertyKeys))
		return b.AppendNew(&record.Record{Topic: command.TombstoneTopic, Origin: r.Origin, Properties: keys})
	})
}

// endRecorder stores what stands for a pending message's end in the commit log, given its parked record.
type endRecorder func(Delayed, *record.Record) commitlog.Location

// end takes a pending message to its last stage, ahead of its release order.
func (b *Batch) end(d *Delayed, last stage, record endRecorder) {
	b.unschedule(d)
	b.finish(d, last, record)
	b.Put(delayedKey(d.ID), d.Code)
}

// finish is end for a message that waits nowhere any more. It does not store d.
func (b *Batch) finish(d *Delayed, last stage, record endRecorder) {
	if last == StageDelivered {
		b.noteTooLate(d)
	}
	var ok bool
	r := &b.parked
	if *r, ok = b.Read(d.At); !ok {
		return
	}
	b.PendingBytes -= int64(d.At.Size)
	b.Unkeep(d.At)
	b.countEnd(d, last)
	for word := range r.Properties.Keys() {
		b.Delete(store.WordKey(store.SpacePendingKey, d.topic, word).Add(d.ID))
	}
	r.Origin = d.ID
	pending := *d
	*d = Delayed{ID: d.ID, Host: r.StoreHost, topic: d.topic, Due: d.Due, Stage: last, Ended: b.Now}
	d.At = record(pending, r)
	b.noteEnd(d, r)
}

func (b *Batch) noteEnd(d *Delayed, r *record.Record) {
	for word := range r.Properties.Keys() {
		b.Put(store.WordKey(store.SpaceLastEnded, d.topic, word), codec.IntValue(&d.ID))
		if d.Stage == StageCancelled && b.Version >= command.Version2 {
			b.Put(store.WordKey(store.SpaceCancelled, d.topic, word).Add(d.ID), codec.Nothing)
		}
	}
}

// LastEnded finds the message that last ended with a business key.
func LastEnded(index store.Reader, topic store.TopicID, word string) (d Delayed, found bool, err error) {
	var id int64
	if found, err := store.Get(index, store.WordKey(store.SpaceLastEnded, topic, word), codec.IntValue(&id)); err != nil || !found {
		return d, false, err
	}
	d, found, err = GetDelayed(index, id)
	return d, found && err == nil, err
}
