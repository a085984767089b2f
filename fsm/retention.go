package fsm

import (
	"cmp"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Retention has three commands.
//
// [Sweep] goes through the commit log once, oldest record first. It removes what
// may go, and keeps the rest where it is. [Expire] comes back to a topic's kept
// messages when they too may go. A segment that the sweep has passed is dropped as
// soon as it keeps nothing, and [Compact] empties one that keeps little.
//
// The leader only says when. What may go is decided here, by the offsets as they
// are when the entry applies, so no stale view of the leader's can lose a message.

// Pressure says what may go before its time.
type Pressure int

// The degrees of pressure. Each includes those before it.
const (
	NoPressure Pressure = iota
	// RemoveConsumed lets messages go that all of their topic's groups have
	// consumed. It spares a topic that has no group, or a broadcasting one.
	RemoveConsumed
	// RemoveUnread lets all go but pending messages, if cleanFileForciblyEnable is set.
	RemoveUnread
)

// Scope is how far a command of retention may go.
type Scope struct {
	Pressure Pressure
	Until    int64 // the pressure is on the records before this position
}

func (s *Scope) fields(f *codec.Fields) {
	codec.IntField(f, 1, &s.Pressure)
	codec.IntField(f, 2, &s.Until)
}

// policy decides which messages of one topic may go.
type policy struct {
	Scope
	readers
	topic       *topic
	index       pebble.Reader
	nowMillis   int64
	reserveTime time.Duration
}

func (s *tables) permitted(p Pressure) Pressure {
	if p >= RemoveUnread && !s.settings.cleanForcibly {
		return RemoveConsumed
	}
	return p
}

func (s *tables) policyOf(index pebble.Reader, t *topic, scope Scope, now int64) (*policy, error) {
	r, err := s.readersOf(index, t)
	scope.Pressure = s.permitted(scope.Pressure)
	return &policy{Scope: scope, readers: r, topic: t, index: index, nowMillis: millisOf(now), reserveTime: s.settings.reserveTime}, err
}

// removal is a decision that a message goes.
type removal struct {
	queue int32
	slot
	waiting []string   // the groups that lose it
	reason  DropReason // why, if there are any
}

// decide reports whether a message may go. swept says that the sweep has reached
// it, which it does only in a closed segment.
func (p *policy) decide(queue int32, s slot, swept bool) (r removal, goes bool, err error) {
	r = removal{queue: queue, slot: s}
	if p.topic.deleting {
		return r, swept, nil
	}
	r.waiting = p.waiting(queue, s)
	owner, isLetter := p.topic.letterOwner()
	if isLetter {
		resent, err := resentAt(p.index, queueRef{p.topic.id, queue}, s.offset)
		if err != nil {
			return r, false, err
		}
		if resent == 0 && !slices.Contains(r.waiting, owner) {
			r.waiting = append(r.waiting, owner)
		}
	}

	age := time.Duration(p.nowMillis-millisOf(s.time)) * time.Millisecond
	pressure := p.Pressure
	if s.Position >= p.Until {
		pressure = NoPressure
	}
	switch maxAge := p.topic.options.maxAge; {
	case maxAge != 0 && age > maxAge:
		r.reason = DroppedByMaxAge
		return r, true, nil
	case pressure >= RemoveUnread:
		r.reason = DroppedByForce
		return r, true, nil
	case len(r.waiting) > 0 || !swept:
		return r, false, nil
	}
	consumed := (len(p.groups) > 0 || isLetter) && !p.broadcast
	return r, age > p.reserveTime || pressure == RemoveConsumed && consumed, nil
}

func millisOf(nanos int64) int64 { return nanos / int64(time.Millisecond) }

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
	err = v.withFiles(func(st *readState) error {
		r = Retention{ReserveTime: st.settings.reserveTime, SegmentBytes: st.settings.segmentBytes}
		if st.settings.cleanForcibly {
			r.ForcePercent = st.settings.forcePercent
		}
		r.Swept, r.Unswept, r.StoredBytes = st.segments()
		if len(r.Unswept) == 0 {
			return nil
		}
		r.Oldest, err = st.storedAt(st.logStart)
		return err
	})
	return r, err
}

func (s *readState) segments() (swept, unswept []Segment, storedBytes int64) {
	closed, lastBase := s.log.Closed(s.logEnd)
	storedBytes = s.logEnd - lastBase
	for _, extent := range closed {
		segment := Segment{extent.Base, extent.End, s.kept.Get(extent.Base)}
		switch {
		case segment.End > s.logStart:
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
func (s *readState) storedAt(position int64) (stored time.Time, err error) {
	err = scanRecords(s.index, s.progress, position, func(at location) (bool, error) {
		r, err := s.readRecord(at)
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
	swept, _, bytes := v.own.segments()
	if len(swept) > 0 {
		return Storage{bytes, swept[0].Base}
	}
	start, _ := v.own.log.Find(v.own.logStart)
	return Storage{bytes, start}
}

// OldestStored returns when the first record in the commit log was stored, or zero.
func (v *View) OldestStored() (stored time.Time, err error) {
	err = v.withFiles(func(st *readState) error {
		stored, err = st.storedAt(0)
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
	_ = v.withFiles(func(st *readState) error { // a closed state can free nothing
		first, _ := st.log.Find(st.logStart)
		oldest := first
		for base := range st.kept.Keys() {
			oldest = min(oldest, base)
		}

		firstLinks, firstErr := st.log.Links(first)
		oldestLinks, oldestErr := st.log.Links(oldest) // a checkpoint may be dropping either
		can = !st.droppable() && cmp.Or(firstErr, oldestErr) == nil && max(firstLinks, oldestLinks) <= ownLinks
		return nil
	})
	return can
}

// DiskWarningPercent returns diskMaxUsedSpaceRatio.
func (v *View) DiskWarningPercent() int {
	return v.own.settings.warningPercent
}

// ReserveTime returns fileReservedTime.
func (v *View) ReserveTime() time.Duration {
	return v.own.settings.reserveTime
}
