package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// The checkers of the lease workload.
const (
	AckedReturns    Name = "acked-returns"
	Unfinished      Name = "unfinished"
	StoredTwice     Name = "stored-twice"
	NeverAccepted   Name = "never-accepted"
	WrongAttempt    Name = "wrong-attempt"
	VisibleEarly    Name = "visible-early"
	ReceivedEarly   Name = "received-early"
	StaleReceipt    Name = "stale-receipt"
	WrongDeadLetter Name = "wrong-dead-letter"
	FIFOBroken      Name = "fifo-broken"
	VacuousLeases   Name = "vacuous-leases"
)

var leaseCheckers = []checker[*leaseSubject]{
	{AckedReturns, "An acknowledged message never comes again.", checkAckedReturns},
	{Unfinished, "Every accepted message is in the end acknowledged or a dead letter.", checkFinished},
	{StoredTwice, "A send that is repeated under its message id is stored once.", checkStoredOnce},
	{NeverAccepted, "Whatever is received was sent with that body, and not refused.", checkAccepted},
	{WrongAttempt, "Attempts only rise, up to the group's limit, and each is leased once.", checkAttempts},
	{VisibleEarly, "No message comes again before its invisible time has run out.", checkInvisible},
	{ReceivedEarly, "No delayed message is received before its due time.", checkDue},
	{StaleReceipt, "A receipt works until its message is handed out again, and no longer.", checkReceipts},
	{WrongDeadLetter, "A message becomes a dead letter once, when it is forwarded or out of attempts.", checkDeadLetters},
	{FIFOBroken, "A FIFO group gets no message ahead of an earlier, unfinished one of its message group.", checkFIFO},
	{VacuousLeases, "The lease workload did real work of every kind.", checkLeasesVacuous},
}

// leaseSubject is the history of the lease workload, arranged by message.
type leaseSubject struct {
	*history.Leases
	faults   int
	final    history.FinalLeases // empty if the history has none
	messages []*message          // in the order of their sends, and then any that had none
	byID     map[string]*message
}

// message is all that is known of one message id.
type message struct {
	id         string
	send       *history.LeaseSend // nil if it was never sent
	deliveries []delivery         // by rising attempt
	calls      []history.LeaseCall
	stored     []history.StoredMessage
	letters    []history.StoredMessage
}

// delivery is a [history.Delivery] with the poll that brought it.
type delivery struct {
	history.Delivery
	*history.Receive
}

func newLeaseSubject(h *history.History) *leaseSubject {
	s := &leaseSubject{Leases: &h.Leases, faults: len(h.Faults), byID: make(map[string]*message)}
	if s.Final != nil {
		s.final = *s.Final
	}
	for i, send := range s.Sends {
		s.message(send.ID).send = &s.Sends[i]
	}
	for i, receive := range s.Receives {
		for _, d := range receive.Deliveries {
			m := s.message(d.ID)
			m.deliveries = append(m.deliveries, delivery{d, &s.Receives[i]})
		}
	}
	for _, call := range s.Calls {
		m := s.message(call.ID)
		m.calls = append(m.calls, call)
	}
	for _, stored := range s.final.Messages {
		m := s.message(stored.ID)
		m.stored = append(m.stored, stored)
	}
	for _, letter := range s.final.DeadLetters {
		m := s.message(letter.ID)
		m.letters = append(m.letters, letter)
	}
	for _, m := range s.messages {
		slices.SortStableFunc(m.deliveries, func(a, b delivery) int { return cmp.Compare(a.Attempt, b.Attempt) })
	}
	return s
}

func (s *leaseSubject) message(id string) *message {
	m := s.byID[id]
	if m == nil {
		m = &message{id: id}
		s.byID[id] = m
		s.messages = append(s.messages, m)
	}
	return m
}

// returnDelay is how long the broker hides the messages of a poll whose caller has gone.
const returnDelay = time.Second

// hiddenUntil returns the earliest time at which a delivery's lease can have expired.
// A change that is done replaces the deadline, and one that is unknown may do so at any time.
func (m *message) hiddenUntil(d delivery) history.Time {
	until := d.Start + d.Invisible
	for _, call := range m.calls {
		if call.Lease == d.Lease && call.Action == history.Change && call.Outcome == history.Done {
			until = call.Start + call.Invisible
		}
	}
	for _, call := range m.calls {
		if call.Lease == d.Lease && call.Action == history.Change && call.Outcome == history.Unknown {
			until = min(until, call.Start+call.Invisible)
		}
	}
	if d.Repeat {
		until = min(until, d.Start+returnDelay) // the unanswered poll may yet give the same lease back
	}
	return until - rounding
}

// inTime reports whether a call ended before its lease can have expired.
func (m *message) inTime(call history.LeaseCall) bool {
	return slices.ContainsFunc(m.deliveries, func(d delivery) bool { return d.Lease == call.Lease && call.End < m.hiddenUntil(d) })
}

// mayClose reports whether a call can have ended its message's leases for good.
func mayClose(call history.LeaseCall) bool {
	return call.Action != history.Change && call.Outcome != history.Refused
}

// closes reports whether the message was certainly finished when a call ended. A forward
// is answered with OK whatever its receipt, so it counts only while that must be valid.
func (m *message) closes(call history.LeaseCall) bool {
	return call.Outcome == history.Done && (call.Action == history.Ack || call.Action == history.Forward && m.inTime(call))
}

// mayBeFinished reports whether the message can have been acknowledged, or become a dead letter, by a time.
func (m *message) mayBeFinished(by history.Time) bool {
	return slices.ContainsFunc(m.calls, func(call history.LeaseCall) bool { return mayClose(call) && call.Start <= by }) ||
		len(m.letters) > 0 && m.letters[0].Stored <= by+rounding
}

// checkLeasesVacuous fails a run in which the other checkers had nothing to judge.
func checkLeasesVacuous(s *leaseSubject, v *Verdict) {
	v.expect(s.Final != nil, "the topics and the dead letters were not read")
	totals := s.Total()
	for _, work := range []struct {
		what         string
		count, least int
	}{
		{"acknowledgements", totals.Acks, 5 * s.faults},
		{"repeated sends", totals.RepeatedSends, 1},
		{"delayed sends", totals.DelayedSends, 1},
		{"FIFO sends", totals.FIFOSends, 1},
		{"renewed leases", totals.Renewed, 1},
		{"redeliveries", totals.Redeliveries, 1},
		{"changes of the invisible time", totals.Changes, 1},
		{"forwards to the dead-letter topic", totals.Forwards, 1},
		{"stale receipts", totals.Stale, 1},
	} {
		v.expect(work.count >= work.least, "only %d %s in %d faults", work.count, work.what, s.faults)
	}
}
