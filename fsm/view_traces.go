package fsm

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/fsm/internal/store"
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
	Drop *command.Drop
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
	quota := command.Quota{Messages: limit, Bytes: maxTraceBytes}
	for i := len(entries) - 1; err == nil && i >= 0 && quota.Spend(entries[i].At.Size); i-- {
		var r record.Record
		r, err = in.ReadRecord(entries[i].At)
		traces[entries[i].ID] = traceOf(&entries[i], r)
	}
	return traces, err
}

// delayedWith returns the last entries, oldest first, among the first MaxMatches
// that have a word as their id, and as their key.
func (in topicReader) delayedWith(word string, limit int) (entries []messages.Delayed, err error) {
	for _, selector := range []command.Selector{{ID: word}, {Key: word}} {
		left := messages.MaxMatches
		err = errors.Join(err, messages.VisitSelected(selector, in.Index, in.topic.ID, func(d messages.Delayed) bool {
			entries, left = append(entries, d), left-1
			return left > 0
		}))
	}
	last, found, lastErr := messages.LastEnded(in.Index, in.topic.ID, word)
	if found {
		entries = append(entries, last)
	}
	slices.SortFunc(entries, func(a, b messages.Delayed) int { return cmp.Compare(a.ID, b.ID) })
	return entries[max(len(entries)-limit, 0):], errors.Join(err, lastErr)
}

// traceOf describes d, given the record at d.at.
func traceOf(d *messages.Delayed, r record.Record) Trace {
	r.Body = nil
	t := Trace{ID: d.ID, ParkedID: record.MessageID(d.Host, d.ID), State: d.State(), Due: nanos.Time(d.Due), Record: r}
	if d.At.Position == d.ID {
		t.Accepted = time.UnixMilli(r.StoreMillis)
	}
	if !d.Pending() {
		t.Ended = time.UnixMilli(r.StoreMillis)
	}
	return t
}

// enqueuedTraces finds the messages that are in their queues.
func (in topicReader) enqueuedTraces(word string, limit int) ([]Trace, error) {
	matches, err := findByKey(in.ReadState, in.topic.ID, KeyQuery{Key: word, UntilMillis: math.MaxInt64, MaxMessages: limit})
	if err != nil {
		return nil, err
	}
	var traces []Trace
	quota := command.Quota{Messages: limit, Bytes: maxTraceBytes}
	for _, match := range matches {
		if !quota.Spend(match.Size) {
			break
		}
		r, err := in.decodedRecordAt(match.Position)
		if errors.Is(err, command.ErrNotFound) { // it has left its queue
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
	raw, err := messages.RecordAt(in.ReadState, position)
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
	d, found, err := messages.GetDelayed(in.Index, r.Origin)
	if found && d.Stage == messages.StageDelivered && d.At.Position == r.Position {
		t = traceOf(&d, r)
	}
	return t, err
}

// addParkedDetails adds what only the parked record of an ended message says.
func (in topicReader) addParkedDetails(t *Trace) error {
	if !t.Accepted.IsZero() || t.Ended.IsZero() {
		return nil
	}
	parked, err := in.decodedRecordAt(t.ID)
	if errors.Is(err, command.ErrNotFound) {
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

// droppedTraces finds the last messages of a topic that had a word, and were dropped.
func (in topicReader) droppedTraces(word string, limit int) (traces []Trace, err error) {
	newest := store.Prefixed(store.WordKey(store.SpaceDropped, in.topic.ID, word))
	newest.Backward = true
	err = store.Scan(in.Index, newest, func(_ store.Key, value []byte) (bool, error) {
		var at commitlog.Location
		if err := codec.Decode(value, store.LocationValue(&at)); err != nil {
			return false, err
		}
		r, err := in.ReadRecord(at)
		if err != nil {
			return false, err
		}
		t, err := droppedTrace(in.topic.Name, r)
		traces = append(traces, t)
		return len(traces) < limit, err
	})
	return traces, err
}

func droppedTrace(topic string, r record.Record) (Trace, error) {
	var d retention.DropBody
	err := codec.Decode(r.Body, d.Code)
	r.Topic, r.Position, r.StoreHost, r.StoreMillis, r.Body = topic, d.Position, d.Host, d.StoreMillis, nil
	t := Trace{ID: d.Position, State: transport.StateDelivered, Ended: time.UnixMilli(d.StoreMillis), Record: r, Drop: &d.Drop}
	if d.ParkedID == "" {
		t.Accepted = t.Ended
	} else {
		t.ID, t.ParkedID, t.Due = d.Origin, d.ParkedID, nanos.Time(d.Due)
	}
	return t, err
}
