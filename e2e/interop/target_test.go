package interop

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// levels is every target's delay table. Levels 3 and 4 time the first two retries.
var levels = []time.Duration{time.Second, 2 * time.Second, time.Second, 2 * time.Second, 4 * time.Second}

// settings returns the lines of broker.conf that every target has.
func settings() []string {
	items := make([]string, len(levels))
	for i, delay := range levels {
		items[i] = fmt.Sprintf("%.0fs", delay.Seconds())
	}
	return []string{
		"messageDelayLevel=" + strings.Join(items, " "),
		"transactionTimeOut=3000", "transactionCheckInterval=1000", "transactionCheckMax=1000",
	}
}

// target is a broker under test.
type target struct {
	nameServers []string
	broker      string          // where raw requests go
	cluster     *rig.Cluster    // nil for RocketMQ
	dialer      remoting.Dialer // for raw requests
	historyID   string          // see historyTopic
}

func (on target) isRocketMQ() bool { return on.cluster == nil }

// startTminus starts three nodes. Raw requests go to a follower, so that they
// take the longer way.
func startTminus(t *testing.T) target {
	cluster := rig.Start(t, rig.Options{Nodes: 3, Conf: strings.Join(settings(), "\n")})
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	on := target{nameServers: cluster.Addrs(), broker: cluster.Others(leader)[0].Addr(), cluster: cluster}
	on.historyID = writeHistory(t, on)
	return on
}
