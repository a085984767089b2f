package fsm

import (
	"strconv"

	"github.com/tminusmq/tminus/transport/record"
)

// tombstoneTopic marks the record that stands for a cancellation. It is in no queue.
const tombstoneTopic = "rmq_sys_tombstone"

// deliver returns what copies a parked record into the queue that it was sent to.
func (b *batch) deliver(d *delayed) func(*record.Record) location {
	t, pending := b.topicsByID.Get(d.topic), *d // d will have ended by the time of the call
	return func(r *record.Record) location {
		queue := realQueue(r)
		if pending.wasTimed(r) {
			b.stampDue(t, r, pending.dueMillis())
		}
		r.Properties = r.Properties.Without(record.PropertyRealTopic, record.PropertyRealQueue)
		if r.SysFlag&record.FlagTransaction != 0 {
			r.SysFlag = r.SysFlag&^record.FlagTransaction | record.FlagCommitted
		}
		// The topic may have lost queues meanwhile, and nobody reads those.
		return b.enqueueReleased(t, queue%t.ReadQueues, r)
	}
}

// releaseAtOnce enqueues a message that was scheduled but has nothing to wait
// for, and notes its end, so that a cancel by its key is told "too late".
func (b *batch) releaseAtOnce(t *topic, queue int32, r *record.Record, due int64) {
	r.Origin = b.log.End()
	d := delayed{id: r.Origin, host: b.host, topic: t.id, due: due, stage: stageDelivered, ended: b.now, at: b.enqueueReleased(t, queue, r)}
	b.put(uniqueKeyOf(t.id, r).add(d.id), nothing)
	b.put(delayedKey(d.id), d.code)
	b.noteEnd(&d, r)
}

func realQueue(parked *record.Record) int32 {
	queue, _ := strconv.Atoi(parked.Properties.Get(record.PropertyRealQueue)) // park wrote it
	return int32(queue)
}

// cancel ends a pending message. Its tombstone keeps the keys, so that retention
// can find all that still names the message.
func (b *batch) cancel(d *delayed) {
	b.end(d, stageCancelled, func(r *record.Record) location {
		keys := record.Properties("").
			With(record.PropertyUniqueKey, r.Properties.Get(record.PropertyUniqueKey)).
			With(record.PropertyKeys, r.Properties.Get(record.PropertyKeys))
		return b.appendNew(&record.Record{Topic: tombstoneTopic, Origin: r.Origin, Properties: keys})
	})
}

// end takes a pending message out of turn to its last stage. record stores what
// stands for that in the commit log, given the parked record.
func (b *batch) end(d *delayed, last stage, record func(*record.Record) location) {
	b.unschedule(d)
	b.finish(d, last, record)
	b.put(delayedKey(d.id), d.code)
}

// finish is end for a message that waits nowhere any more. It does not store d.
func (b *batch) finish(d *delayed, last stage, record func(*record.Record) location) {
	var ok bool
	r := &b.parked
	if *r, ok = b.read(d.at); !ok {
		return
	}
	b.pendingBytes -= int64(d.at.Size)
	b.unkeep(d.at)
	if last == stageDelivered {
		b.tally(d.level).delivered++
	} else {
		b.tally(d.level).cancelled++
	}
	for word := range r.Properties.Keys() {
		b.delete(wordKey(spacePendingKey, d.topic, word).add(d.id))
	}
	r.Origin = d.id
	*d = delayed{id: d.id, host: r.StoreHost, topic: d.topic, due: d.due, stage: last, ended: b.now}
	d.at = record(r)
	b.noteEnd(d, r)
}

func (b *batch) noteEnd(d *delayed, r *record.Record) {
	for word := range r.Properties.Keys() {
		b.put(wordKey(spaceLastEnded, d.topic, word), number(&d.id))
	}
}
