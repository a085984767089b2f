package check

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
)

func TestWhatIsAllowed(t *testing.T) {
	for name, bend := range map[string]func(story){
		"nothing amiss":                func(story) {},
		"an unknown send that appears": func(s story) { s.deliver(s.send(history.Unknown, 1)) },
		"an unknown send that doesn't": func(s story) { s.send(history.Unknown, 1) },
		"a refused send that doesn't":  func(s story) { s.send(history.Refused, 1) },
		"a message read twice":         func(s story) { s.Reads = append(s.Reads, s.Reads[3]) },
		"a message handled twice":      func(s story) { s.Handlings = append(s.Handlings, s.Handlings[3]) },
		"a late message":               func(s story) { s.Reads[3].At += time.Minute },
		"a distant message that is pending": func(s story) {
			s.send(history.Done, 2)
			s.Final.Levels[1].Pending++
		},
		"concurrent sends in either order": func(s story) { s.Sends[3].Start, s.Sends[4].End = 32*ms, 45*ms; s.Sends[4].Start = 31 * ms },
		"an unknown send overtaken": func(s story) {
			first, second := s.send(history.Unknown, 1), s.send(history.Done, 1)
			s.deliver(second)
			s.deliver(first)
		},
		"another level overtaking": func(s story) {
			first, second := s.send(history.Done, 1), s.send(history.Done, 0)
			second.Offset = 20
			s.deliver(second)
			s.deliver(first)
		},
		"an unknown commit that takes effect much later": func(s story) {
			s.then(commit(40, 50, 6, history.Unknown), commit(60, 70, 7, history.Done), query(80, 90, 7), query(100, 110, 6))
		},
		"many unknown commits that never do": func(s story) {
			for i := range 200 {
				s.then(commit(40+i, 41+i, int64(6+i), history.Unknown))
			}
			s.then(query(300, 310, 5))
		},
		"old messages trimmed": func(s story) { s.trim(2*time.Minute, 10) },
		"a rollback": func(s story) {
			s.Sends = append(s.Sends, history.Send{ID: "refund", Kind: history.Aborted, Outcome: history.Done})
		},
		"a move, and a cancel too late":       func(s story) { s.contest(5700, move(5500, 100*ms), cancel(5800, false, transport.StateDelivered)) },
		"too late before the message is read": func(s story) { s.contest(6100, move(5500, 100*ms), cancel(5900, false, transport.StateDelivered)) },
		"an unanswered cancel that worked": func(s story) {
			s.contest(0, move(5400, time.Second), unanswered(cancel(5500, false, "")), cancel(5600, false, transport.StateCancelled))
		},
		"an unanswered move that worked, and a cancel that did not": func(s story) {
			s.contest(5800, move(5400, time.Hour), unanswered(cancel(5500, false, "")), unanswered(move(5600, 0)), cancel(5900, false, transport.StateDelivered))
		},
		"a query during a commit": func(s story) { s.then(commit(40, 90, 6, history.Done), query(50, 60, 5), query(70, 80, 6)) },
		"another queue's offset": func(s story) {
			s.then(history.OffsetOp{Span: span(40, 50), Outcome: history.Done, Queue: 1, Offset: history.NoOffset})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			bend(s)
			assert.Empty(t, All(s.History).String())
		})
	}
}

func TestWhatIsCaught(t *testing.T) {
	tested := make(map[Name]bool)
	for _, c := range []struct {
		want []Name // exactly these fail, and the first is the one under test
		says string
		bend func(story)
	}{
		{[]Name{Lost, Miscounted}, "m19 was acknowledged", story.dropLast},
		{[]Name{Lost, Miscounted}, "m22 was read", func(s story) { s.deliver(s.send(history.Unknown, 1)); s.dropLast() }},
		{[]Name{Lost}, "ended at offset 2", func(s story) { s.Rewinds = []history.Rewind{{From: 9, To: 2}} }},

		{[]Name{Duplicated, Miscounted}, "offset 19 of queue 0 and at offset 20", func(s story) { s.deliver(&s.Sends[19]) }},

		{[]Name{Early}, "was read 5ms early", func(s story) { s.Reads[3].At -= 10 * ms }},
		{[]Name{Early}, "1ms before its due time", func(s story) { s.Final.Queues[4].Stored -= ms }},

		{[]Name{Invented}, `"ghost" at offset 20 of queue 0 was never sent`, func(s story) {
			s.Reads = append(s.Reads, history.Read{ID: "ghost", Offset: 20})
		}},
		{[]Name{Invented}, "differs from what was sent", func(s story) { s.Reads[3].Digest++ }},
		{[]Name{Invented}, "was sent to queue 1", func(s story) { s.Sends[3].Queue = 1 }},
		{[]Name{Invented}, "a handler was given", func(s story) { s.Handlings[3].Digest++ }},

		{[]Name{OutOfOrder}, "stands behind m23", func(s story) {
			first, second := s.send(history.Done, 1), s.send(history.Done, 1)
			s.deliver(second)
			s.deliver(first)
		}},

		{[]Name{TwoValues, Duplicated}, "both m2 and m3", func(s story) { s.Reads[3].Offset = 2 }},
		{[]Name{TwoValues}, "both m22 and m0", func(s story) { s.deliver(s.send(history.Done, 0)) }},

		{[]Name{RefusedAppears, Miscounted}, "m22 was refused", func(s story) { s.deliver(s.send(history.Refused, 1)) }},

		{[]Name{OffsetWentBack}, "from 80ms to 90ms a query of queue 0 found offset 5", func(s story) {
			s.then(commit(40, 50, 6, history.Done), query(60, 70, 6), query(80, 90, 5), query(100, 110, 6))
		}},
		{[]Name{OffsetWentBack}, "found offset -1", func(s story) { s.then(query(40, 50, history.NoOffset)) }},
		{[]Name{OffsetWentBack}, "found offset 6", func(s story) { s.then(commit(40, 50, 6, history.Refused), query(60, 70, 6)) }},
		{[]Name{OffsetWentBack}, "found offset 5", func(s story) {
			s.then(commit(40, 50, 6, history.Unknown), query(60, 70, 6), query(80, 90, 5))
		}},

		{[]Name{ReplicasDiffer}, "n2 has", func(s story) { s.Final.Replicas["n2"] = rig.Fingerprint{Segments: 1, Bytes: 100, SHA256: "ab"} }},

		{[]Name{Miscounted}, "accepted between 1 and 1", func(s story) { s.send(history.Done, 2) }},
		{[]Name{Miscounted}, "accepted between 0 and 1", func(s story) { s.send(history.Unknown, 2); s.Final.Levels[1].Pending = 2 }},
		{[]Name{Miscounted}, "counts 19 as delivered", func(s story) { s.Final.Levels[0].Delivered--; s.Final.Levels[0].Pending++ }},

		{[]Name{WrongTime}, "made due at -59m", func(s story) { s.Sends[3].Due -= time.Hour }},
		{[]Name{WrongTime}, "store time is 1h", func(s story) { s.Reads[3].Stored += time.Hour }},

		{[]Name{WrongAnswer}, "bid", func(s story) { s.contest(6010, s.Amendments...) }},
		{[]Name{WrongAnswer}, "never appeared", func(s story) { s.contest(0, move(5500, 0), cancel(5600, false, transport.StateDelivered)) }},
		{[]Name{WrongAnswer}, "moved by 1s", func(s story) { s.contest(6010, move(5500, time.Second), cancel(7000, false, transport.StateDelivered)) }},
		{[]Name{WrongAnswer}, "stored at 5.602s", func(s story) { s.contest(5602, move(5500, 100*ms), cancel(7000, false, transport.StateDelivered)) }},
		{[]Name{WrongAnswer}, "stored at 7s", func(s story) { s.contest(7000, move(5400, 0), cancel(5500, false, transport.StateDelivered)) }},
		{[]Name{WrongAnswer}, "cancelled", func(s story) { s.contest(0, append(s.Amendments, cancel(5700, true, transport.StateCancelled))...) }},
		{[]Name{WrongAnswer}, "not found", func(s story) { s.contest(0, append(s.Amendments, cancel(5700, false, transport.StateNotFound))...) }},
		{[]Name{WrongAnswer}, "moved by 0s", func(s story) { s.contest(0, append(s.Amendments, move(5700, 0))...) }},

		{[]Name{BrokenTransaction}, "was to be rolled back", func(s story) { s.Sends[21].Kind = history.Aborted }},
		{[]Name{BrokenTransaction}, "before its commit", func(s story) { s.Decisions[0].At += time.Second }},
		{[]Name{BrokenTransaction}, "never appeared", func(s story) {
			s.Sends = append(s.Sends, history.Send{ID: "refund", Kind: history.Committed, Outcome: history.Done})
		}},

		{[]Name{TrimmedEarly}, "29s after it was stored", func(s story) { s.trim(30*time.Second, 10) }},
		{[]Name{TrimmedEarly, Lost, Miscounted}, "before it could be read", func(s story) { s.Reads = s.Reads[1:]; s.trim(2*time.Minute, 10) }},

		{[]Name{Unconsumed}, "m0 at offset 0", func(s story) { s.Handlings = slices.Delete(s.Handlings, 1, 2) }},

		{[]Name{Incident}, "n1 has ended", func(s story) { s.Incidents = []string{"n1 has ended"} }},

		{[]Name{Vacuous}, "did not land", func(s story) { s.Faults[0].Evidence = "" }},
		{[]Name{Vacuous}, "removed nothing", func(s story) { s.End = time.Hour }},
		{[]Name{Vacuous}, "only 0 cancels and moves too late", func(s story) { s.Amendments = s.Amendments[:1] }},
		{[]Name{Vacuous}, "no fault", func(s story) { s.Faults = nil }},
		{[]Name{Vacuous}, "was not read", func(s story) { s.Final = nil }},
		{[]Name{Vacuous}, "only 10 delayed messages", func(s story) { s.Faults = append(s.Faults, s.Faults[0]) }},
		{[]Name{Vacuous}, "only 0 offset commits", func(s story) { s.Offsets = nil }},
	} {
		tested[c.want[0]] = true
		t.Run(fmt.Sprint(c.want[0], ": ", c.says), func(t *testing.T) {
			s := healthy()
			c.bend(s)
			verdicts := All(s.History)
			assert.ElementsMatch(t, c.want, verdicts.Failed(), verdicts.String())
			assert.Contains(t, verdicts.String(), c.says)
		})
	}
	for _, c := range checkers {
		assert.True(t, tested[c.name], "no story makes %s fail", c.name)
	}
}

func TestExamplesAreBounded(t *testing.T) {
	s := healthy()
	s.Final.Queues = nil
	lost := All(s.History)[0]
	require.Equal(t, Lost, lost.Checker)
	assert.Equal(t, 21, lost.Violations)
	assert.Len(t, lost.Examples, maxExamples)
}
