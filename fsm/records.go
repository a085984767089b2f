package fsm

import (
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/commitlog"
	"github.com/tminusmq/tminus/transport/record"
)

// The index lists every record of the commit log by its position. That list is
// what proves a record whole, and what the sweep walks.

type location = commitlog.Location

func codeLocation(c *codec.Codec, at *location) {
	codec.Int(c, &at.Position)
	codec.Int(c, &at.Size)
	codec.Int(c, &at.Checksum)
}

func locationValue(at *location) codec.Func { return func(c *codec.Codec) { codeLocation(c, at) } }

var recordList = list[location]{newKey(spaceRecord), func(at *location) int64 { return at.Position }, codeLocation}

// scanRecords visits the records from a position on that the state needs, or that
// the sweep has yet to reach, in the order in which they lie in the log.
func scanRecords(index pebble.Reader, p progress, from int64, visit func(location) (bool, error)) (err error) {
	more := true
	err = scanKept(index, from, p.logStart, func(at location) (_ bool, err error) {
		more, err = visit(at)
		return more, err
	})
	if err != nil || !more {
		return err
	}
	return recordList.scan(index, max(from, p.logStart), p.logEnd, func(at *location) (bool, error) { return visit(*at) })
}

// findRecord looks for the record that was stored at a position, in a log that
// has been swept up to start.
func findRecord(r pebble.Reader, start, position int64) (at location, found bool, err error) {
	if position < 0 {
		return at, false, nil
	}
	if position < start {
		if found, err = get(r, keptKey(position), locationValue(&at)); found || err != nil {
			return at, found, err
		}
		found, err = get(r, movedKey(position), locationValue(&at))
		return at, found, err
	}
	err = recordList.scan(r, position, position+1, func(listed *location) (bool, error) {
		at, found = *listed, true
		return false, nil
	})
	return at, found, err
}

// appendNew stores a record, and fills in where and when.
func (b *batch) appendNew(r *record.Record) location {
	r.Position, r.StoreHost = b.log.End(), b.host
	return b.append(r)
}

// append stores a record as it is, but for its store time.
func (b *batch) append(r *record.Record) location {
	r.StoreMillis = millisOf(b.now)
	return b.appendAsIs(r)
}

func (b *batch) appendAsIs(r *record.Record) location {
	b.recordBuf = r.Append(b.recordBuf[:0])
	at, err := b.log.Append(b.recordBuf, b.settings.segmentBytes)
	b.ok(err)
	if b.open.records = append(b.open.records, at); len(b.open.records) == maxRun {
		b.records()
	}
	return at
}

// read returns a record whose body lasts until the next read.
func (b *batch) read(at location) (r record.Record, ok bool) {
	raw, err := b.reader.Read(at)
	if err == nil {
		r, _, err = record.Decode(raw)
	}
	return r, b.ok(err)
}

// readRaw appends a record to dst, from its copy if retention has moved it.
func (s *readState) readRaw(dst []byte, at location) ([]byte, error) {
	extended, err := s.log.Read(dst, at)
	if !errors.Is(err, commitlog.ErrDropped) {
		return extended, err
	}
	moved, err := get(s.index, movedKey(at.Position), locationValue(&at))
	if err != nil {
		return nil, err
	}
	if !moved {
		return nil, fmt.Errorf("%w: retention has removed the message at position %d", ErrNotFound, at.Position)
	}
	return s.log.Read(dst, at)
}

func (s *readState) readRecord(at location) (record.Record, error) {
	raw, err := s.readRaw(nil, at)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	return r, err
}

// RecordAt returns the message that was stored at a position in the commit log,
// even if retention has moved it. One that has left its queue is not found, and
// neither is anything of a deleted topic.
func (v *View) RecordAt(position int64) ([]byte, error) {
	return read(v, func(st *readState) ([]byte, error) { return st.recordAt(position) })
}

func (s *readState) recordAt(position int64) ([]byte, error) {
	raw, err := s.messageAt(position)
	if err == nil && raw == nil {
		err = fmt.Errorf("%w: no message starts at position %d of the commit log, or it has been removed", ErrNotFound, position)
	}
	return raw, err
}

// messageAt returns nil if there is none.
func (s *readState) messageAt(position int64) ([]byte, error) {
	d, found, err := getDelayed(s.index, position)
	at := d.at
	if err == nil && (!found || !d.pending()) {
		at, found, err = findRecord(s.index, s.logStart, position)
	}
	if err != nil || !found {
		return nil, err
	}
	raw, err := s.readRaw(nil, at)
	if err != nil {
		return nil, err
	}
	r, _, err := record.Decode(raw)
	if err != nil || r.Position != position { // a copy has no id of its own
		return nil, err
	}
	var t *topic
	if isParked(&r) {
		t = s.topics.Get(r.Properties.Get(record.PropertyRealTopic))
		found = t != nil && position >= t.since
	} else {
		t, found, err = s.queueOf(s.index, &r)
	}
	if err != nil || !found || t.deleting {
		return nil, err
	}
	return raw, nil
}
