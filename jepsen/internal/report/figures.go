package report

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/stats"
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// FailoverGoal is the most that the median failover should take.
const FailoverGoal = 1500 * time.Millisecond

// Failover is how long service took to resume after each kill -9 of the leader
// that overlapped with no other fault.
type Failover struct {
	// Sends run until the tminus client has an acknowledgement of a send that
	// it began after the kill.
	Sends stats.Sample
	// Timers run until a consumer holds a message that fell due after the kill.
	Timers stats.Sample
}

// Met reports whether both medians are within [FailoverGoal].
func (f Failover) Met() bool {
	return max(f.Sends.Percentile(50), f.Timers.Percentile(50)) <= FailoverGoal
}

// MeasureFailover finds the failovers in a history.
func MeasureFailover(h *history.History) Failover {
	// A signal takes a moment to arrive, and the victim may use it.
	const dying = 50 * time.Millisecond
	deliveries := deliveriesOf(h)
	var sends, timers []time.Duration
	for _, f := range h.Faults {
		if f.Name != "kill-leader" || f.Paired {
			continue
		}
		// A history lists operations in the order in which they ended.
		if i := slices.IndexFunc(h.Sends, func(s history.Send) bool {
			return s.Retrying && s.Outcome == history.Done && s.Start > f.Start+dying
		}); i >= 0 {
			sends = append(sends, h.Sends[i].End-f.Start)
		}
		if i := slices.IndexFunc(deliveries, func(d delivery) bool { return d.due > f.Start+dying }); i >= 0 {
			timers = append(timers, deliveries[i].read-f.Start)
		}
	}
	return Failover{Sends: stats.Sorted(sends), Timers: stats.Sorted(timers)}
}

// delivery is the first read of an acknowledged delayed message.
type delivery struct{ due, read history.Time }

func deliveriesOf(h *history.History) []delivery {
	unread := h.SendsByID()
	var deliveries []delivery
	for _, r := range h.Reads {
		if send := unread[r.ID]; send != nil && send.Parked() {
			deliveries = append(deliveries, delivery{due: send.Due, read: r.At})
			delete(unread, r.ID)
		}
	}
	return deliveries
}

// Totals counts the work in a history.
type Totals struct {
	Done, Refused, Unknown int // sends
	UnknownButStored       int
	Delivered              int // delayed messages that were acknowledged and read
	Commits, Retries       int
	InTime, TooLate        int // answered cancels and moves
	Transactions           int
	Trimmed                int64 // messages that retention removed
	Faults, Paired         int
	Leases                 history.LeaseTotals
	Scheduler              history.SchedulerTotals
}

// Total adds a history up.
func Total(h *history.History) Totals {
	t := Totals{Delivered: len(deliveriesOf(h)), Faults: len(h.Faults), Leases: h.Leases.Total(), Scheduler: h.Scheduler.Total()}
	outcomes := map[history.Outcome]*int{history.Done: &t.Done, history.Refused: &t.Refused, history.Unknown: &t.Unknown}
	for _, send := range h.Sends {
		*outcomes[send.Outcome]++
	}
	unread := h.SendsByID()
	for _, r := range h.Reads {
		if send := unread[r.ID]; send != nil && send.Outcome == history.Unknown {
			t.UnknownButStored++
			delete(unread, r.ID)
		}
	}
	t.Commits = history.Count(h.Offsets, func(op history.OffsetOp) bool { return op.Commit && op.Outcome == history.Done })
	t.Retries = history.Count(h.Handlings, func(handling history.Handling) bool { return handling.Failed })
	t.InTime = history.Count(h.Amendments, func(a history.Amendment) bool { return a.Changed })
	t.TooLate = history.Count(h.Amendments, func(a history.Amendment) bool { return a.Outcome == history.Done && !a.Changed })
	t.Transactions = history.Count(h.Sends, func(s history.Send) bool {
		return s.Outcome == history.Done && (s.Kind == history.Committed || s.Kind == history.Aborted)
	})
	for _, start := range h.QueueStarts() {
		t.Trimmed += start
	}
	t.Paired = history.Count(h.Faults, func(f history.Fault) bool { return f.Paired })
	return t
}
