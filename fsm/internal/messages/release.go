package messages

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// A release order is a level's queue, or a topic's timers. Its messages are released
// by due time and id, and nothing joins it ahead of one that has gone.
//
// To rewrite their entries would be most of the cost of a release. So these stay
// as they are, and the release order gets a run that says where the messages went. An
// entry that says "pending" is believed only if no run has it.

// release is what a run has of one message.
type release struct {
	id int64
	at commitlog.Location // of the delivered copy
}

// releaseRun is messages that left their release order together.
type releaseRun struct {
	key      store.Key // ends in the last one's due time and id
	time     int64
	releases []release
}

func (r *releaseRun) Code(c *codec.Codec) {
	codec.Int(c, &r.time)
	codec.List(c, &r.releases, func(c *codec.Codec, r *release) {
		codec.Int(c, &r.id)
		store.CodeLocation(c, &r.at)
	})
}

func (d *Delayed) releaseOrder() store.Key {
	if d.Stage == StageLevel {
		return store.Draft(store.SpaceReleased, 28).Add(int64(d.Level)).AddTopic(0)
	}
	return store.Draft(store.SpaceReleased, 28).Add(0).AddTopic(d.topic)
}

// update brings a stored entry up to date with its release order. r is the run that
// was read last, which is often the right one again, and is left as the run that has d.
func (r *releaseRun) update(index store.Reader, d *Delayed) error {
	if d.Stage != StageLevel && d.Stage != StageTimer || r.end(d) {
		return nil
	}
	later := store.Span{From: d.releaseOrder().Add(d.Due).Add(d.ID), Until: d.releaseOrder().End()}
	return store.Scan(index, later, func(k store.Key, value []byte) (bool, error) {
		*r = releaseRun{key: k.Grown(0)}
		err := codec.Decode(value, r.Code)
		r.end(d)
		return false, err
	})
}

// end marks d as delivered if the run has it.
func (r *releaseRun) end(d *Delayed) bool {
	i := slices.IndexFunc(r.releases, func(r release) bool { return r.id == d.ID })
	if i >= 0 {
		*d = Delayed{ID: d.ID, Host: d.Host, topic: d.topic, Due: d.Due, Stage: StageDelivered, At: r.releases[i].at, Ended: r.time}
	}
	return i >= 0
}

// forgetRelease deletes the run that was just read for a message, if that was its
// last. Others of the run may have been kept. Their entries are brought up to date
// first, or they would seem pending again.
func (b *Batch) forgetRelease(id int64) {
	run := b.lastRun
	if run.key == nil || IDOf(run.key) != id {
		return
	}
	for _, other := range run.releases[:len(run.releases)-1] {
		d := Delayed{ID: other.id}
		if b.Get(delayedKey(d.ID), d.Code) {
			run.end(&d)
			b.Put(delayedKey(d.ID), d.Code)
		}
	}
	b.Delete(run.key)
}

// releaseDue releases the messages that are next in one release order.
func (b *Batch) releaseDue(due []Delayed) {
	due = slices.DeleteFunc(due, func(d Delayed) bool {
		deleting := b.TopicsByID.Get(d.topic).Deleting
		if deleting && b.Err == nil {
			b.Cancel(&d)
		}
		return deleting
	})
	b.unlist(due)
	run := releaseRun{time: b.Now}
	for messages := range slices.Chunk(due, store.MaxRun) {
		last := &messages[len(messages)-1]
		run.key, run.releases = last.releaseOrder().Add(last.Due).Add(last.ID), run.releases[:0]
		b.Each(messages, func(d *Delayed) {
			b.observeRelease(d)
			b.leave(d)
			b.finish(d, StageDelivered, b.deliver)
			run.releases = append(run.releases, release{d.ID, d.At})
		})
		b.Put(run.key, run.Code)
	}
}

// observeRelease reports a message as due from when its topic's pace let it go, so that
// a wait which an operator has asked for does not look like a fault.
func (b *Batch) observeRelease(d *Delayed) {
	b.released(d.Level, nanos.Time(max(d.Due, b.TopicsByID.Get(d.topic).Options.Pace.NotBefore)))
}

// MinRangeDeletion is how many keys are worth a range deletion, which Pebble has
// to look at in every read until its next flush.
const MinRangeDeletion = 256

// unlist deletes due keys: as one range if they are many and no other key lies
// between them, as is so in a burst.
func (b *Batch) unlist(due []Delayed) {
	if len(due) >= MinRangeDeletion && !slices.ContainsFunc(due, func(d Delayed) bool { return d.topic != due[0].topic }) {
		all := store.Span{From: due[0].dueKey(), Until: due[len(due)-1].dueKey().End()}
		if due[0].Stage == StageTimer || b.countKeys(all, len(due)+1) == len(due) { // all levels share one DueOrder
			b.DeleteAll(all)
			return
		}
	}
	b.Each(due, func(d *Delayed) { b.Delete(d.dueKey()) })
}

func (b *Batch) countKeys(within store.Span, most int) (count int) {
	b.OK(store.Scan(b.Writes, within, func(store.Key, []byte) (bool, error) {
		count++
		return count < most, nil
	}))
	return count
}

// SpendOnParked is SpendOn for a pending message. Reading each one twice would
// slow every release, so it is done only in topics that have had many keys.
func (b *Batch) SpendOnParked(q *command.Quota, of store.TopicID, at commitlog.Location) bool {
	if !b.TopicsByID.Get(of).Options.ManyKeys {
		return q.Spend(at.Size)
	}
	r, ok := b.Read(at)
	return ok && q.SpendOn(&r, at.Size)
}

// HoldReleases applies a [command.HoldReleases].
func HoldReleases(b *Batch, h *command.HoldReleases) command.Result {
	b.ReleasesHeld = h.Hold
	b.Wake(store.MetadataSubject)
	return command.Result{}
}
