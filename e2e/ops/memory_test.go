package ops

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// The benchmark Overload shows that a flooded node then stays within it.
func TestANodeTakesItsContainersMemoryLimit(t *testing.T) {
	t.Parallel()
	const limitBytes = 1000 << 20
	limit, err := sandbox.NewMemoryLimit(limitBytes)
	if err != nil {
		t.Skip("no cgroup can be made here:", err)
	}
	t.Cleanup(func() { assert.NoError(t, limit.Close()) })
	for setting, want := range map[string]int{"": limitBytes * 7 / 10, "900MiB": 900 << 20} {
		c := rig.Start(t, rig.Options{Nodes: 1, Customize: func(n *rig.Node) {
			n.Wrapper, n.Env = limit.Wrapper(), []string{"GOMEMLIMIT=" + setting}
		}})
		heapLimit, err := c.Nodes[0].Metric(t.Context(), "go_gc_gomemlimit_bytes")
		require.NoError(t, err)
		assert.InDelta(t, want, heapLimit, 1, "GOMEMLIMIT="+setting)
	}
}
