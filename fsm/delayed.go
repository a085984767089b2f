package fsm

import (
	"fmt"
	"net/netip"
	"strconv"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// stage is where a delayed message is in its life. It starts in one of the first
// three, may become a timer, and ends exactly once, in one of the last two.
type stage int

const (
	stageTimer stage = iota
	stageLevel
	stageHalf
	stageDelivered
	stageCancelled
)

var pendingStages = [...]stage{stageTimer, stageLevel, stageHalf}

// delayed is the index's entry for a delayed message. Whatever would cancel or
// move the message goes through it, and takes it out of the line from which it
// would be released. That is why they cannot both win.
type delayed struct {
	id    int64          // the position at which it was first parked
	host  netip.AddrPort // with id, makes its message id
	topic topicID
	stage stage
	due   int64

	// at is its parked record while it is pending, and afterwards the record of
	// its end: the delivered copy, or a tombstone. The entry goes with that.
	at location

	// ended is the log's time at its end.
	ended int64

	// In stageLevel, its place in that level's queue.
	level  int
	offset int64

	// In stageHalf, when to ask its producer next, and how often one was asked.
	checkAt int64
	checks  int
}

func (d *delayed) code(c *codec.Codec) {
	codec.Host(c, &d.host)
	codec.Int(c, &d.topic)
	codec.Int(c, &d.stage)
	codec.Int(c, &d.due)
	codeLocation(c, &d.at)
	codec.Int(c, &d.ended)
	codec.Int(c, &d.level)
	codec.Int(c, &d.offset)
	codec.Int(c, &d.checkAt)
	codec.Int(c, &d.checks)
}

func (d *delayed) pending() bool { return d.stage < stageDelivered }

func (d *delayed) state() transport.State {
	return [...]transport.State{
		stageTimer: transport.StatePending, stageLevel: transport.StatePending, stageHalf: transport.StateUndecided,
		stageDelivered: transport.StateDelivered, stageCancelled: transport.StateCancelled,
	}[d.stage]
}

func delayedKey(id int64) key { return draft(spaceDelayed, 8).add(id) }

func getDelayed(r pebble.Reader, id int64) (d delayed, found bool, err error) {
	return new(releaseRun).getDelayed(r, id)
}

func (r *releaseRun) getDelayed(index pebble.Reader, id int64) (d delayed, found bool, err error) {
	d.id = id
	if found, err = get(index, delayedKey(id), d.code); found && err == nil {
		err = r.update(index, &d)
	}
	return d, found, err
}

// listedDelayed reads an entry that another part of the index names.
func listedDelayed(r pebble.Reader, id int64) (delayed, error) {
	d, found, err := getDelayed(r, id)
	if err == nil && !found {
		err = fmt.Errorf("the index lacks the delayed message %d", id)
	}
	return d, err
}

func (b *batch) delayed(id int64) (delayed, bool) {
	d, found, err := b.lastRun.getDelayed(b.writes, id)
	return d, b.ok(err) && found
}

// dueOrder sorts a topic's messages in one stage by due time, and then by id,
// which is the order in which they were accepted.
func dueOrder(topic topicID, s stage) key {
	return append(draft(spaceDue, 21).addTopic(topic), byte(s))
}

func (d *delayed) dueKey() key { return dueOrder(d.topic, d.stage).add(d.due).add(d.id) }

func dueOf(k key) int64 { return k.int64At(len(k) - 16) }

// idOf returns the id that ends every key that lists delayed messages.
func idOf(k key) int64 { return k.int64At(len(k) - 8) }

// tally counts the messages of a level or, as level 0, all the others.
type tally struct {
	pending, delivered, cancelled int64
}

func (t *tally) code(c *codec.Codec) {
	codec.Int(c, &t.pending)
	codec.Int(c, &t.delivered)
	codec.Int(c, &t.cancelled)
}

func (s *store) loadTally(k key, value []byte) error {
	return codec.Decode(value, s.tallies[k.uint32At(1)].code)
}

func (b *batch) tally(level int) *tally {
	if len(b.counted) == 0 { // readers have the array of the last batch
		b.tallies = new(*b.tallies)
	}
	b.counted[level] = struct{}{}
	return &b.tallies[level]
}

// park stores r, which will wait as d says and then go to a queue of t.
func (b *batch) park(t *topic, queue int32, r *record.Record, d delayed) {
	r.Properties = r.Properties.
		With(record.PropertyRealTopic, t.Name).
		With(record.PropertyRealQueue, strconv.Itoa(int(queue)))
	r.Topic = transport.TimerTopic
	if d.stage == stageLevel {
		d.offset = b.bounds.Get(levelRef(d.level)).Max
		r.Topic, r.QueueID, r.QueueOffset = transport.ScheduleTopic, levelRef(d.level).id, d.offset
	}
	d.at = b.appendNew(r)
	d.id, d.host, d.topic = r.Position, r.StoreHost, t.id

	b.pendingBytes += int64(d.at.Size)
	b.put(uniqueKeyOf(t.id, r).add(d.id), nothing)
	for word := range r.Properties.Keys() {
		b.put(wordKey(spacePendingKey, t.id, word).add(d.id), nothing)
	}
	if b.version >= version2 && r.Properties.CountKeys() > OrdinaryKeys {
		b.changeOptions(t, func(o *topicOptions) { o.manyKeys = true })
	}
	b.schedule(&d)
}

// schedule puts a pending message where its stage makes it wait.
func (b *batch) schedule(d *delayed) {
	b.put(delayedKey(d.id), d.code)
	b.put(d.dueKey(), locationValue(&d.at))
	b.tally(d.level).pending++
	switch d.stage {
	case stageLevel:
		b.pushSlot(LevelQueue(d.level), levelRef(d.level), d.slot())
	case stageHalf:
		b.put(d.checkKey(), nothing)
	default:
		b.noteTimer(d)
	}
}

// unschedule undoes schedule, but for the entry itself, which the caller rewrites.
func (b *batch) unschedule(d *delayed) {
	b.delete(d.dueKey())
	b.leave(d)
}

// leave is unschedule for a message whose due key is gone.
func (b *batch) leave(d *delayed) {
	b.tally(d.level).pending--
	switch d.stage {
	case stageLevel:
		b.leaveLevel(d)
	case stageHalf:
		b.delete(d.checkKey())
	default:
		b.staleHeads[d.topic] = struct{}{}
	}
}

// becomeTimer makes a pending message wait for a time, whatever it waited for.
func (b *batch) becomeTimer(d *delayed, due int64) {
	b.unschedule(d)
	// Timers that were due at this very instant may have gone, and it must not get ahead of them.
	*d = delayed{id: d.id, host: d.host, topic: d.topic, at: d.at, stage: stageTimer, due: max(due, b.now+1)}
	b.schedule(d)
}
