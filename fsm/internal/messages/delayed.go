package messages

import (
	"fmt"
	"net/netip"
	"strconv"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// stage is where a delayed message is in its life. It starts in one of the first
// three, may become a timer, and ends exactly once, in one of the last two.
type stage int

// The stages. Their numbers are stored.
const (
	StageTimer stage = iota
	StageLevel
	StageHalf
	StageDelivered
	StageCancelled
)

// PendingStages are those in which a message waits.
var PendingStages = [...]stage{StageTimer, StageLevel, StageHalf}

// Delayed is the index's entry for a delayed message. Whatever would cancel or
// move the message goes through it, and takes it out of its release order.
// That is why they cannot both win.
type Delayed struct {
	ID    int64          // the position at which it was first parked
	Host  netip.AddrPort // with ID, makes its message id
	topic store.TopicID
	Stage stage
	Due   int64

	// At is its parked record while it is pending, and afterwards the record of
	// its end: the delivered copy, or a tombstone. The entry goes with that.
	At commitlog.Location

	// Ended is the log's time at its end.
	Ended int64

	// In StageLevel, its place in that level's queue.
	Level  int
	offset int64

	// In StageHalf, when to ask its producer next, and how often one was asked.
	checkAt int64
	Checks  int
}

func (d *Delayed) Code(c *codec.Codec) {
	codec.Host(c, &d.Host)
	codec.Int(c, &d.topic)
	codec.Int(c, &d.Stage)
	codec.Int(c, &d.Due)
	store.CodeLocation(c, &d.At)
	codec.Int(c, &d.Ended)
	codec.Int(c, &d.Level)
	codec.Int(c, &d.offset)
	codec.Int(c, &d.checkAt)
	codec.Int(c, &d.Checks)
}

// Pending reports whether the message has yet to end.
func (d *Delayed) Pending() bool { return d.Stage < StageDelivered }

// State returns the stage as users are told of it.
func (d *Delayed) State() transport.State {
	return [...]transport.State{
		StageTimer: transport.StatePending, StageLevel: transport.StatePending, StageHalf: transport.StateUndecided,
		StageDelivered: transport.StateDelivered, StageCancelled: transport.StateCancelled,
	}[d.Stage]
}

func delayedKey(id int64) store.Key { return store.Draft(store.SpaceDelayed, 8).Add(id) }

// GetDelayed looks for a message's entry, and brings it up to date with any release.
func GetDelayed(r store.Reader, id int64) (d Delayed, found bool, err error) {
	return new(releaseRun).getDelayed(r, id)
}

func (r *releaseRun) getDelayed(index store.Reader, id int64) (d Delayed, found bool, err error) {
	d.ID = id
	if found, err = store.Get(index, delayedKey(id), d.Code); found && err == nil {
		err = r.update(index, &d)
	}
	return d, found, err
}

// ListedDelayed reads an entry that another part of the index names.
func ListedDelayed(r store.Reader, id int64) (Delayed, error) {
	d, found, err := GetDelayed(r, id)
	if err == nil && !found {
		err = fmt.Errorf("the index lacks the delayed message %d", id)
	}
	return d, err
}

// Delayed is [GetDelayed] within the batch.
func (b *Batch) Delayed(id int64) (Delayed, bool) {
	d, found, err := b.lastRun.getDelayed(b.Writes, id)
	return d, b.OK(err) && found
}

// DueOrder sorts a topic's messages in one stage by due time, and then by id,
// which is the order in which they were accepted.
func DueOrder(topic store.TopicID, s stage) store.Key {
	return append(store.Draft(store.SpaceDue, 21).AddTopic(topic), byte(s))
}

func (d *Delayed) dueKey() store.Key { return DueOrder(d.topic, d.Stage).Add(d.Due).Add(d.ID) }

// DueOf returns the due time in a key of a [DueOrder].
func DueOf(k store.Key) int64 { return k.Int64At(len(k) - 16) }

// IDOf returns the id that ends every key that lists delayed messages.
func IDOf(k store.Key) int64 { return k.Int64At(len(k) - 8) }

// park stores r, which will wait as d says and then go to a queue of t.
func (b *Batch) park(t *store.Topic, queue int32, r *record.Record, d Delayed) {
	r.Properties = r.Properties.
		With(record.PropertyRealTopic, t.Name).
		With(record.PropertyRealQueue, strconv.Itoa(int(queue)))
	r.Topic = transport.TimerTopic
	if d.Stage == StageLevel {
		d.offset = b.Bounds.Get(LevelRef(d.Level)).Max
		r.Topic, r.QueueID, r.QueueOffset = transport.ScheduleTopic, LevelRef(d.Level).ID, d.offset
	}
	d.At = b.AppendNew(r)
	d.ID, d.Host, d.topic = r.Position, r.StoreHost, t.ID

	b.PendingBytes += int64(d.At.Size)
	b.Put(uniqueKeyOf(t.ID, r).Add(d.ID), codec.Nothing)
	for word := range r.Properties.Keys() {
		b.Put(store.WordKey(store.SpacePendingKey, t.ID, word).Add(d.ID), codec.Nothing)
	}
	if b.Version >= command.Version2 && r.Properties.CountKeys() > command.OrdinaryKeys {
		b.ChangeOptions(t, func(o *store.TopicOptions) { o.ManyKeys = true })
	}
	b.schedule(&d)
}

// schedule puts a pending message where its stage makes it wait.
func (b *Batch) schedule(d *Delayed) {
	b.Put(delayedKey(d.ID), d.Code)
	b.Put(d.dueKey(), store.LocationValue(&d.At))
	b.countPending(d, 1)
	switch d.Stage {
	case StageLevel:
		b.PushSlot(command.LevelQueue(d.Level), LevelRef(d.Level), d.slot())
	case StageHalf:
		b.Put(d.checkKey(), codec.Nothing)
	default:
		b.noteTimer(d)
	}
}

// unschedule undoes schedule, but for the entry itself, which the caller rewrites.
func (b *Batch) unschedule(d *Delayed) {
	b.Delete(d.dueKey())
	b.leave(d)
}

// leave is unschedule for a message whose due key is gone.
func (b *Batch) leave(d *Delayed) {
	b.countPending(d, -1)
	switch d.Stage {
	case StageLevel:
		b.leaveLevel(d)
	case StageHalf:
		b.Delete(d.checkKey())
	default:
		b.staleHeads[d.topic] = struct{}{}
	}
}

// becomeTimer makes a pending message wait for a time, whatever it waited for.
func (b *Batch) becomeTimer(d *Delayed, due int64) {
	b.unschedule(d)
	// Timers that were due at this very instant may have gone, and it must not get ahead of them.
	*d = Delayed{ID: d.ID, Host: d.Host, topic: d.topic, At: d.At, Stage: StageTimer, Due: max(due, b.Now+1)}
	b.schedule(d)
}

// IsParked reports whether a record is one in which a delayed message waits, or waited.
func IsParked(r *record.Record) bool {
	return r.Topic == transport.ScheduleTopic || r.Topic == transport.TimerTopic
}

// CarryForward copies a parked record, if it is that of a pending message. Its id
// and its place in the order of release stay.
func (b *Batch) CarryForward(r *record.Record, at commitlog.Location) {
	d, found := b.Delayed(r.Position)
	if !found || d.At != at {
		return
	}
	d.At = b.Append(r)
	b.Put(delayedKey(d.ID), d.Code)
	b.Put(d.dueKey(), store.LocationValue(&d.At))
	if d.Stage == StageLevel {
		b.Slots(LevelRef(d.Level)).Replace(b.Batch, d.offset, d.slot())
	}
}
