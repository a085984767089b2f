package jepsen

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/jepsen/internal/check"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/jepsen/internal/nemesis"
	"github.com/tminusmq/tminus/jepsen/internal/report"
	"github.com/tminusmq/tminus/jepsen/internal/trial"
)

func TestMain(m *testing.M) { os.Exit(sandbox.Main(m)) }

// smallSteps has a small bulk change take many steps, so that faults strike between them.
var smallSteps = variant.Edit{File: "schedule/bulk.go", Old: "quotaOf(minBatchMessages / 4)", New: "quotaOf(2)"}

// product is the release binary, but for those steps and a clock that can be stepped.
var product = sync.OnceValues(func() (string, error) {
	return variant.Build("tminus-skewable", slices.Concat(variant.Skewable, []variant.Edit{smallSteps})...)
})

// script reads a fixed schedule, and skips the test if this machine cannot play it.
func script(t *testing.T, seed uint64, text string) []nemesis.Round {
	t.Helper()
	rounds, err := nemesis.Script(seed, 500*time.Millisecond, text)
	require.NoError(t, err)
	for _, round := range rounds {
		if round.NeedsSandbox() {
			sandbox.Require(t)
		}
	}
	return rounds
}

// outcome is what a trial came to.
type outcome struct {
	history  *history.History
	verdicts check.Verdicts
	page     string // the path of the report
}

// run carries out a plan in a new directory under out/jepsen. If the test
// fails, the history and the nodes' logs stay there beside the report.
func run(t *testing.T, name string, plan trial.Plan) outcome {
	t.Helper()
	root, err := rig.ModuleRoot()
	require.NoError(t, err)
	runs := filepath.Join(root, "out", "jepsen")
	require.NoError(t, os.MkdirAll(runs, 0o750))
	dir, err := os.MkdirTemp(runs, strings.ReplaceAll(name, "/", "-")+"-")
	require.NoError(t, err)
	plan.Dir, plan.Logf = filepath.Join(dir, "nodes"), t.Logf
	if plan.Binary == "" {
		plan.Binary, err = product()
		require.NoError(t, err)
	}

	o := outcome{page: filepath.Join(dir, "report.html")}
	t.Cleanup(func() {
		switch {
		case t.Failed():
			encoded, err := json.Marshal(o.history)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "history.json"), encoded, 0o600))
			t.Logf("the report, the history and the logs are in %s", dir)
		case plan.Duration > 0:
			require.NoError(t, os.RemoveAll(plan.Dir)) // a long run keeps its report
		default:
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	o.history, err = trial.Run(t.Context(), plan)
	require.NoError(t, err)
	o.verdicts = check.All(o.history)

	page, err := os.Create(o.page)
	require.NoError(t, err)
	require.NoError(t, report.Write(page, o.history, o.verdicts))
	require.NoError(t, page.Close())
	t.Logf("%+v", report.Total(o.history))
	return o
}

func (o outcome) requireNoViolation(t *testing.T) {
	t.Helper()
	require.Empty(t, o.verdicts.Failed(), o.verdicts.String())
}
