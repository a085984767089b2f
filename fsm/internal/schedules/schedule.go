package schedules

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Schedule is the index's entry for a schedule. Its times are Unix milliseconds. Its
// template has a key of its own, since the entry is rewritten at each occurrence.
type Schedule struct {
	Name          string // part of its key
	Topic         string
	Timing        command.Timing
	TemplateBytes int
	Revision      int64 // changes with anything else

	Next    int64 // the first occurrence that is neither sent nor skipped; 0 if none is left
	Paused  bool
	Blocked bool
	Resumed int64 // occurrences up to this time are to be skipped

	Last          int64 // the time of the last that was sent
	Sent, Skipped int64
	SkippedSince  int64 // since the last that was sent
}

func (s *Schedule) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Topic)
		codec.MessageField(f, 2, &s.Timing, command.TimingFields)
		codec.IntField(f, 3, &s.TemplateBytes)
		codec.IntField(f, 4, &s.Revision)
		codec.IntField(f, 5, &s.Next)
		codec.BoolField(f, 6, &s.Paused)
		codec.BoolField(f, 7, &s.Blocked)
		codec.IntField(f, 8, &s.Resumed)
		codec.IntField(f, 9, &s.Last)
		codec.IntField(f, 10, &s.Sent)
		codec.IntField(f, 11, &s.Skipped)
		codec.IntField(f, 12, &s.SkippedSince)
	})
}

// named ends a key with a name. It has no length before it, so keys sort by name.
func named(prefix store.Key, name string) store.Key { return append(prefix.Grown(len(name)), name...) }

func entryKey(name string) store.Key    { return named(store.NewKey(store.SpaceSchedule), name) }
func templateKey(name string) store.Key { return named(store.NewKey(store.SpaceTemplate), name) }

// Find returns the schedule of a name, if there is one.
func Find(index store.Reader, name string) (s Schedule, found bool, err error) {
	s.Name = name
	found, err = store.Get(index, entryKey(name), s.Code)
	return s, found, err
}

// TemplateOf returns the template of a schedule that exists.
func TemplateOf(index store.Reader, name string) (t command.Template, _ error) {
	found, err := store.Get(index, templateKey(name), t.Code)
	if err == nil && !found {
		err = fmt.Errorf("the index lacks the message of the schedule %q", name)
	}
	return t, err
}

// Scan visits, in order, the schedules whose names have a prefix and follow
// a name, for as long as visit returns true.
func Scan(index store.Reader, prefix, after string, visit func(Schedule) bool) error {
	span := store.Prefixed(entryKey(prefix))
	if after >= prefix {
		span.From = entryKey(after + "\x00")
	}
	return store.Scan(index, span, func(k store.Key, value []byte) (bool, error) {
		s := Schedule{Name: string(k[1:])}
		if err := codec.Decode(value, s.Code); err != nil {
			return false, err
		}
		return visit(s), nil
	})
}

func find(b *store.Batch, name string) (Schedule, bool) {
	s, found, err := Find(b.Writes, name)
	return s, b.OK(err) && found
}

// update changes a schedule, and lists it where it then belongs.
func update(b *store.Batch, s Schedule, change func(*Schedule)) {
	unlist(b, s)
	change(&s)
	b.Schedules.Revision++
	s.Revision = b.Schedules.Revision
	b.Put(entryKey(s.Name), s.Code)
	list(b, s)
}

// finish ends a command that may have changed schedules.
func finish(b *store.Batch) {
	b.Put(store.NewKey(store.SpaceScheduleTotals), b.Schedules.Code)
	b.OK(findHead(&b.Tables, b.Writes, dueOrder(&b.Tables)))
	b.Wake(store.SchedulesSubject)
}

// Load reads the totals and the head of the due order in a store that has just been opened.
func Load(s *store.Store) error {
	if _, err := store.Get(s.Index, store.NewKey(store.SpaceScheduleTotals), s.Schedules.Code); err != nil {
		return err
	}
	return findHead(&s.Tables, s.Index, store.Prefixed(store.NewKey(store.SpaceScheduleDue)))
}
