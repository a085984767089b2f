package check

import (
	"maps"
	"slices"

	"github.com/tminusmq/tminus/jepsen/internal/history"
)

func checkReplicas(s *subject, v *Verdict) {
	replicas := s.final.Replicas
	nodes := slices.Sorted(maps.Keys(replicas))
	for _, node := range nodes {
		v.expect(replicas[node] == replicas[nodes[0]], "%s has %+v where %s has %+v", node, replicas[node], nodes[0], replicas[nodes[0]])
	}
}

func checkCounts(s *subject, v *Verdict) {
	done, unknown, stored := make(map[int]int64), make(map[int]int64), make(map[int]int64)
	for _, send := range s.Sends {
		switch send.Outcome {
		case history.Done:
			done[send.Level]++
		case history.Unknown:
			unknown[send.Level]++
		case history.Refused:
		}
	}
	for _, r := range s.final.Queues {
		if send := s.sends[r.ID]; send != nil {
			stored[send.Level]++
		}
	}
	for _, l := range s.final.Levels {
		least, most, accepted := done[l.Level], done[l.Level]+unknown[l.Level], l.Pending+l.Delivered
		v.expect(least <= accepted && accepted <= most, "level %d has %d pending and %d delivered, but accepted between %d and %d",
			l.Level, l.Pending, l.Delivered, least, most)
		v.expect(l.Delivered == stored[l.Level], "level %d counts %d as delivered, and %d are in the topic",
			l.Level, l.Delivered, stored[l.Level])
	}
}

func checkIncidents(s *subject, v *Verdict) {
	for _, incident := range s.Incidents {
		v.expect(false, "%s", incident)
	}
	v.Examined = max(v.Examined, len(s.Faults))
}

// checkVacuous fails a run that would have passed the other checkers whatever
// the broker did.
func checkVacuous(s *subject, v *Verdict) {
	v.expect(len(s.Faults) > 0, "no fault was injected")
	for _, f := range s.Faults {
		v.expect(f.Evidence != "", "%s at %v did not land", f.Name, f.Start)
	}
	v.expect(s.Final != nil && len(s.final.Replicas) == s.Nodes, "the final state of %d nodes was not read", s.Nodes)

	// Work is measured against the faults and not the clock, so that a slow
	// machine does not fail.
	enough := func(what string, count, perFault int) {
		v.expect(count >= perFault*len(s.Faults), "only %d %s in %d faults", count, what, len(s.Faults))
	}
	acknowledged := func(retrying bool) int {
		return history.Count(s.Sends, func(x history.Send) bool { return x.Parked() && x.Retrying == retrying })
	}
	answered := func(commit bool) int {
		return history.Count(s.Offsets, func(x history.OffsetOp) bool { return x.Outcome == history.Done && x.Commit == commit })
	}
	enough("delayed messages sent by single requests", acknowledged(false), 10)
	enough("delayed messages sent by the client", acknowledged(true), 10)
	enough("messages read", len(s.Reads), 20)
	enough("offset commits", answered(true), 1)
	enough("offset queries", answered(false), 1)
	amended := func(changed bool) int {
		return history.Count(s.Amendments, func(x history.Amendment) bool { return x.Outcome == history.Done && x.Changed == changed })
	}
	enough("cancels and moves in time", amended(true), 1)
	enough("cancels and moves too late", amended(false), 1)
	enough("committed transactions", len(s.Decisions), 1)
	v.expect(len(s.Trims) > 0 || s.End < 3*s.Retention, "a retention of %v removed nothing in %v", s.Retention, s.End)
	enough("retries", history.Count(s.Handlings, func(x history.Handling) bool { return x.Failed }), 1)
}
