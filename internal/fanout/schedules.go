package fanout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// Schedules is a cluster's recurring schedules.
//
// A schedule stays in the Raft group that it was added to. A hash of its name chooses
// that, but is never used to find it again: all are asked, so groups can come and go.
type Schedules struct {
	Brokers Brokers

	// Each of these returns the attempt at one operation.
	AskLookUp func(name string) Ask[transport.ScheduleLookup]
	AskList   func(transport.ScheduleQuery) Ask[[]transport.ScheduleReport]
	AskAdd    func(transport.Schedule) Ask[transport.ScheduleReport]
	AskSet    func(transport.ScheduleChange) Ask[transport.ScheduleReport]
	AskPause  func(transport.SchedulePause) Ask[struct{}]
	AskDelete func(transport.ScheduleRef) Ask[struct{}]
	AskRun    func(transport.ScheduleRun) Ask[transport.ScheduleReceipt]
}

var errNoSchedule = outcome.Refuse(outcome.ErrNotFound, "there is no such schedule")

// holders is what the Raft groups have said of a name.
type holders struct {
	found    []transport.ScheduleReport
	writable []string
}

func (s Schedules) lookUp(ctx context.Context, name string) (h holders, _ error) {
	if err := transport.CheckScheduleName(name); err != nil {
		return h, outcome.Refuse(outcome.ErrInvalid, "%w", err)
	}
	answers, err := Call[transport.ScheduleLookup]{Brokers: s.Brokers, Ask: s.AskLookUp(name), Conclusive: isFound}.Run(ctx)
	for _, answer := range answers {
		if isFound(answer.Value) {
			h.found = append(h.found, *answer.Value.Found)
		}
		if answer.Value.Writable {
			h.writable = append(h.writable, answer.Broker)
		}
	}
	return h, err
}

func isFound(l transport.ScheduleLookup) bool { return l.Found != nil }

// locate returns at least one schedule. It needs only the Raft group that has it, but
// says that there is none only if all have answered.
func (s Schedules) locate(ctx context.Context, name string) ([]transport.ScheduleReport, error) {
	ctx, unlessMissing := WatchMissing(AllowPartial(ctx, func(string) {}))
	h, err := s.lookUp(ctx, name)
	if err == nil && len(h.found) == 0 {
		err = unlessMissing(errNoSchedule)
	}
	return h.found, err
}

// Find returns the schedule of a name.
func (s Schedules) Find(ctx context.Context, name string) (transport.ScheduleReport, error) {
	found, err := s.locate(ctx, name)
	switch {
	case err != nil:
		return transport.ScheduleReport{}, err
	case len(found) > 1:
		return transport.ScheduleReport{}, outcome.Refuse(outcome.ErrInvalid,
			"both %q and %q have a schedule of this name; delete it, which removes both, and add it again", found[0].Broker, found[1].Broker)
	}
	return found[0], nil
}

// Add adds a schedule, unless the very same one exists. Every Raft group must be up
// for a new one, since any may have the name.
func (s Schedules) Add(ctx context.Context, schedule transport.Schedule) (added transport.ScheduleReport, _ error) {
	ctx = AllowPartial(ctx, nil)
	h, err := s.lookUp(ctx, schedule.Name)
	switch {
	case err != nil:
		return added, err
	case len(h.found) > 0:
		return s.AskAdd(schedule).One(ctx, h.found[0].Broker) // which compares the two
	case len(h.writable) == 0:
		return added, outcome.Refuse(outcome.ErrUnavailable, "no broker is writable")
	}
	home := h.writable[crc32.Checksum([]byte(schedule.Name), castagnoli)%uint32(len(h.writable))]
	if added, err = s.AskAdd(schedule).One(ctx, home); err != nil {
		return added, err
	}
	return added, s.withdrawIfTaken(ctx, added)
}

// castagnoli is not the polynomial that chooses a schedule's queue, or each Raft
// group's schedules would use only some of its queues.
var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// withdrawIfTaken settles two adds of one name at the same moment. They choose the same
// Raft group, unless the writable ones are just changing. Each looks again after
// it has added, so at least one sees the other.
func (s Schedules) withdrawIfTaken(ctx context.Context, added transport.ScheduleReport) error {
	lookUp := s.AskLookUp(added.Name)
	answers, err := Call[bool]{Brokers: s.Brokers, Ask: func(ctx context.Context, broker string) (bool, error) {
		if broker == added.Broker {
			return false, nil
		}
		lookup, err := lookUp(ctx, broker)
		if transport.IsDenial(err) { // it is somebody else's
			return true, nil
		}
		return isFound(lookup), err
	}}.Run(ctx)
	if err == nil && !some(answers, func(taken bool) bool { return taken }) {
		return nil
	}
	if err == nil {
		_, err = s.AskDelete(refOf(added)).One(ctx, added.Broker)
	}
	if err != nil {
		return fmt.Errorf("%w: it was added to %q, but another broker may have the name too: %s", outcome.ErrUnknown, added.Broker, err.Error())
	}
	return outcome.Refuse(outcome.ErrUnavailable, "the name was added to another broker at the same moment; try again")
}

func refOf(r transport.ScheduleReport) transport.ScheduleRef {
	return transport.ScheduleRef{Name: r.Name, Topic: r.Topic}
}

// Set changes some fields of a schedule.
func (s Schedules) Set(ctx context.Context, change transport.ScheduleChange) (transport.ScheduleReport, error) {
	old, err := s.Find(ctx, change.Name)
	if err != nil {
		return old, err
	}
	if change.Topic != "" && change.Topic != old.Topic {
		return old, outcome.Refuse(outcome.ErrInvalid, "its topic is %q, and cannot be changed; add another schedule", old.Topic)
	}
	change.Topic = old.Topic
	return s.AskSet(change).One(ctx, old.Broker)
}

// Pause pauses or resumes a schedule.
func (s Schedules) Pause(ctx context.Context, name string, paused bool) error {
	found, err := s.Find(ctx, name)
	if err == nil {
		_, err = s.AskPause(transport.SchedulePause{ScheduleRef: refOf(found), Paused: paused}).One(ctx, found.Broker)
	}
	return err
}

// Run sends a schedule's message once, however many attempts that takes.
func (s Schedules) Run(ctx context.Context, name string) (transport.ScheduleReceipt, error) {
	found, err := s.Find(ctx, name)
	if err != nil {
		return transport.ScheduleReceipt{}, err
	}
	return s.AskRun(transport.ScheduleRun{ScheduleRef: refOf(found), IdempotencyKey: rand.Text()}).One(ctx, found.Broker)
}

// Delete deletes a schedule from each Raft group that has it.
func (s Schedules) Delete(ctx context.Context, name string) error {
	found, err := s.locate(ctx, name)
	for _, report := range found {
		_, failure := s.AskDelete(refOf(report)).One(ctx, report.Broker)
		err = errors.Join(err, failure)
	}
	return err
}

// List returns a page of all Raft groups' schedules. One that is not full is the last.
func (s Schedules) List(ctx context.Context, q transport.ScheduleQuery) ([]transport.ScheduleReport, error) {
	answers, err := Call[[]transport.ScheduleReport]{Brokers: s.Brokers, Ask: s.AskList(q)}.Run(ctx)
	page := merge.Concat(answers)
	slices.SortStableFunc(page, func(a, b transport.ScheduleReport) int { return cmp.Compare(a.Name, b.Name) })
	return page[:min(len(page), q.Limit)], err
}
