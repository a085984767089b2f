package report

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/stats"
	"github.com/tminusmq/tminus/jepsen/internal/check"
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

const ms = time.Millisecond

// oneFailover has a kill at 1 s, after which the client's sends resume at 1.7 s
// and the timers at 1.9 s. The rest is what must not be taken for that.
func oneFailover() *history.History {
	send := func(id string, start, end time.Duration, outcome history.Outcome, retrying bool, due time.Duration) history.Send {
		return history.Send{Span: history.Span{Start: start, End: end}, ID: id, Outcome: outcome, Retrying: retrying, Level: 1, Due: due}
	}
	return &history.History{
		End: 3 * time.Second,
		Faults: []history.Fault{
			{Name: "kill-leader", Span: history.Span{Start: time.Second}, Evidence: "<dead>"},
			{Name: "kill-leader", Paired: true},
			{Name: "pause-leader"},
		},
		Sends: []history.Send{
			send("due before", 0, 10*ms, history.Done, true, 990*ms),
			send("due after", 20*ms, 30*ms, history.Done, true, 1200*ms),
			send("begun before", 999*ms, 1010*ms, history.Done, true, time.Hour),
			send("refused", 1100*ms, 1200*ms, history.Refused, true, 0),
			send("raw", 1100*ms, 1300*ms, history.Done, false, time.Hour),
			send("resumed", 1600*ms, 1700*ms, history.Done, true, time.Hour),
		},
		Reads: []history.Read{{ID: "due before", At: 1500 * ms}, {ID: "due after", At: 1900 * ms}, {ID: "due after", At: 2500 * ms}},
	}
}

func TestFailoverCountsOnlyWorkOfTheNewLeader(t *testing.T) {
	failover := MeasureFailover(oneFailover())
	assert.Equal(t, Failover{Sends: stats.Sample{700 * ms}, Timers: stats.Sample{900 * ms}}, failover)
	assert.True(t, failover.Met())
	failover.Timers[0] = FailoverGoal + ms
	assert.False(t, failover.Met())
}

func TestPageShowsVerdictsAndFigures(t *testing.T) {
	render := func(h *history.History, verdicts check.Verdicts) string {
		var page strings.Builder
		require.NoError(t, Write(&page, h, verdicts))
		assert.NotContains(t, page.String(), "NaN")
		return page.String()
	}
	page := render(oneFailover(), check.Verdicts{{Checker: check.Lost, Violations: 1, Examples: []string{"m7 is gone"}}})
	for _, want := range []string{"failed lost", "m7 is gone", "0.70 s", "0.90 s", "&lt;dead&gt;", "5 done, 1 refused", "2 delayed messages"} {
		assert.Contains(t, page, want)
	}
	assert.Contains(t, render(&history.History{}, nil), "no violation")
}
