package benchcmd_test

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/cmd/tminus/internal/benchcmd"
	"github.com/tminusmq/tminus/internal/load"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

func bench(t *testing.T, servers []string, line string) (string, error) {
	var out strings.Builder
	cmd := benchcmd.New(func() []string { return servers }, func(context.Context) remoting.Dialer { return remoting.Dialer{} })
	cmd.SetArgs(strings.Fields(line))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestAgainstANode(t *testing.T) {
	cluster := rig.Start(t, rig.Options{Nodes: 1})
	benchTopics := func() int {
		reply, err := cluster.Call(t.Context(), remoting.NewRequest(remoting.RequestTopicList, nil, nil))
		require.NoError(t, err)
		return strings.Count(string(reply.Body), `"bench-`)
	}

	t.Run("every workload", func(t *testing.T) {
		out, err := bench(t, cluster.Addrs(), "--duration 100ms --topics 3 --json")
		require.NoError(t, err)
		var results []load.Result
		require.NoError(t, json.Unmarshal([]byte(out), &results))
		require.Len(t, results, len(load.Workloads))
		for i, r := range results {
			w := load.Workloads[i]
			assert.Equal(t, w, r.Workload)
			assert.Positive(t, r.Acknowledged, w)
			assert.Equal(t, load.Tally{Acknowledged: r.Acknowledged}, r.Tally, w)
			assert.Equal(t, w == load.Timers || w == load.Levels, r.DrainRate > 0, w)
			assert.Equal(t, w == load.Send || w == load.Batch, r.ConsumeRate > 0, w)
			assert.Equal(t, strings.Contains(string(w), "late"), r.Lateness.Max > 0, w)
		}
		assert.Zero(t, benchTopics())
	})

	t.Run("a table, and topics that are kept", func(t *testing.T) {
		out, err := bench(t, cluster.Addrs(), "latency --duration 100ms --rate 200 --topics 2 --keep --binary-headers")
		require.NoError(t, err)
		assert.Regexp(t, `(?m)^latency +sends +\d+ +[\d.]+`, out)
		assert.Regexp(t, `(?m)^latency +20 +0 +0 +0 +0 +0$`, out)
		assert.Equal(t, 2, benchTopics())
	})

	t.Run("no broker", func(t *testing.T) {
		cluster.Kill()
		_, err := bench(t, cluster.Addrs(), "send")
		assert.ErrorContains(t, err, "no name server knows a broker")
		assert.ErrorContains(t, err, cluster.Addrs()[0])
	})
}

func TestBadInputIsRefusedBeforeAnyConnection(t *testing.T) {
	for line, want := range map[string]string{
		"sned":                            `"sned" is not a workload; choose among send serial`,
		"--size 3":                        "the size of a body is 3",
		"--in-flight 0":                   "the number of sends in flight is 0",
		"--size 4000000 --in-flight 1000": "the number of bytes in flight",
		"--rate -1":                       "the rate is -1",
		"--topics 10001":                  "the number of topics is 10001",
		"--duration 0s":                   "the duration is 0s",
	} {
		_, err := bench(t, []string{"not an address"}, line)
		assert.ErrorContains(t, err, want)
	}
	_, err := bench(t, nil, "send")
	assert.ErrorContains(t, err, "--server is empty")
}
