package check

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// leaseStory is a history of the lease workload that a test writes. Each
// operation takes 10 ms, and a poll hides its messages for a second.
type leaseStory struct{ *history.Leases }

func (s leaseStory) send(id string, atMillis int) *history.LeaseSend {
	s.Sends = append(s.Sends, history.LeaseSend{Span: span(atMillis, atMillis+10), ID: id, Outcome: history.Done})
	return &s.Sends[len(s.Sends)-1]
}

// sendInOrder sends messages of one message group, one after another.
func (s leaseStory) sendInOrder(ids ...string) {
	for i, id := range ids {
		s.send(id, 20*i).MessageGroup = "account"
	}
}

func (s leaseStory) receive(atMillis int, attempt int32, ids ...string) *history.Receive {
	r := history.Receive{Span: span(atMillis, atMillis+10), Outcome: history.Done, Invisible: time.Second}
	for _, id := range ids {
		r.Deliveries = append(r.Deliveries, history.Delivery{Lease: history.Lease{ID: id, Attempt: attempt}})
	}
	s.Receives = append(s.Receives, r)
	return &s.Receives[len(s.Receives)-1]
}

func (s leaseStory) call(action history.Action, atMillis int, attempt int32, id string) *history.LeaseCall {
	s.Calls = append(s.Calls, history.LeaseCall{
		Span: span(atMillis, atMillis+10), Lease: history.Lease{ID: id, Attempt: attempt}, Action: action, Outcome: history.Done,
	})
	return &s.Calls[len(s.Calls)-1]
}

func (s leaseStory) ack(atMillis int, attempt int32, id string) *history.LeaseCall {
	return s.call(history.Ack, atMillis, attempt, id)
}

func (s leaseStory) change(atMillis int, attempt int32, id string, invisible time.Duration) *history.LeaseCall {
	call := s.call(history.Change, atMillis, attempt, id)
	call.Invisible = invisible
	return call
}

func (s leaseStory) deadLetter(atMillis int, attempts int32, id string) {
	s.Final.DeadLetters = append(s.Final.DeadLetters, history.StoredMessage{ID: id, Attempts: attempts, Stored: time.Duration(atMillis) * ms})
}

// consume receives a message and acknowledges it at once.
func (s leaseStory) consume(atMillis int, attempt int32, id string) *history.Receive {
	s.ack(atMillis+20, attempt, id)
	return s.receive(atMillis, attempt, id)
}

// lease sends "m", and receives it at 100 ms.
func (s leaseStory) lease() *history.Receive {
	s.send("m", 0)
	return s.receive(100, 1, "m")
}

func stale(call *history.LeaseCall) { call.Outcome, call.Stale = history.Refused, true }

// judgeLeases judges a story, beside one message that has had all that a run needs.
func judgeLeases(tell func(leaseStory)) Verdicts {
	h := &history.History{Leases: history.Leases{MaxAttempts: 3, Final: &history.FinalLeases{At: time.Minute}}}
	s := leaseStory{&h.Leases}
	busy := s.send("busy", 0)
	busy.Repeats, busy.Due, busy.MessageGroup = 1, 50*ms, "other"
	s.receive(100, 1, "busy").AutoRenew = true
	s.change(200, 1, "busy", 0)
	s.receive(300, 2, "busy")
	stale(s.ack(400, 1, "busy"))
	s.call(history.Forward, 500, 2, "busy")
	s.deadLetter(505, 2, "busy")
	tell(s)
	return Leases(h)
}

func TestWhatLeasesAllow(t *testing.T) {
	for name, tell := range map[string]func(leaseStory){
		"nothing amiss":                func(leaseStory) {},
		"an unknown send that appears": func(s leaseStory) { s.send("m", 0).Outcome = history.Unknown; s.consume(100, 1, "m") },
		"an unknown send that doesn't": func(s leaseStory) { s.send("m", 0).Outcome = history.Unknown },
		"a refused send that doesn't":  func(s leaseStory) { s.send("m", 0).Outcome = history.Refused },
		"an expiry":                    func(s leaseStory) { s.lease(); s.consume(1100, 2, "m") },
		"an attempt that nobody saw":   func(s leaseStory) { s.lease(); s.consume(2100, 3, "m") },
		"a late acknowledgement":       func(s leaseStory) { s.lease(); s.ack(5000, 1, "m") },
		"a late receipt refused":       func(s leaseStory) { s.lease(); stale(s.ack(1200, 1, "m")); s.consume(2200, 3, "m") },
		"a finished receipt refused":   func(s leaseStory) { s.lease(); s.ack(200, 1, "m"); stale(s.change(300, 1, "m", 0)) },
		"an unknown ack that worked":   func(s leaseStory) { s.lease(); s.ack(200, 1, "m").Outcome = history.Unknown },
		"an unknown ack that did not": func(s leaseStory) {
			s.lease()
			s.ack(200, 1, "m").Outcome = history.Unknown
			s.consume(1100, 2, "m")
		},
		"a reply that crosses an ack": func(s leaseStory) { s.lease(); s.receive(1100, 2, "m").End = time.Hour; s.ack(9000, 1, "m") },
		"a slow reply overtaken":      func(s leaseStory) { s.lease().End = 3 * time.Second; s.consume(1100, 2, "m") },
		"a shortened lease":           func(s leaseStory) { s.lease(); s.change(200, 1, "m", 0); s.consume(300, 2, "m") },
		"an unknown change that lands last": func(s leaseStory) {
			s.lease()
			s.change(200, 1, "m", 0).Outcome = history.Unknown
			s.change(300, 1, "m", time.Hour)
			s.consume(400, 2, "m")
		},
		"an unknown change that does not land": func(s leaseStory) {
			s.lease()
			s.change(200, 1, "m", time.Hour).Outcome = history.Unknown
			s.consume(1100, 2, "m")
		},
		"a lease given back by an unanswered poll": func(s leaseStory) {
			r := s.lease()
			r.Invisible, r.Repeat = time.Hour, true
			s.consume(1100, 2, "m")
		},
		"a late forward that has no effect": func(s leaseStory) { s.lease(); s.call(history.Forward, 1200, 1, "m"); s.consume(2200, 3, "m") },
		"running out of attempts":           func(s leaseStory) { s.lease(); s.deadLetter(3100, 3, "m") },
		"a batch in order, finished in any": func(s leaseStory) {
			s.sendInOrder("a", "b")
			s.receive(100, 1, "a", "b")
			s.ack(200, 1, "b")
			s.consume(1100, 2, "a")
		},
		"the next after an unknown ack": func(s leaseStory) {
			s.sendInOrder("a", "b")
			s.receive(100, 1, "a")
			s.ack(200, 1, "a").Outcome = history.Unknown
			s.consume(300, 1, "b")
		},
		"the next after a dead letter": func(s leaseStory) { s.sendInOrder("a", "b"); s.deadLetter(3000, 3, "a"); s.consume(3000, 1, "b") },
		"another message group ahead": func(s leaseStory) {
			s.sendInOrder("a")
			s.send("b", 50).MessageGroup = "another"
			s.consume(100, 1, "b")
			s.consume(200, 1, "a")
		},
		"concurrent sends in either order": func(s leaseStory) {
			s.sendInOrder("a")
			s.send("b", 5).MessageGroup = "account"
			s.consume(100, 1, "b")
			s.consume(200, 1, "a")
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Empty(t, judgeLeases(tell).String()) })
	}
}

func TestWhatLeasesDoNotAllow(t *testing.T) {
	tested := make(map[Name]bool)
	for _, c := range []struct {
		want Name // and no other
		says string
		tell func(leaseStory)
	}{
		{AckedReturns, "the ack of m was done at 210ms", func(s leaseStory) { s.lease(); s.ack(200, 1, "m"); s.consume(1100, 2, "m") }},
		{AckedReturns, "the forward of m", func(s leaseStory) { s.lease(); s.call(history.Forward, 200, 1, "m"); s.consume(1100, 2, "m") }},
		{AckedReturns, "became a dead letter at 3.1s", func(s leaseStory) { s.lease(); s.ack(200, 1, "m"); s.deadLetter(3100, 3, "m") }},

		{Unfinished, "after 0 deliveries", func(s leaseStory) { s.send("m", 0) }},
		{Unfinished, "m is neither", func(s leaseStory) { s.lease(); s.ack(200, 1, "m").Outcome = history.Refused }},
		{Unfinished, "m is neither", func(s leaseStory) { s.lease(); s.call(history.Forward, 200, 1, "m") }},
		{Unfinished, "after 1 deliveries", func(s leaseStory) { s.send("m", 0).Outcome = history.Unknown; s.receive(100, 1, "m") }},
		{Unfinished, "after 2 deliveries", func(s leaseStory) { s.lease(); s.ack(200, 1, "m").Outcome = history.Unknown; s.receive(1100, 2, "m") }},

		{StoredTwice, "Offset:7", func(s leaseStory) { s.lease(); s.consume(1100, 2, "m").Deliveries[0].Position.Offset = 7 }},
		{StoredTwice, "Broker:b", func(s leaseStory) {
			s.Final.Messages = []history.StoredMessage{{ID: "busy", Stored: 50 * ms, Position: history.Position{Broker: "b"}}}
		}},

		{NeverAccepted, `"ghost" was never sent`, func(s leaseStory) { s.consume(100, 1, "ghost") }},
		{NeverAccepted, "m was refused", func(s leaseStory) { s.send("m", 0).Outcome = history.Refused; s.consume(100, 1, "m") }},
		{NeverAccepted, "m differs", func(s leaseStory) { s.send("m", 0).Digest++; s.consume(100, 1, "m") }},
		{NeverAccepted, "busy differs", func(s leaseStory) { s.Final.DeadLetters[0].Digest++ }},

		{WrongAttempt, "attempt 1 of m was received at 110ms and at 1.11s", func(s leaseStory) { s.lease(); s.consume(1100, 1, "m") }},
		{WrongAttempt, "attempt 4 of 3", func(s leaseStory) { s.lease(); s.consume(3100, 4, "m") }},
		{WrongAttempt, "attempt 0 of 3", func(s leaseStory) { s.send("m", 0); s.consume(100, 0, "m") }},

		{VisibleEarly, "attempt 2 came at 1.09s", func(s leaseStory) { s.lease(); s.consume(1080, 2, "m") }},
		{VisibleEarly, "hidden until 2.198s", func(s leaseStory) { s.lease(); s.change(200, 1, "m", 2*time.Second); s.consume(1100, 2, "m") }},
		{VisibleEarly, "attempt 2 came at 310ms", func(s leaseStory) {
			s.lease()
			s.change(200, 1, "m", 0).Outcome = history.Refused
			s.consume(300, 2, "m")
		}},

		{ReceivedEarly, "received 90ms before", func(s leaseStory) { s.send("m", 0).Due = 200 * ms; s.consume(100, 1, "m") }},
		{ReceivedEarly, "entered its queue 30ms before", func(s leaseStory) { s.Final.Messages = []history.StoredMessage{{ID: "busy", Stored: 20 * ms}} }},

		{StaleReceipt, "still hidden", func(s leaseStory) { s.lease(); stale(s.ack(200, 1, "m")); s.consume(1100, 2, "m") }},

		{WrongDeadLetter, "2 times", func(s leaseStory) { s.deadLetter(600, 2, "busy") }},
		{WrongDeadLetter, "in attempt 1 of 3", func(s leaseStory) { s.lease(); s.deadLetter(1100, 1, "m") }},
		{WrongDeadLetter, "in attempt 2 of 3", func(s leaseStory) { s.lease(); s.call(history.Forward, 1200, 1, "m"); s.deadLetter(1205, 2, "m") }},

		{FIFOBroken, "b was received at 110ms ahead of a", func(s leaseStory) { s.sendInOrder("a", "b"); s.consume(100, 1, "b"); s.consume(200, 1, "a") }},
		{FIFOBroken, "ahead of a", func(s leaseStory) {
			s.sendInOrder("a", "b")
			s.receive(100, 1, "b", "a")
			s.ack(200, 1, "a")
			s.ack(200, 1, "b")
		}},
		{FIFOBroken, "c was received at 310ms ahead of a", func(s leaseStory) {
			s.sendInOrder("a", "b", "c")
			s.receive(100, 1, "a", "b")
			s.ack(200, 1, "b")
			s.consume(300, 1, "c")
			s.consume(1100, 2, "a")
		}},

		{VacuousLeases, "were not read", func(s leaseStory) { s.Final = nil }},
		{VacuousLeases, "only 0 repeated sends", func(s leaseStory) { s.Sends[0].Repeats = 0 }},
		{VacuousLeases, "only 0 stale receipts", func(s leaseStory) {
			s.Calls = slices.DeleteFunc(s.Calls, func(call history.LeaseCall) bool { return call.Stale })
		}},
	} {
		tested[c.want] = true
		t.Run(fmt.Sprint(c.want, ": ", c.says), func(t *testing.T) {
			verdicts := judgeLeases(c.tell)
			assert.Equal(t, []Name{c.want}, verdicts.Failed(), verdicts.String())
			assert.Contains(t, verdicts.String(), c.says)
		})
	}
	for _, c := range leaseCheckers {
		assert.True(t, tested[c.name], "no story makes %s fail", c.name)
	}
}

// A message that comes with a lower attempt also comes before that attempt's lease is over.
func TestAttemptsThatFall(t *testing.T) {
	verdicts := judgeLeases(func(s leaseStory) {
		s.send("m", 0)
		s.receive(100, 2, "m")
		s.consume(1100, 1, "m")
	})
	assert.Equal(t, []Name{WrongAttempt, VisibleEarly}, verdicts.Failed())
	assert.Contains(t, verdicts.String(), "m had attempt 2 at 110ms, and attempt 1 in a poll that began at 1.1s")
}

// A change that is done also says that its own lease was still open, so the later one came early.
func TestAStaleReceiptThatWorks(t *testing.T) {
	verdicts := judgeLeases(func(s leaseStory) {
		s.lease()
		s.consume(1100, 2, "m")
		s.change(1115, 1, "m", 0)
	})
	assert.Equal(t, []Name{VisibleEarly, StaleReceipt}, verdicts.Failed())
	assert.Contains(t, verdicts.String(), "the receipt of attempt 1 of m changed a later lease")
}
