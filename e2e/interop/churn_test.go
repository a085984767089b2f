//go:build interop

package interop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

const (
	loadKeys   = 16
	loadQueues = 8
	loadPace   = 100 * time.Millisecond // between two messages of one key
)

// Java and tminus consumers join, leave and crash under load.
func mixedGroupSkipsNothing(t *testing.T) {
	g := startMixedGroup(t, driver.Subscription{MaxWorkMillis: 100})
	java1, own1 := g.add(g.java), g.add(g.own)
	java2, own2 := g.add(g.java), g.add(g.own)
	g.crash(java1)
	g.remove(own1)
	g.add(g.own)
	g.crash(own2)
	g.add(g.java)
	g.remove(java2)
	g.finish()
}

// Orderly Java and tminus consumers share queues through a change of leader.
func mixedGroupKeepsOrder(t *testing.T) {
	g := startMixedGroup(t, driver.Subscription{Style: driver.Orderly, MaxWorkMillis: 20})
	g.add(g.java)
	own1 := g.add(g.own)

	leader, err := g.target.cluster.Leader(t.Context())
	require.NoError(t, err)
	leader.Kill()
	// The newcomer asks the new leader for queues that the old one had given to others.
	g.add(g.own)
	g.remove(own1)
	assert.NoError(t, checkOrder(g.finish()))
}

// mixedGroup is a consumer group under load. Each member is a process.
type mixedGroup struct {
	*scene
	java, own    client
	subscription driver.Subscription
	all, live    []member

	stopLoad func()
	sent     [loadKeys]atomic.Int64 // how many of each key's messages are acknowledged
}

func startMixedGroup(t *testing.T, subscription driver.Subscription) *mixedGroup {
	on, own := startTminus(t), tminusClient(t)
	g := &mixedGroup{
		scene: newScene(t, on, own, own.launch(t, on)), own: own, subscription: subscription,
		// By default Java asks again for a queue that was locked only after 20 s.
		java: javaClient(t, "java-5", java5, "-Drocketmq.client.rebalance.waitInterval=1000"),
	}
	g.setQueues(g.topic, loadQueues)

	g.stopLoad = inBackground(t, func(stopping context.Context) {
		var senders sync.WaitGroup
		for key := range loadKeys {
			senders.Go(func() { g.load(stopping, key) })
		}
		senders.Wait()
	})
	return g
}

// load sends one key's messages in order. tminus's client stores each once, even through a failover.
func (g *mixedGroup) load(stopping context.Context, key int) {
	for pace := time.Tick(loadPace); stopping.Err() == nil; <-pace {
		message := driver.Outgoing{Body: loadBody(key, g.sent[key].Load()), OrderKey: strconv.Itoa(key)}
		_, err := g.process.Send(g.t.Context(), driver.Send{Mode: driver.Sync, Topic: g.topic, Messages: []driver.Outgoing{message}})
		if g.t.Context().Err() != nil || !assert.NoError(g.t, err) {
			return
		}
		g.sent[key].Add(1)
	}
}

func loadBody(key int, sequence int64) string { return fmt.Sprint(key, " ", sequence) }

func (g *mixedGroup) add(with client) member {
	g.t.Helper()
	m, err := g.tryJoin(with.launch(g.t, g.target), fmt.Sprint(with.name, "-", len(g.all)), g.subscription)
	require.NoError(g.t, err)
	g.all, g.live = append(g.all, m), append(g.live, m)
	g.awaitProgress()
	return m
}

func (g *mixedGroup) remove(m member) {
	g.t.Helper()
	m.leave()
	g.crash(m)
}

func (g *mixedGroup) crash(m member) {
	g.t.Helper()
	m.process.Kill()
	g.live = slices.DeleteFunc(g.live, func(other member) bool { return other == m })
	g.awaitProgress()
}

// awaitProgress waits until every live member has done more work, so that each
// change meets a group in motion.
func (g *mixedGroup) awaitProgress() {
	g.t.Helper()
	const more = 50
	goals := make([]int, len(g.live))
	for i, m := range g.live {
		goals[i] = len(m.deliveries()) + more
	}
	for i, m := range g.live {
		m.await(goals[i])
	}
}

// finish ends the load, waits until every acknowledged message has been
// delivered, and returns all deliveries in order of time.
func (g *mixedGroup) finish() (history []driver.Delivery) {
	g.t.Helper()
	g.stopLoad()
	missing := map[string]bool{}
	for key := range loadKeys {
		for sequence := range g.sent[key].Load() {
			missing[loadBody(key, sequence)] = true
		}
	}
	sent := len(missing)
	defer func() { g.t.Logf("%d sent, %d deliveries, %d missing", sent, len(history), len(missing)) }()
	g.eventually("every message to be delivered", func() bool {
		history = nil
		for _, m := range g.all {
			history = append(history, m.deliveries()...)
		}
		for _, d := range history {
			delete(missing, d.Body)
		}
		return len(missing) == 0
	})
	slices.SortStableFunc(history, func(a, b driver.Delivery) int { return cmp.Compare(a.AtMicros, b.AtMicros) })
	return history
}

// checkOrder checks that no key ever jumps forward. It may go back, when a new
// owner repeats what the last one had not committed. Two owners at once would
// show as a jump from the one behind to the one ahead.
func checkOrder(history []driver.Delivery) error {
	next := map[string]int{}
	for _, d := range history {
		key, number, _ := strings.Cut(d.Body, " ")
		sequence, err := strconv.Atoi(number)
		if err != nil {
			return err
		}
		if sequence > next[key] {
			return fmt.Errorf("%s got message %d of key %s when %d was next", d.Member, sequence, key, next[key])
		}
		next[key] = sequence + 1
	}
	return nil
}

func TestCheckOrder(t *testing.T) {
	check := func(sequences ...int64) error {
		history := make([]driver.Delivery, len(sequences))
		for i, sequence := range sequences {
			history[i].Body = loadBody(0, sequence)
		}
		return checkOrder(history)
	}
	require.NoError(t, check(0, 1, 2, 1, 2, 3), "a repeat after a handover")
	require.Error(t, check(0, 2, 1), "a swap")
	require.Error(t, check(0, 1, 2, 0, 3, 1), "two owners at once")
}
