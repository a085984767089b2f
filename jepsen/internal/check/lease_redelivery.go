package check

import (
	"slices"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// checkAttempts allows gaps, since a reply that is lost uses up an attempt.
func checkAttempts(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		for i, d := range m.deliveries {
			v.expect(1 <= d.Attempt && d.Attempt <= s.MaxAttempts, "%s had attempt %d of %d", m.id, d.Attempt, s.MaxAttempts)
			for _, lower := range m.deliveries[:i] {
				if lower.Attempt == d.Attempt {
					v.expect(false, "attempt %d of %s was received at %v and at %v", d.Attempt, m.id, lower.End, d.End)
					continue
				}
				v.expect(lower.Start <= d.End, "%s had attempt %d at %v, and attempt %d in a poll that began at %v",
					m.id, d.Attempt, d.End, lower.Attempt, lower.Start)
			}
		}
	}
}

func checkInvisible(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		for i := 1; i < len(m.deliveries); i++ {
			earlier, later := m.deliveries[i-1], m.deliveries[i]
			if earlier.Attempt < later.Attempt {
				until := m.hiddenUntil(earlier)
				v.expect(later.End >= until, "attempt %d of %s was hidden until %v, and attempt %d came at %v",
					earlier.Attempt, m.id, until, later.Attempt, later.End)
			}
		}
	}
}

// checkReceipts can tell that a stale receipt has worked only from a change. An
// acknowledgement is also done if another consumer has finished the message.
func checkReceipts(s *leaseSubject, v *Verdict) {
	for _, m := range s.messages {
		for _, call := range m.calls {
			switch {
			case call.Stale:
				v.expect(!m.inTime(call) || m.mayBeFinished(call.End), "at %v the receipt of attempt %d of %s was refused, though it was still hidden",
					call.End, call.Attempt, m.id)
			case call.Action == history.Change && call.Outcome == history.Done:
				replaced := slices.ContainsFunc(m.deliveries, func(d delivery) bool { return d.Attempt > call.Attempt && d.End < call.Start })
				v.expect(!replaced, "at %v the receipt of attempt %d of %s changed a later lease", call.Start, call.Attempt, m.id)
			}
		}
	}
}
