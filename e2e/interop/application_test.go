package interop

import (
	"bytes"
	"compress/zlib"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/record"
)

// The properties that steer Application.java.
const (
	sendOnTo       = "sendOnTo"       // the consumer sends the very message that it got to this topic
	sendOnLevel    = "sendOnLevel"    // with this delay level
	sendOnDecision = "sendOnDecision" // in a transaction, which it decides so
	commitOnCheck  = "commitOnCheck"  // the producer commits once TRANSACTION_CHECK_TIMES has reached this

	seenTransactionID = "transactionId" // added to a delivery: what getTransactionId returned
)

// application returns a Java client that runs Application.java.
func (c client) application() client {
	mainClass := len(c.command) - 1
	c.command = append(slices.Clone(c.command[:mainClass]), "tminus.interop.Application")
	return c
}

// javaApplication plays the stories that need Application.java, in one JVM.
func javaApplication(s *scene) {
	if s.client.name == "java-4.9.3" {
		s.t.Skip("only the stock driver is built against this version")
	}
	with := s.client.application()
	process := with.launch(s.t, s.target)
	newScene(s.t, s.target, with, process).warmUp()
	tests := map[string]func(*testing.T){}
	for name, story := range map[string]func(*scene){
		"transaction-sent-on": transactionSentOnByJava,
		"timer-sent-on":       timerSentOnByJava,
		"check-times":         checkTimes,
		"tracing":             tracing,
	} {
		tests[name] = func(t *testing.T) { story(newScene(t, s.target, with, process)) }
	}
	together(s.t, tests)
}

// A message that came from a transaction has its id. Sent on, it is plain, even if
// its first producer sends it. RocketMQ takes it for a half message again.
func transactionSentOnByJava(s *scene) {
	next := s.topic + "-next"
	s.setQueues(s.topic, 1)
	s.setQueues(next, 1)
	committed := func(body, decisionOnceMore string) driver.Outgoing {
		m := driver.Outgoing{Body: body, Properties: map[string]string{driver.Decision: driver.Commit, sendOnTo: next}}
		if decisionOnceMore != "" {
			m.Properties[sendOnDecision] = decisionOnceMore
		}
		return m
	}
	s.produce(driver.Transactional, committed("plain", ""), committed("rolled back", driver.Rollback), committed("committed", driver.Commit))

	consumer := s.join("a", driver.Subscription{})
	for _, d := range consumer.await(3) {
		assert.Equal(s.t, d.ID, d.Properties[seenTransactionID])
	}
	consumer.leave() // which waits for the handlers
	want := differs(s, []string{"plain", "committed"}, []string{"committed"})
	assert.ElementsMatch(s.t, want, storedBodies(s.awaitStored(next, len(want))))
}

// A delivered timer that is sent on is not delayed again, unless it is given a new delay.
func timerSentOnByJava(s *scene) {
	next := s.topic + "-next"
	s.setQueues(s.topic, 1)
	s.setQueues(next, 1)
	due := time.Now().Add(time.Second)
	s.produce(driver.Sync,
		s.dueAt(driver.Outgoing{Body: "unchanged", Properties: map[string]string{sendOnTo: next}}, due.UnixMilli()),
		s.dueAt(driver.Outgoing{Body: "delayed", Properties: map[string]string{sendOnTo: next, sendOnLevel: "2"}}, due.UnixMilli()),
	)
	consumer := s.join("a", driver.Subscription{})
	got := consumer.await(2)
	sentOn := got[slices.Index(bodies(got), "delayed")].At()

	for _, r := range s.awaitStored(next, 2) {
		if string(r.Body) == "delayed" {
			assert.GreaterOrEqual(s.t, r.StoreMillis, sentOn.Add(levels[1]).UnixMilli())
		} else {
			assert.Equal(s.t, strconv.FormatInt(due.UnixMilli(), 10), r.Properties.Get(record.PropertyDueMillis))
		}
	}
}

// A producer can count the checks, and its send's reply has the transaction's id.
func checkTimes(s *scene) {
	s.setQueues(s.topic, 1)
	receipt := s.produce(driver.Transactional, driver.Outgoing{Body: "x", Properties: map[string]string{commitOnCheck: "2"}})[0]
	assert.Equal(s.t, s.awaitStored(s.topic, 1)[0].Properties.Get(record.PropertyUniqueKey), receipt.ID)
}

// A producer and a consumer that trace each leave their records in the trace topic. The client
// drops a trace that it cannot send in 5 s, as on a busy machine, so more messages follow until one has all.
func tracing(s *scene) {
	const traceTopic, traceTimeout = "RMQ_SYS_TRACE_TOPIC", 5 * time.Second
	s.setQueues(s.topic, 1)
	consumer := s.join("a", driver.Subscription{})
	var sent time.Time
	for _, body := range []string{"plain", "delayed"} {
		s.eventually("all traces of a "+body+" message", func() bool {
			if time.Since(sent) > traceTimeout {
				s.produce(driver.Sync, driver.Outgoing{Body: "plain"}, driver.Outgoing{Body: "delayed", DelayLevel: 1})
				sent = time.Now()
			}
			traces := s.stored(traceTopic)
			return slices.ContainsFunc(consumer.deliveries(), func(d driver.Delivery) bool {
				has := func(step string) bool {
					return slices.ContainsFunc(traces, func(r record.Record) bool { return hasTrace(s.t, r, step, d.ID) })
				}
				return d.Body == body && has("Pub") && has("SubBefore") && has("SubAfter")
			})
		})
	}
}

// hasTrace reports whether a message of the trace topic has a step of the message with an id.
func hasTrace(t *testing.T, r record.Record, step, id string) bool {
	for trace := range strings.SplitSeq(inflated(t, r), "\x02") {
		fields := strings.Split(trace, "\x01")
		if fields[0] == step && slices.Contains(fields, id) {
			return true
		}
	}
	return false
}

// inflated returns a body as the application gave it to a stock producer.
func inflated(t *testing.T, r record.Record) string {
	if r.SysFlag&record.FlagCompressed == 0 {
		return string(r.Body)
	}
	reader, err := zlib.NewReader(bytes.NewReader(r.Body))
	require.NoError(t, err)
	body, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(body)
}
