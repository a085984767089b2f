package interop

import (
	"encoding/base64"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

var timerScenarios = []scenario{
	{name: "timers", run: timers, only: []family{java5, tminusGo}},
	{name: "timer-far-off", run: timerFarOff, only: []family{java5, tminusGo}},
	{name: "timer-in-seconds", run: timerInSeconds, only: []family{stockGo, java4, java5, tminusGo}},
	{name: "timer-keeps-its-time", run: timerKeepsItsTime(driver.Subscription{}), only: []family{stockGo, java4, java5}},
	{name: "timer-keeps-its-time-in-plain-send", run: timerKeepsItsTime(driver.Subscription{BreakSendBack: true}), only: []family{stockGo, java4, java5}},
	{name: "timer-by-start-time", run: timerByStartTime, only: stockClients},
	{name: "timer-recalled-with-foreign-handle", run: timerRecalledWithForeignHandle, only: []family{java5}},
	{name: "timer-recalled", run: timerRecalled, only: []family{java5}},
	{name: "timer-recalled-too-late", run: timerRecalledTooLate, only: []family{java5}},
}

// Each form of timer fires once. RocketMQ rounds down to a second, so it may be early.
func timers(s *scene) {
	s.setQueues(s.topic, 1)
	consumer := s.join("a", driver.Subscription{})
	now := time.Now().Truncate(time.Millisecond)
	due := map[string]time.Time{
		"seconds": now.Add(3 * time.Second),
		"millis":  now.Add(2500 * time.Millisecond),
		"at":      now.Add(3500 * time.Millisecond),
		"past":    now.Add(-time.Hour),
	}
	s.produce(driver.Sync,
		driver.Outgoing{Body: "seconds", AfterSeconds: 3},
		driver.Outgoing{Body: "millis", AfterMillis: 2500},
		driver.Outgoing{Body: "at", AtMillis: due["at"].UnixMilli()},
		driver.Outgoing{Body: "past", AtMillis: due["past"].UnixMilli()},
	)
	consumer.getsExactly("seconds", "millis", "at", "past")
	for _, d := range consumer.deliveries() {
		assert.LessOrEqual(s.t, due[d.Body].Sub(d.At()), differs(s, 0, time.Second), "%s came early", d.Body)
	}
}

// RocketMQ's timers reach three days.
func timerFarOff(s *scene) {
	s.setQueues(s.topic, 1)
	_, err := s.tryProduce(driver.Sync, driver.Outgoing{Body: "next year", AtMillis: time.Now().AddDate(1, 0, 0).UnixMilli()})
	assert.Equal(s.t, differs(s, true, false), err == nil, err)
	assert.Empty(s.t, s.stored(s.topic))
}

// dueAt sets TIMER_DELIVER_MS: by a call if the client has one, and else as a property.
func (s *scene) dueAt(m driver.Outgoing, millis int64) driver.Outgoing {
	if s.client.family == java5 || s.client.family == tminusGo {
		m.AtMillis = millis
		return m
	}
	properties := map[string]string{record.PropertyDueMillis: strconv.FormatInt(millis, 10)}
	maps.Copy(properties, m.Properties)
	m.Properties = properties
	return m
}

// RocketMQ takes a time in seconds for one in 1970, and delivers the message at once.
func timerInSeconds(s *scene) {
	s.setQueues(s.topic, 1)
	_, err := s.tryProduce(driver.Sync, s.dueAt(driver.Outgoing{Body: "x"}, time.Now().Add(time.Hour).Unix()))
	if s.target.isRocketMQ() {
		require.NoError(s.t, err)
		s.awaitStored(s.topic, 1)
		return
	}
	require.ErrorContains(s.t, err, "looks like seconds")
	assert.Empty(s.t, s.stored(s.topic))
}

// A consumer can read a timer's time, also in a retry, however it handed the message back.
func timerKeepsItsTime(sub driver.Subscription) func(*scene) {
	return func(s *scene) {
		if s.target.isRocketMQ() {
			s.t.Skip("RocketMQ takes the time off a retry")
		}
		s.skipWithoutFallback(sub)
		s.setQueues(s.topic, 1)
		due := time.Now().Add(time.Second).UnixMilli()
		s.produce(driver.Sync, s.dueAt(driver.Outgoing{Body: "x", Properties: failUntil(1)}, due))
		for _, d := range s.join("a", sub).await(2) {
			assert.Equal(s.t, strconv.FormatInt(due, 10), d.Properties[record.PropertyDueMillis], "try %d", d.Retries)
		}
	}
}

// Code written for hosted RocketMQ sets __STARTDELIVERTIME, which the open one ignores.
func timerByStartTime(s *scene) {
	s.setQueues(s.topic, 1)
	startingAt := func(body string, at time.Time) driver.Outgoing {
		return driver.Outgoing{Body: body, Properties: map[string]string{record.PropertyStartMillis: strconv.FormatInt(at.UnixMilli(), 10)}}
	}
	soon := time.Now().Add(2 * time.Second)
	s.produce(driver.Sync, startingAt("tomorrow", soon.AddDate(0, 0, 1)), startingAt("soon", soon))

	want := differs(s, []string{"soon"}, []string{"tomorrow", "soon"})
	stored := s.awaitStored(s.topic, len(want))
	require.Equal(s.t, want, storedBodies(stored))
	if !s.target.isRocketMQ() {
		assert.GreaterOrEqual(s.t, stored[0].StoreMillis, soon.UnixMilli())
	}
}

func (s *scene) recall(receipt driver.Receipt) error {
	return s.process.Recall(s.context(), driver.Recall{Topic: s.topic, Handle: receipt.RecallHandle})
}

// A recalled timer never fires, and a repeat of the recall is harmless.
func timerRecalled(s *scene) {
	const afterSeconds = 12 // time enough to recall on a busy machine
	s.setQueues(s.topic, 1)
	recalled := s.produce(driver.Sync, driver.Outgoing{Body: "recalled", AfterSeconds: afterSeconds})[0]
	require.NoError(s.t, s.recall(recalled))
	require.NoError(s.t, s.recall(recalled))

	s.produce(driver.Sync, driver.Outgoing{Body: "kept", AfterSeconds: afterSeconds + 1})
	assert.Equal(s.t, []string{"kept"}, storedBodies(s.awaitStored(s.topic, 1)))
}

func timerRecalledTooLate(s *scene) {
	s.setQueues(s.topic, 1)
	fired := s.produce(driver.Sync, driver.Outgoing{Body: "fired", AfterSeconds: 2})[0]
	s.awaitStored(s.topic, 1)
	require.ErrorContains(s.t, s.recall(fired), "CODE: 604")
	assert.Equal(s.t, []string{"fired"}, storedBodies(s.stored(s.topic)))
}

// A handle that tminus did not issue is not found, and cancels nothing.
func timerRecalledWithForeignHandle(s *scene) {
	if s.target.isRocketMQ() {
		s.t.Skip("RocketMQ does not look for the message")
	}
	s.setQueues(s.topic, 1)
	sent := s.produce(driver.Sync, driver.Outgoing{Body: "pending", AfterSeconds: 3600}, driver.Outgoing{Body: "plain"})
	pending, plain := sent[0], sent[1]
	broker := s.route(s.topic).Queues[0].Broker
	for what, parts := range map[string][]string{
		"from RocketMQ":         {broker, strconv.FormatInt(time.Now().Add(time.Hour).UnixMilli(), 10), pending.ID},
		"of another broker":     {"elsewhere", pending.OffsetID, pending.ID},
		"of a plain message":    {broker, plain.OffsetID, plain.ID},
		"of an earlier cluster": {broker, pending.OffsetID, plain.ID},
	} {
		handle := base64.URLEncoding.EncodeToString([]byte("v1 " + s.topic + " " + strings.Join(parts, " ")))
		assert.ErrorContains(s.t, s.recall(driver.Receipt{RecallHandle: handle}), "CODE: 22  DESC: not found", what)
	}
	var page transport.PendingPage
	count := &remoting.PendingHeader{Selector: remoting.Selector{Topic: s.topic}}
	require.NoError(s.t, s.must(remoting.RequestCountPending, count, nil).DecodeBody(&page))
	assert.EqualValues(s.t, 1, page.Count)
}
