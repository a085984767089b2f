package core

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

var hourlyRef = transport.ScheduleRef{Name: "hourly", Topic: "orders"}

func hourly() transport.Schedule {
	return transport.Schedule{
		Name: hourlyRef.Name, Topic: hourlyRef.Topic, Every: transport.Interval(time.Hour),
		Tag: "bill", Keys: []string{"k1", "k2"}, Properties: map[string]string{"plan": "gold"}, Body: []byte("x"),
	}
}

func changeOf(s transport.Schedule, fields ...transport.ScheduleField) transport.ScheduleChange {
	s.Name, s.Topic = hourlyRef.Name, hourlyRef.Topic
	return transport.ScheduleChange{Schedule: s, Fields: fields}
}

func (b *testBroker) awaitOccurrences(count int64) {
	require.Eventually(b.t, func() bool { return b.node.state.View().ScheduleTotals().Sent == count }, waitLimit, time.Millisecond)
}

func TestAScheduleThatCannotWorkIsRefusedWithItsCause(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	for cause, spoil := range map[string]func(*transport.Schedule){
		"use only ASCII":                  func(s *transport.Schedule) { s.Name = "a b" },
		"belongs to a consumer group":     func(s *transport.Schedule) { s.Topic = "%RETRY%billing" },
		"can never fire":                  func(s *transport.Schedule) { s.Every, s.Cron = 0, "0 0 30 2 *" },
		"is unknown":                      func(s *transport.Schedule) { s.Every, s.Cron, s.Zone = 0, "@daily", "Berlin" },
		"is after its end":                func(s *transport.Schedule) { s.End = time.Now().Add(time.Minute) },
		"before 1974":                     func(s *transport.Schedule) { s.End = time.UnixMilli(0) },
		"at most ten years":               func(s *transport.Schedule) { s.Start = time.Now().AddDate(400, 0, 0) },
		"all, latest or none":             func(s *transport.Schedule) { s.Missed = "some" },
		"the count is -1":                 func(s *transport.Schedule) { s.Count = -1 },
		"the body is empty":               func(s *transport.Schedule) { s.Body = nil },
		"limit for a schedule is 32768":   func(s *transport.Schedule) { s.Body = make([]byte, maxScheduleBodyBytes+1) },
		"limit for a schedule is 4096":    func(s *transport.Schedule) { s.Tag = strings.Repeat("t", maxSchedulePropertiesBytes) },
		"is not one word":                 func(s *transport.Schedule) { s.Keys = []string{"a b"} },
		`"DELAY" belongs to the protocol`: func(s *transport.Schedule) { s.Properties["DELAY"] = "1" },
	} {
		s := hourly()
		spoil(&s)
		refused(c, AddSchedule, s, transport.ReplyInvalidParameter, cause)
	}
	b.full.Store(new(errors.New("the disk is full")))
	refused(c, AddSchedule, hourly(), transport.ReplyUnavailable, "the disk is full")
	assert.Nil(t, do(c, LookUpSchedule, hourlyRef.Name).Found)
}

func TestAnAddCanBeRepeatedAndASetKeepsWhatIsNotGiven(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	added := do(c, AddSchedule, hourly())
	require.Len(t, added.Next, shownTimes)
	assert.Equal(t, added.Created.Add(5*time.Hour), added.Next[4])
	assert.Equal(t, added, do(c, AddSchedule, hourly()))
	other := hourly()
	other.Body = []byte("y")
	refused(c, AddSchedule, other, transport.ReplyInvalidParameter, "a different schedule has the name")

	want := added
	want.Body, want.Keys = other.Body, nil
	assert.Equal(t, want, do(c, SetSchedule, changeOf(transport.Schedule{Body: other.Body}, transport.FieldBody, transport.FieldKeys)))
	assert.Equal(t, want, *do(c, LookUpSchedule, hourlyRef.Name).Found)

	daily := do(c, SetSchedule, changeOf(transport.Schedule{Cron: "@daily"}, transport.FieldCron))
	assert.Zero(t, daily.Every)
	assert.Equal(t, 24*time.Hour, daily.Next[1].Sub(daily.Next[0]))
	refused(c, SetSchedule, changeOf(hourly(), "topic"), transport.ReplyInvalidParameter, "cannot be changed")
}

func TestAChangeDropsNothingThatIsDueAndAHigherCountGoesOn(t *testing.T) {
	b := startBroker(t)
	do(b.connect(), AddSchedule, hourly())
	b.full.Store(new(errors.New("full")))
	b.skip(150 * time.Minute)
	c := b.connect()
	waiting := do(c, LookUpSchedule, hourlyRef.Name).Found
	assert.Equal(t, transport.ScheduleBlocked, waiting.State)
	assert.Contains(t, waiting.Reason, "disk")

	do(c, PutTopic, PutTopicRequest{TopicConfig: TopicConfig{Name: "orders", ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead}})
	b.full.Store(new(error))
	limited := do(c, SetSchedule, changeOf(transport.Schedule{Count: 2}, transport.FieldCount))
	assert.Equal(t, waiting.Next[:2], limited.Next)
	assert.Contains(t, limited.Reason, "does not allow writing")

	do(c, PutTopic, PutTopicRequest{TopicConfig: TopicConfig(command.NewTopic("orders", 1))})
	b.skip(0)
	b.awaitOccurrences(2)
	c = b.connect()
	assert.Equal(t, transport.ScheduleFinished, do(c, LookUpSchedule, hourlyRef.Name).Found.State)
	refused(c, SetSchedule, changeOf(transport.Schedule{Count: 1}, transport.FieldCount), transport.ReplyInvalidParameter, "has sent 2")
	assert.Equal(t, waiting.Next[2:3], do(c, SetSchedule, changeOf(transport.Schedule{Count: 3}, transport.FieldCount)).Next)

	run := transport.ScheduleRun{ScheduleRef: hourlyRef, IdempotencyKey: "once"}
	assert.Equal(t, do(c, RunSchedule, run), do(c, RunSchedule, run))
	assert.Equal(t, []string{"x", "x", "x"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
}

func TestRightsToAScheduleGoByItsTopic(t *testing.T) {
	b := startBroker(t)
	admin := b.lock()
	grant(admin, "sender", transport.Rights{Send: []string{"orders"}})
	grant(admin, "other", transport.Rights{Send: []string{"mine"}})
	sender, other := b.connectAs("sender"), b.connectAs("other")
	do(sender, AddSchedule, hourly())
	seen := do(sender, LookUpSchedule, hourlyRef.Name).Found
	assert.Empty(t, seen.Body)
	assert.Empty(t, seen.Properties)

	refused(other, LookUpSchedule, hourlyRef.Name, transport.ReplyNoPermission, "may not see")
	refused(other, DeleteSchedule, hourlyRef, transport.ReplyNoPermission, "may not send")
	own := transport.ScheduleRef{Name: hourlyRef.Name, Topic: "mine"}
	change := changeOf(hourly(), transport.FieldTag)
	change.Topic = own.Topic
	refused(other, SetSchedule, change, transport.ReplyNotFound, "schedule not found")
	refused(other, PauseSchedule, transport.SchedulePause{ScheduleRef: own, Paused: true}, transport.ReplyNotFound, "schedule not found")
	refused(other, RunSchedule, transport.ScheduleRun{ScheduleRef: own}, transport.ReplyNotFound, "schedule not found")
	do(other, DeleteSchedule, own)
	assert.Empty(t, do(other, ListSchedules, transport.ScheduleQuery{Topic: "mine", Limit: 10}))

	whole := do(admin, LookUpSchedule, hourlyRef.Name).Found
	assert.Equal(t, transport.ScheduleActive, whole.State)
	assert.Equal(t, hourly().Properties, whole.Properties)
}
