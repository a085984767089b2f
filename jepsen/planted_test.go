package jepsen

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/jepsen/internal/check"
	"github.com/tminusmq/tminus/jepsen/internal/trial"
)

// bugs each wait behind an environment variable, so that one build serves all.
var bugs = []variant.Edit{
	{File: "fsm/internal/messages/levels.go", Old: "import (", New: `import (env "os"; clock "time"`},
	{File: "schedule/schedule.go", Old: "import (", New: `import (env "os"`},

	// This is no bug. A healthy leader hardly ever repeats a Deliver, so without
	// it what makes a repeat harmless would go untested.
	{File: "schedule/schedule.go", Old: "result, err := s.leader.Apply(&command.Deliver{", New: `
		if env.Getenv("PROPOSE_TWICE") != "" {
			s.leader.Apply(&command.Deliver{Level: level, From: backlog.Offset, Quota: quota})
		}
		result, err := s.leader.Apply(&command.Deliver{`},

	// A repeat is stopped by the comparison, and again by finding its messages gone.
	{File: "fsm/internal/messages/levels.go", Old: "Min != d.From", New: `Min != d.From && env.Getenv("NO_COMPARISON") == ""`},
	{File: "fsm/internal/store/queue.go", Old: "import (", New: `import (env "os"`},
	{File: "fsm/internal/store/queue.go", Old: "b.Slots(ref).Advance(b, q.Min, offset)", New: `if env.Getenv("NO_COMPARISON") == "" { b.Slots(ref).Advance(b, q.Min, offset) }`},

	// Both the timer and the state machine have to be wrong for a message to be early.
	{File: "schedule/schedule.go", Old: "backlog, err := s.state.View().LevelBacklog(level)", New: `
		backlog, err := s.state.View().LevelBacklog(level)
		early, _ := time.ParseDuration(env.Getenv("EARLY"))
		backlog.NextDue = backlog.NextDue.Add(-early)`},
	{File: "fsm/internal/messages/levels.go", Old: "if s.Time > b.Now", New: `
		early, _ := clock.ParseDuration(env.Getenv("EARLY"))
		if s.Time > b.Now+int64(early)`},

	// As in RocketMQ, an acknowledgement is accepted and has no effect. Renewed leases are
	// spared, since one that stayed open would stop its FIFO queue for a minute.
	{File: "fsm/internal/receive/ack.go", Old: "import (", New: `import (env "os"`},
	{File: "fsm/internal/receive/ack.go", Old: "q.Close(l)", New: `if env.Getenv("LOSE_ACKS") == "" || l.Offset%4 != 0 || l.Holder != 0 { q.Close(l) }`},

	{File: "fsm/internal/receive/ack.go", Old: "setDeadline(q, l, b.Now+int64(c.Invisible))", New: `
		if env.Getenv("SHORT_CHANGES") != "" {
			c.Invisible /= 8
		}
		setDeadline(q, l, b.Now+int64(c.Invisible))`},

	// A schedule passes over an occurrence, a shift is made twice, and a pause has no effect.
	{File: "schedule/recurring.go", Old: "import (", New: `import (env "os"`},
	{File: "schedule/recurring.go", Old: "f.Next = rule.After(at)", New: `
		f.Next = rule.After(at)
		if env.Getenv("SCHEDULER_BUGS") != "" && s.Sent == 1 {
			f.Next = rule.After(f.Next)
		}`},
	{File: "fsm/internal/messages/bulk.go", Old: "import (", New: `import (env "os"`},
	{File: "fsm/internal/messages/bulk.go", Old: "b.move(d, max(due, b.Now))", New: `
		if env.Getenv("SCHEDULER_BUGS") != "" {
			due += c.shift
		}
		b.move(d, max(due, b.Now))`},
	{File: "fsm/internal/messages/pace.go", Old: "import (", New: `import (env "os"`},
	{File: "fsm/internal/messages/pace.go", Old: "pace.Paused = p.Paused", New: `pace.Paused = p.Paused && env.Getenv("SCHEDULER_BUGS") == ""`},

	{File: "raftnode/internal/logstore/wal/writer.go", Old: "	if err := durable.SyncData(w.file); err != nil {", New: `
		if os.Getenv("NO_FSYNC") != "" {
			return places, nil
		}
		if err := durable.SyncData(w.file); err != nil {`},
}

var planted = sync.OnceValues(func() (string, error) { return variant.Build("tminus-planted", bugs...) })

// TestPlantedBugsAreCaught shows that the harness as a whole can fail: its
// faults reach the bug, its workload sees the result, and the right checker says so.
func TestPlantedBugsAreCaught(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name     string
		env      []string
		rounds   string
		caughtBy []check.Name // by each, or by none
	}{
		{"repeated-deliver-is-harmless", []string{"PROPOSE_TWICE=1"}, "kill-leader", nil},
		{"no-offset-comparison", []string{"PROPOSE_TWICE=1", "NO_COMPARISON=1"}, "kill-leader", []check.Name{check.Duplicated}},
		{"no-fsync", []string{"NO_FSYNC=1"}, "power-loss-all", []check.Name{check.Lost}},
		// These bugs each have clients of their own, and so can share a trial.
		{"early-timers-and-lost-acks", []string{"EARLY=900ms", "LOSE_ACKS=1"}, "kill-leader", []check.Name{check.Early, check.AckedReturns}},
		{
			"short-changes-and-scheduler", []string{"SHORT_CHANGES=1", "SCHEDULER_BUGS=1"}, "kill-leader kill-leader",
			[]check.Name{check.VisibleEarly, check.OccurrenceMissing, check.WrongBulkChange, check.ReleasedInPause},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			const seed = 1
			rounds := slices.Values(script(t, seed, c.rounds))
			binary, err := planted()
			require.NoError(t, err)
			o := run(t, c.name, trial.Plan{
				Binary: binary, Env: c.env, Nodes: 3, Seed: seed, Rounds: rounds,
				Conf: "snapshotIntervalBytes=1073741824", // a snapshot syncs, and would hide that the Raft log does not
			})
			if c.caughtBy == nil {
				o.requireNoViolation(t)
				return
			}
			t.Log(o.verdicts)
			require.Subset(t, o.verdicts.Failed(), c.caughtBy)
		})
	}
}
