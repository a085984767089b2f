package fsm

import (
	"cmp"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Dropped returns how many messages were ever dropped while a group waited for them.
func (v *View) Dropped(group string) (int64, error) {
	return read(v, func(st *store.ReadState) (int64, error) { return retention.DroppedCount(st, group) })
}

// ExpiringTopics returns the topics in which an [command.Expire] may find something, sorted.
func (v *View) ExpiringTopics() (names []string) {
	for name, t := range v.own.Topics.All() {
		if t.Options.HasKept || t.Options.MaxAge != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// CanExpire reports whether an [command.Expire] at that time would remove a message.
func (v *View) CanExpire(topic string, scope command.Scope, now time.Time) (can bool, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		t := st.Topics.Get(topic)
		if t == nil {
			return nil
		}
		return retention.VisitExpired(&st.Tables, st.Index, t, scope, nanos.Of(now), func(retention.Removal) bool {
			can = true
			return false
		})
	})
	return can, err
}

// Retention is what the leader needs to decide when to act.
type Retention struct {
	ReserveTime  time.Duration // fileReservedTime
	ForcePercent int           // how full a disk must be for unread messages to go; 0 if never
	SegmentBytes int64

	// Oldest is when the next record that the sweep comes to was stored. It is
	// zero if that is in the open segment, whose file cannot go.
	Oldest time.Time

	Swept, Unswept []Segment // the closed segments that the state needs, oldest first
	StoredBytes    int64     // in those and the open one
}

// Segment is a closed segment of the commit log.
type Segment struct {
	Base, End int64
	KeptBytes int64 // of the records in it that the sweep has kept
}

// Size returns the bytes in the segment's file.
func (s Segment) Size() int64 { return s.End - s.Base }

// Retention returns the settings of retention, and what it could remove.
func (v *View) Retention() (r Retention, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		r = Retention{ReserveTime: st.Settings.ReserveTime, SegmentBytes: st.Settings.SegmentBytes}
		if st.Settings.CleanForcibly {
			r.ForcePercent = st.Settings.ForcePercent
		}
		r.Swept, r.Unswept, r.StoredBytes = closedSegments(st)
		if len(r.Unswept) == 0 {
			return nil
		}
		r.Oldest, err = storedAt(st, st.LogStart)
		return err
	})
	return r, err
}

func closedSegments(s *store.ReadState) (swept, unswept []Segment, storedBytes int64) {
	closed, lastBase := s.Log.Closed(s.LogEnd)
	storedBytes = s.LogEnd - lastBase
	for _, extent := range closed {
		segment := Segment{extent.Base, extent.End, s.Kept.Get(extent.Base)}
		switch {
		case segment.End > s.LogStart:
			unswept = append(unswept, segment)
		case segment.KeptBytes > 0:
			swept = append(swept, segment)
		default:
			continue // it waits for a checkpoint
		}
		storedBytes += segment.Size()
	}
	return swept, unswept, storedBytes
}

// storedAt returns when the first record at or after a position was stored, or zero.
func storedAt(s *store.ReadState, position int64) (stored time.Time, err error) {
	err = store.ScanRecords(s.Index, s.Progress, position, func(at commitlog.Location) (bool, error) {
		r, err := s.ReadRecord(at)
		stored = time.UnixMilli(r.StoreMillis)
		return false, err
	})
	return stored, err
}

// Storage is the part of the commit log that the state still needs.
type Storage struct {
	Bytes int64 // in whole segments
	Start int64 // where the first of those begins
}

// Storage returns how much of the commit log the state still needs.
func (v *View) Storage() Storage {
	swept, _, bytes := closedSegments(v.own)
	if len(swept) > 0 {
		return Storage{bytes, swept[0].Base}
	}
	start, _ := v.own.Log.Find(v.own.LogStart)
	return Storage{bytes, start}
}

// OldestStored returns when the first record in the commit log was stored, or zero.
func (v *View) OldestStored() (stored time.Time, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		stored, err = storedAt(st, 0)
		return err
	})
	return stored, err
}

// ownLinks is how many names a segment has at rest: the state's and its snapshot's.
const ownLinks = 2

// CanFree reports whether removing old records would give space back to this
// replica's disk now. It would not while the files of those that were removed
// before have yet to go, or while a backup or another snapshot has links to them.
func (v *View) CanFree() (can bool) {
	_ = v.withFiles(func(st *store.ReadState) error { // a closed state can free nothing
		first, _ := st.Log.Find(st.LogStart)
		oldest := first
		for base := range st.Kept.Keys() {
			oldest = min(oldest, base)
		}

		firstLinks, firstErr := st.Log.Links(first)
		oldestLinks, oldestErr := st.Log.Links(oldest) // a checkpoint may be dropping either
		can = !st.Droppable() && cmp.Or(firstErr, oldestErr) == nil && max(firstLinks, oldestLinks) <= ownLinks
		return nil
	})
	return can
}

// DiskWarningPercent returns diskMaxUsedSpaceRatio.
func (v *View) DiskWarningPercent() int {
	return v.own.Settings.WarningPercent
}

// ReserveTime returns fileReservedTime.
func (v *View) ReserveTime() time.Duration {
	return v.own.Settings.ReserveTime
}

// MaxAge returns what [command.SetMaxAge] has set for a topic, or 0.
func (v *View) MaxAge(topic string) time.Duration {
	if t := v.own.Topics.Get(topic); t != nil {
		return t.Options.MaxAge
	}
	return 0
}
