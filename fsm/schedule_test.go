package fsm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func (r *replica) schedules() []Schedule {
	all, err := r.View().ListSchedules(transport.ScheduleQuery{Limit: transport.MaxSchedulePage}, func(string) bool { return true })
	require.NoError(r.t, err)
	return all
}

func drawScheduleCommand(t *rapid.T, r *replica) command.Command {
	s := pick(t, "schedule", append(r.schedules(), Schedule{Name: pick(t, "name", "s", "s2"), Topic: pick(t, "topic", "a", "b", "no good")})...)
	now, revision := nanos.Millis(r.store.Now), s.Revision-pick[int64](t, "stale", 0, 0, 0, 1)
	switch pick(t, "of schedules", "put", "put", "fire", "fire", "fire", "fire", "pause", "unblock", "delete") {
	case "put":
		return &command.PutSchedule{
			Name: s.Name, Topic: s.Topic, Revision: revision, Next: pick(t, "next", now-5, now-5, now+1000, 0),
			Template: command.Template{Properties: "KEYS\x01k", Body: "x"}, CreateQueues: pick[int32](t, "create", 2, 2, 0),
		}
	case "fire":
		f := command.Firing{
			Name: s.Name, Revision: revision, Skipped: pick[int64](t, "skipped", 0, 3), Next: pick(t, "next", s.Next+2, s.Next+2, s.Next, 0),
			Times: pick(t, "times", []int64{s.Next}, []int64{s.Next, s.Next + 1}, []int64{s.Next, s.Next}, nil),
		}
		return &command.FireSchedules{Firings: []command.Firing{f, f}}
	case "pause":
		return &command.PauseSchedule{Name: s.Name, Topic: s.Topic, Paused: pick(t, "paused", true, false, false)}
	case "unblock":
		return &command.UnblockSchedules{Names: []string{s.Name}}
	}
	return &command.DeleteSchedule{Name: s.Name, Topic: s.Topic}
}

// requireSoundSchedules checks that the totals, the two lists and the head agree with the entries.
func (r *replica) requireSoundSchedules() {
	var due, blocked int
	var head time.Time
	all := r.schedules()
	for _, s := range all {
		if s.Blocked {
			blocked++
		} else if next := time.UnixMilli(s.Next); s.Next > 0 && !s.Paused {
			due++
			if head.IsZero() || next.Before(head) {
				head = next
			}
		}
	}
	totals := r.View().ScheduleTotals()
	require.EqualValues(r.t, len(all), totals.Count)
	require.EqualValues(r.t, len(all), r.countKeys(store.SpaceTemplate))
	require.EqualValues(r.t, blocked, totals.Blocked)
	require.EqualValues(r.t, blocked, r.countKeys(store.SpaceScheduleBlocked))
	require.EqualValues(r.t, due, r.countKeys(store.SpaceScheduleDue))
	require.Equal(r.t, head, r.View().NextOccurrence())
}

func (r *replica) deleteSchedules() {
	for _, s := range r.schedules() {
		require.NoError(r.t, r.do(0, &command.DeleteSchedule{Name: s.Name, Topic: s.Topic}).Err)
	}
	require.Empty(r.t, r.schedules())
	r.requireSoundSchedules()
}

func TestAnOccurrenceEntersItsTopicOnceAndNeverEarly(t *testing.T) {
	r := newReplica(t, t.TempDir())
	defer func() { r.close() }()
	first := epoch.Add(time.Second).UnixMilli()
	add := &command.PutSchedule{Name: "tick", Topic: "ticks", Template: command.Template{Body: "x"}, Next: first, CreateQueues: 1}
	require.NoError(t, r.do(0, add).Err)
	assert.ErrorIs(t, r.do(0, add).Err, command.ErrStaleSchedule)
	firing := func(times ...int64) *command.FireSchedules {
		s := r.schedules()[0]
		return &command.FireSchedules{Firings: []command.Firing{{Name: s.Name, Revision: s.Revision, Times: times, Next: times[len(times)-1] + 1000}}}
	}

	fire := firing(first)
	assert.Zero(t, r.do(time.Second-1, fire).Count, "early")
	assert.Zero(t, r.do(time.Second, firing(first, first+1000)).Count, "the second is early")
	r.do(time.Second, &command.HoldReleases{Hold: true})
	assert.Zero(t, r.do(time.Second, fire).Count, "held")
	r.do(time.Second, &command.HoldReleases{})
	assert.Equal(t, 1, r.do(1500*time.Millisecond, fire).Count)
	r.takeCheckpoint()
	r.restart()
	assert.Zero(t, r.do(time.Minute, fire).Count, "repeated")
	assert.Zero(t, r.do(time.Minute, firing(first)).Count, "a time that has been sent")

	fire = firing(first + 1000)
	r.deleteSchedules()
	require.NoError(t, r.do(time.Minute, add).Err)
	assert.Zero(t, r.do(time.Minute, fire).Count, "of a deleted schedule of the same name")

	records := r.records(command.QueueID{Topic: "ticks"})
	require.Len(t, records, 1)
	assert.Equal(t, "tick", records[0].Properties.Get(record.PropertySchedule))
	assert.Equal(t, first, record.ParseDue(records[0].Properties.Get(record.PropertyDueMillis)).UnixMilli())
}
