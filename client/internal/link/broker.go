package link

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

const (
	// probeGap keeps many failing requests from probing without pause.
	probeGap = 25 * time.Millisecond

	// How long a choice is used before it is checked in the background.
	leaderLifetime    = 30 * time.Second
	nonLeaderLifetime = time.Second
)

// broker chooses among the replicas of one broker name.
type broker struct {
	network *Network
	name    string

	mu        sync.Mutex // guards the fields below; held while calling nothing
	master    string     // id 0 in the latest route
	replicas  []string   // all addresses in the latest route
	members   []string   // the Raft group, reachable or not; empty for RocketMQ
	notTminus bool       // it is known not to be tminus
	chosen    *choice    // from the latest round of probes; nil before the first
	next      *choice    // the round that is under way, if any
}

// choice is the result of one round of probes.
type choice struct {
	node
	made chan struct{} // closed once node and at are set
	at   time.Time

	// The broker's mutex guards these.
	expires time.Time // after this it is still used, but checked
	failed  bool      // it is used no more
}

// learn notes the addresses from a route.
func (b *broker) learn(addresses map[int64]string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chosen != nil && b.master != addresses[0] {
		b.chosen.expires = time.Time{}
	}
	b.master, b.replicas = addresses[0], slices.Sorted(maps.Values(addresses))
}

// nameServers returns the addresses of b that also answer for routes.
func (b *broker) nameServers() (leader string, all []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.chosen; c != nil && !c.failed && c.status != nil {
		leader = c.address
	}
	return leader, b.members
}

// current returns the node to use. It waits only if the last one has failed.
func (b *broker) current(ctx context.Context) (*choice, error) {
	b.mu.Lock()
	c := b.chosen
	if c == nil || c.failed {
		c = b.startProbing()
	} else if time.Now().After(c.expires) {
		b.startProbing()
	}
	b.mu.Unlock()
	return b.await(ctx, c)
}

// recent returns a choice that was made within maxAge.
func (b *broker) recent(ctx context.Context, maxAge time.Duration) (*choice, error) {
	b.mu.Lock()
	c := b.chosen
	if c == nil || time.Since(c.at) > maxAge {
		c = b.startProbing()
	}
	b.mu.Unlock()
	return b.await(ctx, c)
}

// invalidate makes the next request choose anew, unless one has since c.
func (b *broker) invalidate(c *choice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.failed = true
}

func (b *broker) await(ctx context.Context, c *choice) (*choice, error) {
	var cause error
	select {
	case <-c.made:
		if c.fitness > unreachable {
			return c, nil
		}
		cause = c.err
		if errors.Is(cause, ErrDenied) {
			return nil, cause
		}
	case <-ctx.Done():
		cause = ctx.Err()
	}
	return nil, outcome.Mark(fmt.Errorf("no node of the broker %q answers: %w", b.name, cause), outcome.ErrUnavailable)
}

// startProbing returns the choice that is being made. The caller holds b.mu.
func (b *broker) startProbing() *choice {
	if b.next == nil {
		b.next = &choice{made: make(chan struct{})}
		go b.choose(b.next, b.chosen)
	}
	return b.next
}

func (b *broker) choose(c, previous *choice) {
	n := b.network
	if previous != nil {
		ctxtime.Sleep(n.ctx, time.Until(previous.at.Add(probeGap)))
		if previous.fitness != leading {
			// The replicas may have moved. This round does not wait for the new list.
			n.fetching.DoChan("", func() (any, error) { return n.Brokers(n.ctx) })
		}
	}
	b.mu.Lock()
	master, own, notTminus := b.master, distinct(b.replicas, b.members), b.notTminus
	b.mu.Unlock()
	candidates := own
	if !notTminus {
		candidates = distinct(own, n.seeds)
	}
	best := probeAll(n.ctx, candidates, hedgeDelay, func(address string) node {
		if slices.Contains(own, address) {
			return rank(b.probeOwn(address), master, own)
		}
		return rank(n.probe(address), master, own)
	})

	b.mu.Lock()
	defer b.mu.Unlock()
	c.node, c.at, c.failed = best, time.Now(), best.fitness == unreachable
	if c.failed && c.err == nil {
		c.err = fmt.Errorf("its route lists %v", own)
	}
	c.expires = c.at.Add(nonLeaderLifetime)
	if best.fitness == leading {
		c.expires = c.at.Add(leaderLifetime)
	}
	if !c.failed {
		b.notTminus = best.status == nil
	}
	if best.status != nil && len(best.status.Nodes) > 0 {
		b.members = addressesOf(best.status)
	}
	b.chosen, b.next = c, nil
	close(c.made)
}

// rank says how good a node is for the broker name whose addresses are own.
func rank(answer node, master string, own []string) node {
	isOwn := func(address string) bool { return slices.Contains(own, address) }
	switch {
	case answer.fitness == unreachable:
	case isOwn(answer.address):
		if answer.status == nil && answer.address == master {
			answer.fitness = leading
		}
	case answer.status != nil && slices.ContainsFunc(addressesOf(answer.status), isOwn):
		// A seed that reaches the Raft group by an address of its own, such as a
		// forwarded port, serves when the advertised ones do not.
		answer.fitness = min(answer.fitness, relaying)
	default:
		return node{address: answer.address}
	}
	return answer
}

func addressesOf(status *transport.Status) []string {
	addresses := make([]string, len(status.Nodes))
	for i, member := range status.Nodes {
		addresses[i] = member.Address
	}
	return addresses
}

// IsTminus reports whether a broker name is served by tminus or by RocketMQ.
func (n *Network) IsTminus(ctx context.Context, name string) (bool, error) {
	c, err := n.broker(name).current(ctx)
	return err == nil && c.status != nil, err
}
