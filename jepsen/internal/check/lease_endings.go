package check

import (
	"slices"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// checkAckedReturns leaves alone a poll that began before the answer, since its
// reply may have been on its way.
func checkAckedReturns(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		for _, call := range m.calls {
			if !m.closes(call) {
				continue
			}
			for _, d := range m.deliveries {
				v.expect(d.Start <= call.End, "the %s of %s was done at %v, and a poll that began at %v got attempt %d",
					call.Action, m.id, call.End, d.Start, d.Attempt)
			}
			for _, letter := range m.letters {
				v.expect(letter.Stored <= call.End+clockBound, "the %s of %s was done at %v, and it became a dead letter at %v",
					call.Action, m.id, call.End, letter.Stored)
			}
		}
	}
}

// checkFinished counts a send whose outcome is unknown as accepted once its message appears.
func checkFinished(s *leaseSubject, v *Verdict) {
	if s.Final == nil {
		return
	}
	for _, m := range s.messages {
		accepted := m.send != nil && m.send.Outcome == history.Done || len(m.deliveries)+len(m.stored) > 0
		if accepted {
			v.expect(len(m.letters) > 0 || m.mayBeAcked(), "%s is neither acknowledged nor a dead letter, after %d deliveries", m.id, len(m.deliveries))
		}
	}
}

// mayBeAcked counts an unknown acknowledgement unless a later attempt shows that it had no effect.
func (m *message) mayBeAcked() bool {
	return slices.ContainsFunc(m.calls, func(call history.LeaseCall) bool {
		if call.Action != history.Ack {
			return false
		}
		cameAgain := slices.ContainsFunc(m.deliveries, func(d delivery) bool { return d.Attempt > call.Attempt })
		return call.Outcome == history.Done || call.Outcome == history.Unknown && !cameAgain
	})
}

// checkDeadLetters takes the number of attempts from the letter, since consumers do not see them all.
func checkDeadLetters(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		if len(m.letters) == 0 {
			continue
		}
		v.expect(len(m.letters) == 1, "%s became a dead letter %d times", m.id, len(m.letters))
		attempts := m.letters[0].Attempts
		forwarded := slices.ContainsFunc(m.calls, func(call history.LeaseCall) bool {
			return call.Action == history.Forward && call.Outcome != history.Refused && call.Attempt == attempts
		})
		v.expect(forwarded || attempts == s.MaxAttempts, "%s became a dead letter in attempt %d of %d, which was not forwarded", m.id, attempts, s.MaxAttempts)
	}
}
