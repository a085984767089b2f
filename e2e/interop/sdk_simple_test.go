//go:build interop

package interop

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/grpcwire"
)

var sdkSimpleScenarios = []sdkScenario{
	{name: "simple-long-poll", run: simpleLongPoll},
	{name: "simple-short-times", run: simpleShortTimes},
	{name: "simple-filter-tags", run: simpleFilter(driver.Subscription{Tags: "paid || shipped"})},
	{name: "simple-filter-sql", run: simpleFilter(driver.Subscription{SQL: "amount > 10 AND TAGS <> 'created'"})},
	{name: "simple-redelivery", run: simpleRedelivery},
	{name: "simple-change", run: simpleChange},
	{name: "simple-late-ack", run: simpleLateAck},
	{name: "simple-dead-letter", run: simpleDeadLetter},
}

// clockSlack allows for a broker that starts a wait a little before or after the test looks at the clock.
const clockSlack = time.Second

// An empty poll is held for its time, and a message ends one early, whichever queue the poll names.
func simpleLongPoll(s *sdkScene) {
	const longest = 20 * time.Second
	s.declare(grpcwire.MessageType_NORMAL)
	short := s.joinSimple("short", driver.Subscription{})
	began := time.Now()
	short.getsNothing()
	assert.Greater(s.t, time.Since(began), pollTime-clockSlack)
	short.leave()

	long := s.joinSimple("long", driver.Subscription{PollMillis: longest.Milliseconds()})
	stored := make(chan error, 1)
	time.AfterFunc(time.Second, func() {
		_, err := s.overRemoting().tryProduce(driver.Sync, plain("wake up")...)
		stored <- err
	})
	began = time.Now()
	found, err := long.poll(time.Minute)
	require.NoError(s.t, <-stored)
	require.NoError(s.t, err)
	assert.Equal(s.t, []string{"wake up"}, bodies(found))
	assert.Less(s.t, time.Since(began), longest-clockSlack)
	long.leave()
}

func simpleShortTimes(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	hasty := s.joinSimple("hasty", driver.Subscription{PollMillis: 1000})
	_, err := hasty.poll(leaseTime)
	if takesShortPoll.at(s) {
		require.NoError(s.t, err)
	} else {
		require.ErrorContains(s.t, err, "not enough for polling")
	}
	hasty.leave()

	s.produce(driver.Sync, plain("x")...)
	a := s.joinSimple("a", driver.Subscription{})
	found, err := a.poll(time.Second)
	s.requireCode(receiveWithShortLease.at(s), err)
	if err == nil {
		require.Len(s.t, found, 1)
		assert.Equal(s.t, 1, a.receive(1, leaseTime)[0].Retries)
	}
	a.leave()
}

func simpleFilter(sub driver.Subscription) func(*sdkScene) {
	return func(s *sdkScene) {
		s.declare(grpcwire.MessageType_NORMAL)
		order := func(tag, amount string) driver.Outgoing {
			return driver.Outgoing{Body: tag, Tag: tag, Properties: map[string]string{"amount": amount}}
		}
		s.produce(driver.Sync, order("created", "50"), order("refunded", "5"), order("paid", "50"), order("shipped", "11"))
		a := s.joinSimple("a", sub)
		assert.ElementsMatch(s.t, []string{"paid", "shipped"}, bodies(a.receive(2, time.Minute)))
		a.getsNothing()
		a.leave()
	}
}

// receiveSorted has a new member receive messages with these bodies, which are in sorted order.
func (s *sdkScene) receiveSorted(invisible time.Duration, sorted ...string) (simpleMember, []driver.Delivery) {
	s.t.Helper()
	s.produce(driver.Sync, plain(sorted...)...)
	a := s.joinSimple("a", driver.Subscription{})
	got := a.receive(len(sorted), invisible)
	slices.SortFunc(got, func(x, y driver.Delivery) int { return strings.Compare(x.Body, y.Body) })
	require.Equal(s.t, sorted, bodies(got))
	return a, got
}

// What is not acknowledged comes again after its lease, as the next attempt. The
// earlier receipt is then worth nothing.
func simpleRedelivery(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	began := time.Now()
	a, got := s.receiveSorted(leaseTime, "acknowledged", "dropped")
	acknowledged, dropped := got[0], got[1]
	a.ack(acknowledged, acknowledged) // a repeat is harmless

	again := a.receive(1, time.Minute)
	require.Equal(s.t, []string{"dropped"}, bodies(again))
	assert.Equal(s.t, dropped.ID, again[0].ID)
	assert.Equal(s.t, s.topic, again[0].Topic)
	assert.Equal(s.t, []int{0, 1}, []int{dropped.Retries, again[0].Retries})
	assert.GreaterOrEqual(s.t, again[0].At().Sub(began), leaseTime)

	s.requireCode(grpcwire.Code_INVALID_RECEIPT_HANDLE, a.tryAck(dropped))
	s.requireCode(grpcwire.Code_INVALID_RECEIPT_HANDLE, a.process.ChangeInvisibility(s.context(), dropped, time.Second))
	a.ack(again[0])
	a.getsNothing()
	a.leave()
}

// A change moves one message's deadline either way, and the receipt that it returns acknowledges.
func simpleChange(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	a, got := s.receiveSorted(leaseTime, "lengthened", "shortened", "unchanged")
	a.change(got[0], time.Hour)
	// From an hour, so that only the change can bring it back within the test.
	a.change(got[1], time.Hour)
	a.change(got[1], time.Second)

	assert.ElementsMatch(s.t, []string{"shortened", "unchanged"}, bodies(a.receive(2, time.Minute)))
	a.getsNothing()
	a.ack(got[0])
	a.leave()
}

func simpleLateAck(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	a, got := s.receiveSorted(leaseTime, "late")
	time.Sleep(leaseTime + clockSlack)
	err := a.tryAck(got[0])
	s.requireCode(lateAck.at(s), err)
	if err == nil {
		a.getsNothing()
	} else {
		assert.Equal(s.t, []string{"late"}, bodies(a.receive(1, leaseTime)))
	}
	a.leave()
}

// A message that is out of attempts becomes a dead letter when it next comes up.
func simpleDeadLetter(s *sdkScene) {
	s.declare(grpcwire.MessageType_NORMAL)
	s.setGroup("-r", "1")
	a, got := s.receiveSorted(time.Minute, "poison")
	a.change(got[0], time.Second)
	last := a.receive(1, time.Minute)[0]
	require.Equal(s.t, 1, last.Retries)
	a.change(last, time.Second)

	s.eventually("a dead letter", func() bool {
		a.getsNothing()
		return len(s.stored(s.deadLetterTopic())) > 0
	})
	assert.Equal(s.t, []string{"poison"}, s.deadLetters())
	a.leave()
}
