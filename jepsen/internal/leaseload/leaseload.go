// Package leaseload sends and receives through gRPC, and records what it is told.
//
// Its clients use no SDK, so that each request has its own outcome, and they
// talk to any node. It has two topics, each received by one consumer group, and
// one of the groups is FIFO. Each group has simple consumers, and one whose
// leases are renewed automatically.
package leaseload

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	queues          = 4
	maxAttempts     = 3
	simpleConsumers = 2 // in each consumer group, for each Raft group

	// firstStream keeps these clients' chance apart from that of package workload.
	firstStream = 1 << 32
)

// subscription is a topic and the one group that receives it.
type subscription struct {
	topic, group string
	fifo         bool
}

var subscriptions = []subscription{{"parcels", "couriers", false}, {"payments", "ledger", true}}

// Workload is a set of running clients.
type Workload struct {
	clusters []*rig.Cluster // one for each Raft group
	recorder *history.Recorder
	progress progress
	clients  uint64 // how many have been made

	stopProducers, stopConsumers context.CancelFunc
	producers, consumers         sync.WaitGroup
}

// Start creates the topics and the consumer groups in each of a cluster's Raft
// groups, and starts the clients. The caller must call [Workload.Stop].
func Start(ctx context.Context, recorder *history.Recorder, clusters ...*rig.Cluster) (*Workload, error) {
	w := &Workload{clusters: clusters, recorder: recorder}
	for _, sub := range subscriptions {
		for _, cluster := range clusters {
			if err := w.subscribe(ctx, cluster, sub); err != nil {
				return nil, fmt.Errorf("set up the group %q: %w", sub.group, err)
			}
		}
	}
	w.record(func(l *history.Leases) { l.MaxAttempts = maxAttempts })

	var producing, consuming context.Context
	producing, w.stopProducers = context.WithCancel(ctx)
	consuming, w.stopConsumers = context.WithCancel(ctx)
	for _, sub := range subscriptions {
		p := &producer{client: w.newClient(sub)}
		w.producers.Go(func() { p.run(producing) })
		for _, cluster := range clusters {
			for i := range simpleConsumers + 1 {
				c := &consumer{client: w.newClient(sub), broker: cluster.BrokerName, autoRenew: i == simpleConsumers}
				w.consumers.Go(func() { c.run(consuming) })
			}
		}
	}
	return w, nil
}

// subscribe ends with a poll of the empty topic, which fixes where the group begins.
func (w *Workload) subscribe(ctx context.Context, cluster *rig.Cluster, sub subscription) error {
	if err := cluster.CreateTopic(ctx, sub.topic, queues); err != nil {
		return err
	}
	config, err := json.Marshal(map[string]any{
		"groupName": sub.group, "consumeEnable": true, "consumeMessageOrderly": sub.fifo, "retryMaxTimes": maxAttempts - 1,
	})
	if err != nil {
		return err
	}
	if _, err := cluster.Call(ctx, remoting.NewRequest(remoting.RequestUpdateGroup, nil, config)); err != nil {
		return err
	}
	c := &consumer{client: w.newClient(sub), broker: cluster.BrokerName}
	defer c.session.close()
	return rig.Until(ctx, func(ctx context.Context) error {
		if _, result := c.session.receive(ctx, c.request(time.Second, 0)); result.outcome != history.Done {
			return fmt.Errorf("the first poll is %s: %s", result.outcome, result.cause)
		}
		return nil
	})
}

// client is what producers and consumers share. It does one thing at a time.
type client struct {
	*Workload
	subscription
	name    string
	random  *rand.Rand
	session *session
}

func (w *Workload) newClient(sub subscription) client {
	w.clients++
	random := rand.New(rand.NewPCG(w.recorder.History().Seed, firstStream+w.clients))
	s := &session{clientID: fmt.Sprint(sub.topic, w.clients), random: rand.New(rand.NewPCG(random.Uint64(), 0))}
	for _, cluster := range w.clusters {
		s.addrs = append(s.addrs, cluster.Addrs()...)
	}
	return client{Workload: w, subscription: sub, name: s.clientID, random: random, session: s}
}

func (c *client) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// between returns whole milliseconds, which is all that the broker keeps.
func (c *client) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(c.random.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func (w *Workload) record(change func(*history.Leases)) {
	w.recorder.Update(func(h *history.History) { change(&h.Leases) })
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
}
