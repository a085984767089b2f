//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// TestSDKRaftGroups has each SDK use topics that span two Raft groups, through a
// node of only one of them.
func TestSDKRaftGroups(t *testing.T) {
	t.Parallel()
	options := rig.Options{Nodes: 1, Conf: strings.Join(settings(), "\n")}
	a := rig.Start(t, options)
	b, err := a.NewGroup("broker-b", options)
	require.NoError(t, err)
	require.NoError(t, b.EndWith(t).Start(t.Context()))
	on := withSDKs(target{nameServers: a.Addrs(), broker: a.Nodes[0].Addr(), cluster: a})

	groups := raftGroups{a, b}
	scenarios := []sdkScenario{
		{name: "push", run: groups.push},
		{name: "simple", run: groups.simple},
		{name: "fifo", run: groups.fifo},
		{name: "transactions", run: groups.transactions},
		{name: "recall", run: groups.recall, without: []family{springSDK}},
	}
	tests := map[string]func(*testing.T){}
	for _, with := range allSDKs(t) {
		tests[with.name] = func(t *testing.T) { on.play(t, with, on.launch(t, with), scenarios) }
	}
	together(t, tests)
}

type raftGroups []*rig.Cluster

// spread is enough messages that each Raft group gets some.
const spread = 16

// span creates the scene's topic in each group.
func (groups raftGroups) span(s *sdkScene) {
	for _, group := range groups {
		require.NoError(s.t, group.CreateTopic(s.t.Context(), s.topic, 2))
	}
	s.eventually("each group in the route", func() bool { return len(s.route(s.topic).Queues) == len(groups) })
}

// await waits for n messages in all, requires some in each group, and returns them by group.
func (groups raftGroups) await(s *sdkScene, n int) [][]record.Record {
	parts := make([][]record.Record, len(groups))
	s.eventually("messages in "+s.topic, func() bool {
		for i, group := range groups {
			var err error
			parts[i], err = group.ReadTopic(s.t.Context(), s.topic)
			require.NoError(s.t, err)
		}
		return len(slices.Concat(parts...)) >= n
	})
	for i, part := range parts {
		require.NotEmpty(s.t, part, groups[i].BrokerName)
	}
	return parts
}

// awaitExactly is like await, for messages with these bodies and no others.
func (groups raftGroups) awaitExactly(s *sdkScene, want []string) {
	assert.ElementsMatch(s.t, want, storedBodies(slices.Concat(groups.await(s, len(want))...)))
}

// numbered returns spread bodies.
func numbered(prefix string) []string {
	all := make([]string, spread)
	for i := range all {
		all[i] = fmt.Sprintf("%s %02d", prefix, i)
	}
	return all
}

func (groups raftGroups) push(s *sdkScene) {
	groups.span(s)
	want := numbered("order")
	s.produce(driver.Sync, plain(want...)...)
	groups.awaitExactly(s, want)
	s.join("a", driver.Subscription{}).getsExactly(want...)
}

// A change and an acknowledgement find the Raft group that has the lease.
func (groups raftGroups) simple(s *sdkScene) {
	groups.span(s)
	want := numbered("order")
	a, got := s.receiveSorted(time.Hour, want...)
	groups.awaitExactly(s, want)
	for _, d := range got {
		a.change(d, time.Second)
	}
	again := a.receive(len(want), time.Hour)
	assert.ElementsMatch(s.t, want, bodies(again))
	a.ack(again...)
	for _, group := range groups {
		assertAllConsumed(s, group)
	}
	a.leave()
}

// assertAllConsumed checks that the scene's consumer group is at the end of each queue.
func assertAllConsumed(s *sdkScene, group *rig.Cluster) {
	records, err := group.ReadTopic(s.t.Context(), s.topic)
	require.NoError(s.t, err)
	ends := map[int32]int64{}
	for _, r := range records {
		ends[r.QueueID]++
	}
	for queue, end := range ends {
		offset, err := group.CommittedOffset(s.t.Context(), s.group, remoting.QueueHeader{Topic: s.topic, QueueID: queue})
		require.NoError(s.t, err)
		assert.Equal(s.t, end, offset, "queue %d of %s", queue, group.BrokerName)
	}
}

// A message group stays in one Raft group.
func (groups raftGroups) fifo(s *sdkScene) {
	const rounds = 2
	groups.span(s)
	s.produce(driver.Sync, inOrder(spread, rounds)...)
	for _, part := range groups.await(s, spread*rounds) {
		counts := map[string]int{}
		for _, r := range part {
			counts[r.Properties.Get(propertyOrderKey)]++
		}
		for key, count := range counts {
			assert.Equal(s.t, rounds, count, key)
		}
	}
}

// A decision finds its half message, and the other Raft group's checks find the producer.
func (groups raftGroups) transactions(s *sdkScene) {
	groups.span(s)
	atOnce, onCheck := numbered("at once"), numbered("on check")
	var messages []driver.Outgoing
	for _, body := range atOnce {
		messages = append(messages, transaction(body, driver.Commit, undecided))
	}
	for _, body := range onCheck {
		messages = append(messages, transaction(body, undecided, driver.Commit))
	}
	s.produce(driver.Transactional, messages...)
	groups.awaitExactly(s, slices.Concat(atOnce, onCheck))
}

// A recall finds the Raft group that has the timer.
func (groups raftGroups) recall(s *sdkScene) {
	groups.span(s)
	timers := plain(numbered("timer")...)
	for i := range timers {
		timers[i].AtMillis = dueIn(time.Hour).UnixMilli()
	}
	receipts := s.produce(driver.Sync, timers...)
	pending := func(group *rig.Cluster) int64 { return s.countPending(s.on.dial(s.t, group.Nodes[0].Addr(), nil)) }
	for _, group := range groups {
		require.Positive(s.t, pending(group), group.BrokerName)
	}
	for _, receipt := range receipts {
		require.NoError(s.t, s.recall(receipt))
	}
	for _, group := range groups {
		assert.Zero(s.t, pending(group), group.BrokerName)
	}
}
