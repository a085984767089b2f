package usertest

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

const year = 365 * 24 * time.Hour

// nextYear returns a time that no test outlives, in whole milliseconds.
func nextYear() time.Time { return time.UnixMilli(time.Now().Add(year).UnixMilli()) }

func sendBatch(t *testing.T, c *client.Client, topic string, batch *client.Batch) []client.Receipt {
	t.Helper()
	receipts, err := c.SendBatch(t.Context(), topic, batch)
	require.NoError(t, err)
	return receipts
}

func TestTimersFireInOrderOfDueTimeAndThenOfAcceptance(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	// One batch is accepted at one moment, so its delays keep their distances
	// however slow the machine is. They are a millisecond apart, last first.
	const steps, each = 20, 5
	var batch client.Batch
	for step := steps - 1; step >= 0; step-- {
		for _, body := range numbers(step*each, (step+1)*each) {
			batch.Add([]byte(body), client.After(time.Duration(300+step)*time.Millisecond))
		}
	}
	lastDue := sendBatch(t, c, topic, &batch)[0].Due

	in := receive(t, c, topic, newName(), steps*each, client.Orderly())
	require.Equal(t, numbers(0, steps*each), in.bodies())
	for i, m := range in.all() {
		due := lastDue.Add(time.Duration(i/each-(steps-1)) * time.Millisecond)
		assert.False(t, m.Stored.Before(due), "%d came at %s, before %s", i, m.Stored, due)
	}
}

func TestAPastTimeDeliversAtOnceAndTenYearsIsTheLimit(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	past := send(t, c, topic, "yesterday", client.At(time.Now().Add(-24*time.Hour)))
	send(t, c, topic, "1970", client.At(time.Unix(0, 0)))
	send(t, c, topic, "negative", client.After(-time.Hour))
	assert.ElementsMatch(t, []string{"yesterday", "1970", "negative"}, receive(t, c, topic, newName(), 3).bodies())
	requireUnamendable(t, c, topic, client.ByID(past.ID), client.ErrTooLate)
	requireUnamendable(t, c, topic, client.ByID(past.OffsetID), client.ErrTooLate)

	id := send(t, c, topic, "just within", client.After(10*year-time.Hour)).ID
	for _, tooFar := range []client.When{client.After(11 * year), client.At(time.Now().Add(11 * year))} {
		_, sendErr := c.Send(t.Context(), topic, []byte("x"), tooFar)
		_, moveErr := c.Move(t.Context(), topic, client.ByID(id), tooFar)
		for _, err := range []error{sendErr, moveErr} {
			require.ErrorIs(t, err, client.ErrInvalid)
			assert.ErrorContains(t, err, "ten years")
		}
	}
}

func TestATimeInTheWrongUnitIsRefused(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	id := send(t, c, topic, "waits", client.After(year)).ID
	for millis, want := range map[int64]string{1798600000: "looks like seconds", 30_000: "looks like a duration"} {
		at := client.At(time.UnixMilli(millis))
		var batch client.Batch
		batch.Add([]byte("x"))
		batch.Add([]byte("x"), at)
		_, sendErr := c.Send(t.Context(), topic, []byte("x"), at)
		_, batchErr := c.SendBatch(t.Context(), topic, &batch)
		_, moveErr := c.Move(t.Context(), topic, client.ByID(id), at)
		for _, err := range []error{sendErr, batchErr, moveErr} {
			require.ErrorIs(t, err, client.ErrInvalid)
			assert.ErrorContains(t, err, want)
		}
	}
	assert.Empty(t, stored(t, shared, topic))
}

func TestTheLifeShowsATimeThatHadPassed(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	asked := time.UnixMilli(time.Now().Add(-time.Hour).UnixMilli())
	id := send(t, c, topic, "x", client.At(asked)).ID

	lives, err := c.Life(t.Context(), topic, id)
	require.NoError(t, err)
	require.Len(t, lives, 1)
	assert.WithinDuration(t, asked, lives[0].Due, 0)
	assert.Zero(t, lives[0].LateMillis)
	assert.Contains(t, tminus(t, "message", "--topic", topic, id).ends(0), "its due time had passed when it was accepted")
}

func TestAMovedTimerAndItsRetrySayWhenItWasDue(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	id := send(t, c, topic, "bad", client.At(nextYear())).ID
	due := move(t, c, topic, client.ByID(id), client.After(10*time.Millisecond)).Due

	in := new(inbox)
	consume(t, c, topic, newName(), in.then(failOn("bad", assert.AnError)), client.MaxRetries(1))
	for _, m := range in.await(t, 2) {
		assert.Equal(t, due, m.Due, "try %d", m.Retries)
	}

	// The command shows the time, and its output can be sent on with no delay.
	output, next := tminus(t, "consume", "--json", "--count", "1", topic).ends(0), newName()
	assert.Equal(t, due.UTC().Format(time.RFC3339Nano), jsonLines(t, output)[0].Due)
	tminus(t, "send", "--json", next).input(output).ends(0)
	assert.Equal(t, []string{"bad"}, stored(t, shared, next))
}

func TestTimerMaxDelaySecLimitsTimersAndMovesButNotLevels(t *testing.T) {
	t.Parallel()
	c, topic := connect(t, rig.Start(t, rig.Options{Nodes: 1, Conf: "timerMaxDelaySec=3600"}).Addrs()...), newName()
	send(t, c, topic, "two hours", client.Level(18))
	id := send(t, c, topic, "just within", client.After(time.Hour)).ID
	move(t, c, topic, client.ByID(id), client.At(time.Now().Add(59*time.Minute)))

	for _, tooFar := range []client.When{client.After(time.Hour + time.Millisecond), client.At(time.Now().Add(2 * time.Hour))} {
		_, sendErr := c.Send(t.Context(), topic, []byte("x"), tooFar)
		_, moveErr := c.Move(t.Context(), topic, client.ByID(id), tooFar)
		for _, err := range []error{sendErr, moveErr} {
			require.ErrorIs(t, err, client.ErrInvalid)
			assert.ErrorContains(t, err, "more than 3600 s from now; ask for less, or raise timerMaxDelaySec")
		}
	}
}

func TestTheTimerPropertiesOfStockClientsSetTheDueTime(t *testing.T) {
	t.Parallel()
	const seconds, millis, deliver, start = "TIMER_DELAY_SEC", "TIMER_DELAY_MS", "TIMER_DELIVER_MS", "__STARTDELIVERTIME"
	at, past := nextYear(), time.Now().Add(-20*year).UnixMilli()
	for name, tc := range map[string]struct {
		properties map[string]int64
		after      time.Duration // if it is 0, the message is due next year
	}{
		"seconds": {map[string]int64{seconds: 3600}, time.Hour},
		"millis":  {map[string]int64{millis: 3_600_007}, time.Hour + 7*time.Millisecond},
		"deliver": {map[string]int64{deliver: at.UnixMilli()}, 0},
		"start":   {map[string]int64{start: at.UnixMilli()}, 0},

		// A consumer gives a delivered timer a new delay.
		"level again":   {map[string]int64{deliver: past, start: past, "DELAY": 6}, time.Hour},
		"seconds again": {map[string]int64{deliver: past, start: past, seconds: 3600}, time.Hour},
		"millis again":  {map[string]int64{deliver: past, start: past, millis: 3_600_000}, time.Hour},
		"deliver again": {map[string]int64{start: past, deliver: at.UnixMilli()}, 0},
		"start again":   {map[string]int64{deliver: past, start: at.UnixMilli()}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c, topic := withTopic(t, 1)
			request := rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, []byte("x"))
			var header remoting.SendHeader
			require.NoError(t, request.Decode(&header))
			for property, value := range tc.properties {
				header.Properties = header.Properties.With(property, strconv.FormatInt(value, 10))
			}
			header.IdempotencyKey = name
			_, err := shared.Call(t.Context(), remoting.NewRequest(request.Code, &header, request.Body))
			require.NoError(t, err)

			pending := listPending(t, c, topic, client.PendingQuery{})
			require.Len(t, pending, 1)
			m, err := c.Lookup(t.Context(), topic, pending[0].OffsetID)
			require.NoError(t, err)
			want := at
			if tc.after > 0 {
				want = m.Stored.Add(tc.after)
			}
			assert.Equal(t, want, pending[0].Due)
		})
	}
}
