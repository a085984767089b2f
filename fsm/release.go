package fsm

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// A line is a level's queue, or a topic's timers. Its messages are released in
// order of due time and id, and nothing joins it ahead of one that has gone.
//
// To rewrite their entries would be most of the cost of a release. So these stay
// as they are, and the line gets a run that says where the messages went. An entry
// that says "pending" is believed only if no run has it.

// release is what a run has of one message.
type release struct {
	id int64
	at location // of the delivered copy
}

// releaseRun is messages that left their line together.
type releaseRun struct {
	key      key // ends in the last one's due time and id
	time     int64
	releases []release
}

func (r *releaseRun) code(c *codec.Codec) {
	codec.Int(c, &r.time)
	codec.List(c, &r.releases, func(c *codec.Codec, r *release) {
		codec.Int(c, &r.id)
		codeLocation(c, &r.at)
	})
}

func (d *delayed) releaseOrder() key {
	if d.stage == stageLevel {
		return draft(spaceReleased, 28).add(int64(d.level)).addTopic(0)
	}
	return draft(spaceReleased, 28).add(0).addTopic(d.topic)
}

// update brings a stored entry up to date with its line. r is the run that was
// read last, which is often the right one again, and is left as the run that has d.
func (r *releaseRun) update(index pebble.Reader, d *delayed) error {
	if d.stage != stageLevel && d.stage != stageTimer || r.end(d) {
		return nil
	}
	return scan(index, span{from: d.releaseOrder().add(d.due).add(d.id), until: d.releaseOrder().end()}, func(k key, value []byte) (bool, error) {
		*r = releaseRun{key: k.grown(0)}
		err := codec.Decode(value, r.code)
		r.end(d)
		return false, err
	})
}

// end marks d as delivered if the run has it.
func (r *releaseRun) end(d *delayed) bool {
	i := slices.IndexFunc(r.releases, func(r release) bool { return r.id == d.id })
	if i >= 0 {
		*d = delayed{id: d.id, host: d.host, topic: d.topic, due: d.due, stage: stageDelivered, at: r.releases[i].at, ended: r.time}
	}
	return i >= 0
}

// forgetRelease deletes the run that was just read for a message, if that was its
// last. Others of the run may have been kept. Their entries are brought up to date
// first, or they would seem pending again.
func (b *batch) forgetRelease(id int64) {
	run := b.lastRun
	if run.key == nil || idOf(run.key) != id {
		return
	}
	for _, other := range run.releases[:len(run.releases)-1] {
		d := delayed{id: other.id}
		if b.get(delayedKey(d.id), d.code) {
			run.end(&d)
			b.put(delayedKey(d.id), d.code)
		}
	}
	b.delete(run.key)
}

// releaseDue releases the messages that are next in one line.
func (b *batch) releaseDue(due []delayed) {
	due = slices.DeleteFunc(due, func(d delayed) bool {
		doomed := b.topicsByID.Get(d.topic).deleting
		if doomed && b.err == nil {
			b.cancel(&d)
		}
		return doomed
	})
	b.unlist(due)
	run := releaseRun{time: b.now}
	for messages := range slices.Chunk(due, maxRun) {
		last := &messages[len(messages)-1]
		run.key, run.releases = last.releaseOrder().add(last.due).add(last.id), run.releases[:0]
		b.each(messages, func(d *delayed) {
			b.released(d.level, fromNanos(d.due))
			b.leave(d)
			b.finish(d, stageDelivered, b.deliver(d))
			run.releases = append(run.releases, release{d.id, d.at})
		})
		b.put(run.key, run.code)
	}
}

// minRangeDeletion is how many keys are worth a range deletion, which Pebble has
// to look at in every read until its next flush.
const minRangeDeletion = 256

// unlist deletes due keys: in one stroke if they are many and no other key lies
// between them, as is so in a burst.
func (b *batch) unlist(due []delayed) {
	if len(due) >= minRangeDeletion && !slices.ContainsFunc(due, func(d delayed) bool { return d.topic != due[0].topic }) {
		all := span{from: due[0].dueKey(), until: due[len(due)-1].dueKey().end()}
		if due[0].stage == stageTimer || b.countKeys(all, len(due)+1) == len(due) { // all levels share one order
			b.deleteAll(all)
			return
		}
	}
	b.each(due, func(d *delayed) { b.delete(d.dueKey()) })
}

func (b *batch) countKeys(within span, most int) (count int) {
	b.ok(scan(b.writes, within, func(key, []byte) (bool, error) {
		count++
		return count < most, nil
	}))
	return count
}
