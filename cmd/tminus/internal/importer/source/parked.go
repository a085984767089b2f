package source

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/tminusmq/tminus/transport/record"
)

// The properties by which RocketMQ keeps track of a timer.
const (
	propertySlot     = "TIMER_OUT_MS" // the start of the slot, which is before the due time
	propertyRolls    = "TIMER_ROLL_TIMES"
	propertyRecalls  = "TIMER_DEL_UNIQKEY"
	propertyEnqueued = "TIMER_ENQUEUE_MS"
	propertyDequeued = "TIMER_DEQUEUE_MS"
)

func number(r *record.Record, property string) int64 {
	n, _ := strconv.ParseInt(r.Properties.Get(property), 10, 64)
	return n
}

// Destination returns the topic and the queue that a parked record was sent to.
func Destination(parked *record.Record) (topic string, queue int32) {
	return parked.Properties.Get(record.PropertyRealTopic), int32(max(number(parked, record.PropertyRealQueue), 0))
}

// WasDelayed reports whether a record in a queue may have been released into it.
func WasDelayed(r *record.Record) bool {
	return number(r, record.PropertyDelayLevel) > 0 || number(r, propertySlot) > 0
}

// Fingerprint returns what a parked record shares with its copies, the released one
// too. RocketMQ links them by nothing else: a unique key is also that of each retry.
func (b *Broker) Fingerprint(r *record.Record, queue int32) string {
	hash, p := sha256.New(), r.Properties
	fmt.Fprintf(hash, "%q %q %d %d %v %d %d %d %q %q %q ", b.Cluster, b.Name, queue, r.BornMillis, r.BornHost, r.ReconsumeTimes,
		number(r, record.PropertyDelayLevel), number(r, propertySlot),
		p.Get(record.PropertyUniqueKey), p.Get(record.PropertyKeys), p.Get(record.PropertyTags))
	hash.Write(r.Body)
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:16])
}

// WithoutTimerState returns a record's properties less those that would make RocketMQ
// deliver it at once, should a consumer send it there with a new delay.
func WithoutTimerState(p record.Properties) record.Properties {
	return p.Without(propertySlot, propertyRolls, propertyEnqueued, propertyDequeued)
}

// DueMillis returns when a record that is parked at this level is due.
func (l Level) DueMillis(parked *record.Record) int64 {
	return parked.StoreMillis + l.Delay.Milliseconds()
}

// TimerID is what a recall names: all the timers with one unique key in one slot.
type TimerID struct {
	Topic, UniqueKey string
	SlotMillis       int64
}

// Timer is a record of the timers' queue.
type Timer struct {
	ID        TimerID
	DueMillis int64 // for a recall, the end of its slot
	Pending   bool  // its slot has yet to be released
	Recall    bool  // it is no message, and cancels those with its ID
	Rolled    bool  // a far-off timer is written again every two days
}

// Timer interprets a record of the timers' queue.
func (w *Wheel) Timer(r *record.Record) Timer {
	topic, _ := Destination(r)
	slot := number(r, propertySlot)
	t := Timer{
		ID: TimerID{topic, r.Properties.Get(record.PropertyUniqueKey), slot}, DueMillis: slot + w.SlotMillis,
		Pending: slot >= w.ReadMillis || r.QueueOffset >= w.Taken, Rolled: number(r, propertyRolls) > 0,
	}
	if key, isRecall := r.Properties.Lookup(propertyRecalls); isRecall {
		t.ID.UniqueKey, t.Recall = strings.TrimPrefix(key, topic+"+"), true
	} else if asked := askedMillis(r); asked > slot {
		t.DueMillis = min(t.DueMillis, asked)
	}
	return t
}

// askedMillis is never before the time that the producer asked for. A delay began
// before its record was stored: just before, or long before if that was rolled.
func askedMillis(r *record.Record) int64 {
	if _, set := r.Properties.Lookup(record.PropertyDelaySeconds); set {
		return r.StoreMillis + 1000*number(r, record.PropertyDelaySeconds)
	}
	if _, set := r.Properties.Lookup(record.PropertyDelayMillis); set {
		return r.StoreMillis + number(r, record.PropertyDelayMillis)
	}
	return number(r, record.PropertyDueMillis)
}
