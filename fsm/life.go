package fsm

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxTraceBytes bounds what a search reads of each kind: of the messages that
// are in their queues, and of the delayed ones. It holds one body at a time.
const maxTraceBytes = 8 * record.MaxBodyBytes

// Trace is what the state has of one message in its topic.
type Trace struct {
	// ID is the position at which the message was first stored.
	ID int64
	// ParkedID is the message id that its sender was given, if it was delayed.
	ParkedID string
	State    transport.State

	Accepted time.Time // zero if retention has removed its first record
	Due      time.Time // zero if it was not delayed
	Ended    time.Time // when it entered its queue, or was cancelled

	// Record has no body. It is the one in the queue if the message is
	// delivered, and else the parked one or, failing that, the tombstone.
	Record record.Record

	// Drop is set if the message was removed while a group waited for it.
	Drop *Drop
}

// Traces returns the messages of a topic that have a word as their unique key or
// a business key, or as the message id of their parked record. It returns the
// newest first, and leaves some out if there are more than limit.
func (v *View) Traces(topic, word string, limit int) (traces []Trace, err error) {
	err = v.withTopic(topic, func(in topicReader) (err error) {
		traces, err = in.traces(word, limit)
		return err
	})
	return traces, err
}

func (in topicReader) traces(word string, limit int) ([]Trace, error) {
	traces, err := in.delayedTraces(word, limit)
	if err != nil {
		return nil, err
	}
	enqueued, err := in.enqueuedTraces(word, limit)
	if err != nil {
		return nil, err
	}
	dropped, err := in.droppedTraces(word, limit)
	if err != nil {
		return nil, err
	}
	for _, t := range slices.Concat(enqueued, dropped) {
		traces[t.ID] = t
	}
	newest := slices.SortedFunc(maps.Values(traces), func(a, b Trace) int { return cmp.Compare(b.ID, a.ID) })
	newest = newest[:min(len(newest), limit)]
	for i := range newest {
		if err := in.addParkedDetails(&newest[i]); err != nil {
			return nil, err
		}
	}
	return newest, nil
}

// delayedTraces finds the messages that wait, and those that were cancelled.
func (in topicReader) delayedTraces(word string, limit int) (map[int64]Trace, error) {
	traces := map[int64]Trace{}
	entries, err := in.delayedWith(word, limit)
	quota := Quota{Messages: limit, Bytes: maxTraceBytes}
	for i := len(entries) - 1; err == nil && i >= 0 && quota.spend(entries[i].at.Size); i-- {
		var r record.Record
		r, err = in.readRecord(entries[i].at)
		traces[entries[i].id] = entries[i].trace(r)
	}
	return traces, err
}

// delayedWith returns the last entries, oldest first, among the first maxMatches
// that have a word as their id, and as their key.
func (in topicReader) delayedWith(word string, limit int) (entries []delayed, err error) {
	for _, selector := range []Selector{{ID: word}, {Key: word}} {
		left := maxMatches
		err = errors.Join(err, selector.visit(in.index, in.topic.id, func(d delayed) bool {
			entries, left = append(entries, d), left-1
			return left > 0
		}))
	}
	var last int64
	if found, failure := get(in.index, wordKey(spaceLastEnded, in.topic.id, word), number(&last)); failure != nil || !found {
		err = errors.Join(err, failure)
	} else if d, found, failure := getDelayed(in.index, last); failure != nil || !found {
		err = errors.Join(err, failure)
	} else {
		entries = append(entries, d)
	}
	slices.SortFunc(entries, func(a, b delayed) int { return cmp.Compare(a.id, b.id) })
	return entries[max(len(entries)-limit, 0):], err
}

// trace describes d, given the record at d.at.
func (d *delayed) trace(r record.Record) Trace {
	r.Body = nil
	t := Trace{ID: d.id, ParkedID: record.MessageID(d.host, d.id), State: d.state(), Due: fromNanos(d.due), Record: r}
	if d.at.Position == d.id {
		t.Accepted = time.UnixMilli(r.StoreMillis)
	}
	if !d.pending() {
		t.Ended = time.UnixMilli(r.StoreMillis)
	}
	return t
}

// enqueuedTraces finds the messages that are in their queues.
func (in topicReader) enqueuedTraces(word string, limit int) ([]Trace, error) {
	matches, err := in.findByKey(in.topic.id, KeyQuery{Key: word, UntilMillis: math.MaxInt64, MaxMessages: limit})
	if err != nil {
		return nil, err
	}
	var traces []Trace
	quota := Quota{Messages: limit, Bytes: maxTraceBytes}
	for _, match := range matches {
		if !quota.spend(match.Size) {
			break
		}
		r, err := in.decodedRecordAt(match.Position)
		if errors.Is(err, ErrNotFound) { // it has left its queue
			continue
		} else if err != nil {
			return nil, err
		}
		t, err := in.enqueuedTrace(r)
		if err != nil {
			return nil, err
		}
		traces = append(traces, t)
	}
	return traces, nil
}

func (in topicReader) decodedRecordAt(position int64) (record.Record, error) {
	raw, err := in.recordAt(position)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	return r, err
}

func (in topicReader) enqueuedTrace(r record.Record) (t Trace, err error) {
	r.Body = nil
	stored := time.UnixMilli(r.StoreMillis)
	t = Trace{ID: r.Position, State: transport.StateDelivered, Accepted: stored, Ended: stored, Record: r}
	d, found, err := getDelayed(in.index, r.Origin)
	if found && d.stage == stageDelivered && d.at.Position == r.Position {
		t = d.trace(r)
	}
	return t, err
}

// addParkedDetails adds what only the parked record of an ended message says.
func (in topicReader) addParkedDetails(t *Trace) error {
	if !t.Accepted.IsZero() || t.Ended.IsZero() {
		return nil
	}
	parked, err := in.decodedRecordAt(t.ID)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	t.Accepted, parked.Body = time.UnixMilli(parked.StoreMillis), nil
	if t.State == transport.StateCancelled {
		t.Record = parked
	}
	return nil
}
