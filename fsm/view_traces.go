package fsm

import (
	"errors"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// Trace is what the state has of one message in its topic.
type Trace struct {
	Topic string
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

func (in topicReader) decodedRecordAt(position int64) (record.Record, error) {
	raw, err := messages.RecordAt(in.ReadState, position)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	return r, err
}

func (in topicReader) delayedTrace(d *messages.Delayed) (Trace, error) {
	if d.Stage == messages.StageDelivered {
		return in.enqueuedTrace(d.At.Position)
	}
	r, err := in.ReadRecord(d.At)
	return traceOf(d, r), err
}

// enqueuedTrace fails with [command.ErrNotFound] if the message has left its queue.
func (in topicReader) enqueuedTrace(position int64) (t Trace, err error) {
	r, err := in.decodedRecordAt(position)
	if err != nil {
		return t, err
	}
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

func (in topicReader) droppedTrace(at commitlog.Location) (Trace, error) {
	r, err := in.ReadRecord(at)
	if err != nil {
		return Trace{}, err
	}
	var d retention.DropBody
	err = codec.Decode(r.Body, d.Code)
	r.Topic, r.Position, r.StoreHost, r.StoreMillis, r.Body = in.topic.Name, d.Position, d.Host, d.StoreMillis, nil
	t := Trace{ID: d.Position, State: transport.StateDelivered, Ended: time.UnixMilli(d.StoreMillis), Record: r, Drop: &d.Drop}
	if d.ParkedID == "" {
		t.Accepted = t.Ended
	} else {
		t.ID, t.ParkedID, t.Due = d.Origin, d.ParkedID, nanos.Time(d.Due)
	}
	return t, err
}
