package fsm

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

const (
	// maxRecordBytes is far above what any version stores. It bounds what a peer
	// can ask for.
	maxRecordBytes = 32 << 20

	// minScrubCostBytes is what a system call costs, in bytes that could be read instead.
	minScrubCostBytes = 1 << 10
)

// Record returns a record for another replica. It neither repairs it nor waits for
// Apply, which may itself be waiting for that replica.
func (v *View) Record(at commitlog.Location) ([]byte, error) {
	if at.Size <= 0 || at.Size > maxRecordBytes {
		return nil, fmt.Errorf("%w: no record has %d bytes", command.ErrInvalid, at.Size)
	}
	v.state.life.RLock()
	defer v.state.life.RUnlock()
	if v.state.closed {
		return nil, ErrClosed
	}
	return v.state.store.Log.ReadUnrepaired(at)
}

// ScrubStep is the outcome of a [State.Scrub].
type ScrubStep struct {
	Next      int64 // where to go on
	CostBytes int64 // what was read, with an allowance for small records; 0 at the end of the log
	Damage    error // about the first record that could not be read or repaired
}

// Scrub reads the records from a position on, up to about maxBytes of them, and
// so repairs those that are damaged. It stops early at one that stays unreadable.
func (s *State) Scrub(from, maxBytes int64) (ScrubStep, error) {
	step := ScrubStep{Next: from}
	err := s.View().withFiles(func(st *store.ReadState) error {
		var record []byte
		return store.ScanRecords(st.Index, st.Progress, from, func(at commitlog.Location) (bool, error) {
			step.Next = at.Position + int64(at.Size)
			step.CostBytes += max(int64(at.Size), minScrubCostBytes)
			var err error
			record, err = st.Log.Read(record[:0], at)
			if !errors.Is(err, commitlog.ErrDropped) {
				step.Damage = err
			}
			return step.Damage == nil && step.CostBytes < maxBytes, nil
		})
	})
	return step, err
}
