package store

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/transport/record"
)

// The index lists every record of the commit log by its position. That list is
// what proves a record whole, and what the sweep walks.

// CodeLocation describes a location's fields.
func CodeLocation(c *codec.Codec, at *commitlog.Location) {
	codec.Int(c, &at.Position)
	codec.Int(c, &at.Size)
	codec.Int(c, &at.Checksum)
}

// LocationValue describes a value that is one location.
func LocationValue(at *commitlog.Location) codec.Func {
	return func(c *codec.Codec) { CodeLocation(c, at) }
}

// RecordList is the list of the commit log's records.
var RecordList = list[commitlog.Location]{NewKey(SpaceRecord), func(at *commitlog.Location) int64 { return at.Position }, CodeLocation}

// ScanRecords visits the records from a position on that the state needs, or that
// the sweep has yet to reach, in the order in which they lie in the log.
func ScanRecords(index Reader, p Progress, from int64, visit func(commitlog.Location) (bool, error)) (err error) {
	more := true
	err = ScanKept(index, from, p.LogStart, func(at commitlog.Location) (_ bool, err error) {
		more, err = visit(at)
		return more, err
	})
	if err != nil || !more {
		return err
	}
	return RecordList.Scan(index, max(from, p.LogStart), p.LogEnd, func(at *commitlog.Location) (bool, error) { return visit(*at) })
}

// FindRecord looks for the record that was stored at a position, in a log that
// has been swept up to start.
func FindRecord(r Reader, start, position int64) (at commitlog.Location, found bool, err error) {
	if position < 0 {
		return at, false, nil
	}
	if position < start {
		if found, err = Get(r, keptKey(position), LocationValue(&at)); found || err != nil {
			return at, found, err
		}
		found, err = Get(r, MovedKey(position), LocationValue(&at))
		return at, found, err
	}
	err = RecordList.Scan(r, position, position+1, func(listed *commitlog.Location) (bool, error) {
		at, found = *listed, true
		return false, nil
	})
	return at, found, err
}

// AppendNew stores a record, and fills in where and when.
func (b *Batch) AppendNew(r *record.Record) commitlog.Location {
	r.Position, r.StoreHost = b.Log.End(), b.Host
	return b.Append(r)
}

// Append stores a record as it is, but for its store time.
func (b *Batch) Append(r *record.Record) commitlog.Location {
	r.StoreMillis = nanos.Millis(b.Now)
	return b.AppendAsIs(r)
}

// AppendAsIs stores a record unchanged.
func (b *Batch) AppendAsIs(r *record.Record) commitlog.Location {
	at, err := b.Log.Append(r.Append, b.Settings.SegmentBytes)
	b.OK(err)
	b.open.records = append(b.open.records, at)
	if len(b.open.records) == MaxRun {
		b.Records()
	}
	return at
}

// Read returns a record whose body lasts until the next read.
func (b *Batch) Read(at commitlog.Location) (r record.Record, ok bool) {
	raw, err := b.logReader.Read(at)
	if err == nil {
		r, _, err = record.Decode(raw)
	}
	return r, b.OK(err)
}

// ReadRaw appends a record to dst, from its copy if retention has moved it.
func (s *ReadState) ReadRaw(dst []byte, at commitlog.Location) ([]byte, error) {
	extended, err := s.Log.Read(dst, at)
	if !errors.Is(err, commitlog.ErrDropped) {
		return extended, err
	}
	moved, err := Get(s.Index, MovedKey(at.Position), LocationValue(&at))
	if err != nil {
		return nil, err
	}
	if !moved {
		return nil, fmt.Errorf("%w: retention has removed the message at position %d", command.ErrNotFound, at.Position)
	}
	return s.Log.Read(dst, at)
}

// ReadRecord is [ReadState.ReadRaw], decoded.
func (s *ReadState) ReadRecord(at commitlog.Location) (record.Record, error) {
	raw, err := s.ReadRaw(nil, at)
	if err != nil {
		return record.Record{}, err
	}
	r, _, err := record.Decode(raw)
	return r, err
}
