package forward

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// callerOf returns a caller in a cluster whose brokers a and b are up, and c is down.
func callerOf(ctx context.Context, n *testNode) *Caller {
	return n.NewCaller(ctx, CallerConfig{Cluster: func() transport.ClusterInfo {
		return transport.ClusterInfo{Brokers: map[string]transport.RouteBroker{"a": {}, "b": {}}, Absent: []transport.RouteBroker{{Name: "c"}}}
	}})
}

func TestFanOutAsksEachLeaderAndNamesTheMissing(t *testing.T) {
	cluster := newCluster(t)
	a, b := cluster.elect("a", cluster.start()), cluster.elect("b", cluster.start())
	for count, n := range []*testNode{a, b} {
		go func() {
			request := <-n.arrivals
			request.Request.(*core.Call[core.PendingRequest, int64]).Reply = int64(count + 1)
			request.done(nil)
		}()
	}
	var missing []string
	ctx := fanout.AllowPartial(t.Context(), func(broker string) { missing = append(missing, broker) })

	answers, err := FanOut(ctx, callerOf(ctx, a), core.CountPending, core.PendingRequest{})
	require.NoError(t, err)
	assert.Equal(t, []merge.Answer[int64]{{Broker: "a", Value: 1}, {Broker: "b", Value: 2}}, answers)
	assert.Equal(t, []string{"c"}, missing)
}

func TestAnAbandonedChangeIsUnknownOnlyIfALeaderHasIt(t *testing.T) {
	cluster := newCluster(t)
	n := cluster.elect("a", cluster.start())

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := Ask(callerOf(ctx, n), core.Amend, core.AmendRequest{}).One(ctx, "b")
	require.ErrorIs(t, err, outcome.ErrRefused)
	require.ErrorIs(t, err, outcome.ErrUnavailable)

	ctx, cancel = context.WithCancel(t.Context())
	go func() {
		request := <-n.arrivals
		cancel()
		<-t.Context().Done()
		request.done(nil)
	}()
	_, err = Ask(callerOf(ctx, n), core.Amend, core.AmendRequest{}).One(ctx, "a")
	assert.ErrorIs(t, err, outcome.ErrUnknown)
}
