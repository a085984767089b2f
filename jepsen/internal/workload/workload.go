// Package workload keeps a cluster busy and records what it is told.
//
// Two kinds of client run side by side. Raw ones make single requests, so each
// attempt has its own outcome, and they talk to any node, so relays and deposed
// leaders get their share. The tminus client sends with its idempotent retries
// and consumes with a handler that fails now and then. Raw clients also race
// cancels and moves against deadlines, run transactions, keep recurring
// schedules, change timers in bulk, and pause a topic.
//
// Each loop waits for one operation to end before it begins the next, so the
// load gives way on a slow machine.
package workload

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
)

// Topic takes the workload's messages, but for those of schedules, bulk changes and pauses.
const Topic = "orders"

const (
	queues          = 4
	rawProducers    = 3
	clientProducers = 2
	producerGroup   = "shop"
)

// Workload is a set of running clients.
type Workload struct {
	cluster  *rig.Cluster
	levels   Levels
	recorder *history.Recorder
	client   *client.Client
	streams  uint64
	pool     *Pool

	// Counts of completed operations, for WaitProgress.
	rawSent, clientSent, committed, inTime, tooLate, decided, bulkChanged atomic.Int64

	starts [queues]int64 // the first offset of each queue; guarded by the recorder's Update

	stopProducers, stopConsumers context.CancelFunc
	producers, consumers         sync.WaitGroup
}

// Config describes a workload.
type Config struct {
	Levels Levels       // as the cluster has them
	Racers int          // how many messages are contested at a time
	Log    *slog.Logger // for the tminus client
	Pool   *Pool        // if the cluster is one of several Raft groups
}

// Pool joins the workloads of a cluster's Raft groups. Each group has a history
// of its own. Raw clients stay in their group; the tminus client goes to any, and
// what it does there goes into that group's history.
type Pool struct {
	Recorders map[string]*history.Recorder // by broker name
}

// update records something that happened at a broker or, if that is not known, may have at any.
func (w *Workload) update(broker string, change func(*history.History)) {
	if w.pool == nil {
		w.recorder.Update(change)
		return
	}
	for name, recorder := range w.pool.Recorders {
		if broker == "" || broker == name {
			recorder.Update(change)
		}
	}
}

// Start creates the topic and starts the clients. The caller must call [Workload.Stop].
func Start(ctx context.Context, cluster *rig.Cluster, recorder *history.Recorder, config Config) (*Workload, error) {
	if err := cluster.CreateTopic(ctx, Topic, queues); err != nil {
		return nil, err
	}
	c, err := client.New(cluster.Addrs(), client.WithLogger(config.Log))
	if err != nil {
		return nil, err
	}
	w := &Workload{cluster: cluster, levels: config.Levels, recorder: recorder, client: c, pool: config.Pool}
	if err := w.setUpScheduler(ctx); err != nil {
		c.Close()
		return nil, err
	}
	var producing, consuming context.Context
	producing, w.stopProducers = context.WithCancel(ctx)
	consuming, w.stopConsumers = context.WithCancel(ctx)

	spawn := func(group *sync.WaitGroup, kind string, count int, run func(*process)) {
		if w.pool != nil {
			kind = cluster.BrokerName + "-" + kind // so that no two messages share an id
		}
		for i := range count {
			p := &process{Workload: w, name: fmt.Sprint(kind, i), index: i, random: w.newRandom()}
			group.Go(func() { run(p) })
		}
	}
	spawn(&w.producers, "raw", rawProducers, func(p *process) { p.produceRaw(producing) })
	spawn(&w.producers, "client", clientProducers, func(p *process) { p.produceWithClient(producing) })
	spawn(&w.producers, "racer", config.Racers, func(p *process) { p.race(producing) })
	spawn(&w.producers, "transaction", 1, func(p *process) { p.transact(producing) })
	spawn(&w.consumers, "arbiter", 1, func(p *process) { p.answerChecks(consuming) })
	spawn(&w.consumers, "reader", queues, func(p *process) { p.consumeRaw(consuming, int32(p.index)) })
	spawn(&w.consumers, "watcher", len(cluster.Nodes), func(p *process) { p.watchOffsets(consuming, cluster.Nodes[p.index].Addr()) })
	spawn(&w.producers, "lasting", 1, func(p *process) { p.addLasting(producing) })
	spawn(&w.producers, "schedule", scheduleOwners, func(p *process) { p.ownSchedules(producing) })
	spawn(&w.producers, "bulk", 1, func(p *process) { p.changeInBulk(producing) })
	spawn(&w.producers, "paced", 1, func(p *process) { p.producePaced(producing) })
	spawn(&w.producers, "pauser", 1, func(p *process) { p.pauseReleases(producing) })
	spawn(&w.consumers, "jobs-reader", 1, func(p *process) { p.follow(consuming, w.jobsTopic(), jobs) })
	spawn(&w.consumers, "paced-reader", 1, func(p *process) { p.follow(consuming, w.pacedTopic(), paced) })
	w.consumers.Go(func() { w.consumeWithClient(consuming) })
	return w, nil
}

// newRandom returns a stream of chance that depends only on the seed, and on how many came before it.
func (w *Workload) newRandom() *rand.Rand {
	w.streams++
	return rand.New(rand.NewPCG(w.recorder.History().Seed, w.streams))
}

// process is one client, which does one thing at a time.
type process struct {
	*Workload
	name     string
	index    int // among those of its kind
	random   *rand.Rand
	sequence int // of its last message
}

// WaitProgress waits until each kind of client has got some more work done.
func (w *Workload) WaitProgress(ctx context.Context) error {
	type goal struct {
		what    string
		counter *atomic.Int64
		reach   int64
	}
	goals := []goal{
		{"raw sends", &w.rawSent, 40}, {"sends by the client", &w.clientSent, 40}, {"offset commits", &w.committed, 4},
		{"amendments in time", &w.inTime, 2}, {"amendments too late", &w.tooLate, 2}, {"transactions", &w.decided, 2},
		{"bulk changes", &w.bulkChanged, 1},
	}
	for i := range goals {
		goals[i].reach += goals[i].counter.Load()
	}
	return rig.Until(ctx, func(context.Context) error {
		for _, g := range goals {
			if g.counter.Load() < g.reach {
				return fmt.Errorf("the workload is stuck at %d %s", g.counter.Load(), g.what)
			}
		}
		return nil
	})
}

// StopProducers ends the sends and leaves the consumers running.
func (w *Workload) StopProducers() {
	w.stopProducers()
	w.producers.Wait()
}

// Stop ends all clients. It may be called again.
func (w *Workload) Stop() {
	w.StopProducers()
	w.stopConsumers()
	w.consumers.Wait()
	w.client.Close()
}

// every calls step at most once in each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, step func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		step()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
