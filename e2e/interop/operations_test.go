//go:build interop

package interop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// TestUnderLoad changes a cluster or a group while clients are busy. Each case
// has a cluster of its own and mostly waits, so they all run at once. But they do
// not run beside TestScenarios, whose JVMs can starve a leader into an election.
func TestUnderLoad(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"mixed-group-skips-nothing":     mixedGroupSkipsNothing,
		"mixed-group-keeps-order":       mixedGroupKeepsOrder,
		"failover-behind-haproxy":       failoverBehindHAProxy,
		"failover-without-balancer":     failoverWithoutBalancer,
		"rolling-restart":               rollingRestart,
		"transactions-through-failover": transactionsThroughFailover,
	})
}

// Behind one address, stock producers need no new route after a leader's death.
func failoverBehindHAProxy(t *testing.T) {
	// A client's connection is on the leader at some kills, and on a follower at others.
	const kills = 6

	on := startBehindHAProxy(t)
	streams := startStockStreams(t, on)
	var deaths []death
	for range kills {
		leader, err := on.cluster.Leader(t.Context())
		require.NoError(t, err)
		deaths = append(deaths, killUnder(t, leader, streams))
		require.NoError(t, on.cluster.Start(t.Context()))
	}
	for _, s := range streams {
		for _, send := range s.finish() {
			if !slices.ContainsFunc(deaths, send.caughtBy) && !send.outlastedByElection() {
				assert.NoError(t, send.err, "%s at %v", s.client.name, send.began)
			}
		}
	}
}

// killUnder kills a node, waits for the sends of the next seconds, and logs how they went.
func killUnder(t *testing.T, node *rig.Node, streams []*stream) death {
	d := death{signalled: time.Now()}
	node.Kill()
	d.gone = time.Now()
	for _, s := range streams {
		sends := s.awaitSends(d.gone)
		succeeded := slices.DeleteFunc(slices.Clone(sends), func(send timedSend) bool { return send.err != nil })
		require.NotEmpty(t, succeeded)
		first := slices.MinFunc(succeeded, func(a, b timedSend) int { return a.ended.Compare(b.ended) })
		t.Logf("%s: first success %v after the kill; slowest send %v; %d of %d failed",
			s.client.name, first.ended.Sub(d.signalled), slowest(succeeded), len(sends)-len(succeeded), len(sends))
	}
	return d
}

// death is the span in which a node's process ended.
type death struct{ signalled, gone time.Time }

// caughtBy reports whether a send was in flight at a death, or began before the
// news of it could pass through the balancer or a relay.
func (send timedSend) caughtBy(d death) bool {
	const news = 250 * time.Millisecond
	return send.ended.After(d.signalled) && send.began.Before(d.gone.Add(news))
}

// outlastedByElection reports whether a node held a send for as long as it may,
// and then refused it. Only a starved machine makes an election take that long.
func (send timedSend) outlastedByElection() bool {
	const hold = 2 * time.Second
	return send.err != nil && strings.Contains(send.err.Error(), "no leader") && send.ended.Sub(send.began) >= hold
}

// Draining each node before it is restarted fails no send. A drain takes over half
// a minute, so with -short only the leader has its turn.
func rollingRestart(t *testing.T) {
	on := startTminus(t)
	streams := startStockStreams(t, on)
	nodes := on.cluster.Nodes
	if testing.Short() {
		leader, err := on.cluster.Leader(t.Context())
		require.NoError(t, err)
		nodes = []*rig.Node{leader}
	}
	for _, node := range nodes {
		output, err := exec.CommandContext(t.Context(), node.Binary, "drain", node.Addr()).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.NoError(t, node.Stop(t.Context()))
		require.NoError(t, on.cluster.Start(t.Context()))
	}
	restarted := time.Now()
	for _, s := range streams {
		s.awaitSends(restarted)
		for _, send := range s.finish() {
			assert.NoError(t, send.err, "%s at %v", s.client.name, send.began)
		}
	}
}

// startBehindHAProxy starts three nodes that advertise one HAProxy, which runs
// with the configuration in the docs.
func startBehindHAProxy(t *testing.T) target {
	haproxy, err := exec.LookPath("haproxy")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs HAProxy:", err)
	}
	require.NoError(t, err)
	ports, err := rig.ReservePorts()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ports.Close()) })
	shared := fmt.Sprint("127.0.0.1:", ports.First)
	cluster := rig.Start(t, rig.Options{Nodes: 3, Customize: func(n *rig.Node) { n.Args = append(n.Args, "--advertise", shared) }})

	example, err := os.ReadFile("../../deploy/haproxy.cfg")
	require.NoError(t, err)
	conf := string(example)
	replace := func(old, with string) {
		require.Contains(t, conf, old)
		conf = strings.Replace(conf, old, with, 1)
	}
	replace("bind :9876", "bind "+shared)
	for i, n := range cluster.Nodes {
		replace(fmt.Sprintf("node%d:9876 check port 9879", i+1), fmt.Sprintf("%s check port %d", n.Addr(), n.Port+3))
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	require.NoError(t, os.WriteFile(path, []byte(conf), 0o600))

	cmd := exec.CommandContext(t.Context(), haproxy, "-db", "-f", path)
	cmd.Stderr = t.Output()
	rig.DieWithParent(cmd)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // killed by the test's context
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		_, err := rig.Call(ctx, shared, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
		return err
	}))
	return target{nameServers: []string{shared}, broker: shared, cluster: cluster}
}
