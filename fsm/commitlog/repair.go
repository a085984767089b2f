package commitlog

import (
	"errors"
	"fmt"
	"os"

	"github.com/tminusmq/tminus/internal/damage"
)

// Repairer knows where else a log's records are.
type Repairer interface {
	// Fetch returns another copy of a record, which at.Holds.
	Fetch(at Location) ([]byte, error)
	// Repaired is told of each record that was written back, and what was wrong.
	Repaired(cause error)
}

// DamagedRecordError says that a record is damaged, and no sound copy was found.
// All other records can still be read.
type DamagedRecordError struct {
	// BlocksAppends is set if a [Reader] needed the record.
	BlocksAppends bool

	cause error
}

func (e *DamagedRecordError) Error() string { return e.cause.Error() }
func (e *DamagedRecordError) Unwrap() error { return e.cause }

// RepairFrom has reads replace a damaged record. It must precede them.
func (l *Log) RepairFrom(r Repairer) { l.repairer = r }

// repair reads a record that has failed to be read once, and replaces it if need be.
func (l *Log) repair(record []byte, at Location) error {
	l.repairMu.Lock()
	defer l.repairMu.Unlock()
	cause := l.readInto(record, at) // another reader may have repaired it by now
	if !damage.Is(cause) || errors.Is(cause, os.ErrNotExist) {
		return cause
	}
	if l.repairer == nil {
		return &DamagedRecordError{cause: cause}
	}
	sound, err := l.repairer.Fetch(at)
	if err == nil && !at.Holds(sound) {
		err = errors.New("the copy fails its checksum too")
	}
	if err != nil {
		// Not wrapped: a peer's error says nothing about this disk.
		return &DamagedRecordError{cause: fmt.Errorf("%w, and no peer gave a sound copy: %s", cause, err.Error())}
	}
	if err := l.writeBack(sound, at); err != nil {
		return err
	}
	copy(record, sound)
	l.repairer.Repaired(cause)
	return nil
}

// writeBack writes in place, so every snapshot that links to the segment is fixed too.
func (l *Log) writeBack(record []byte, at Location) error {
	return l.within(at, func(reading *os.File, offset int64) error {
		file, err := os.OpenFile(reading.Name(), os.O_WRONLY, 0)
		if err != nil {
			return damage.Mark(err)
		}
		// There is no sync: a repair that a crash undoes is made again.
		_, err = file.WriteAt(record, offset)
		return errors.Join(err, file.Close())
	})
}
