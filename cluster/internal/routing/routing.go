// Package routing keeps a node's table of the cluster's other Raft groups, and
// makes routes from it.
//
// Gossip carries only what is small: who leads each group, and the version of
// its [Table] of topics. A node that sees a version that it lacks fetches the
// difference from that leader, over Remoting.
//
// The table may be a moment old. That is safe, since a route only says where
// to ask: the group that is asked decides by its own log.
package routing

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/gossip"
)

const (
	// ElectionGrace is how long a group without a leader stays in routes. Its
	// nodes hold requests for the next, and a change of routes moves consumers.
	ElectionGrace = 3 * time.Second

	// reconcileInterval is how often a fetch that fell short is repeated.
	reconcileInterval = 250 * time.Millisecond
)

// Config describes a [RouteTable].
type Config struct {
	BrokerName string // this node's own group, which the table leaves out
	Directory  *gossip.Directory
	// Dial connects to where a node runs [Serve].
	Dial   func(context.Context, gossip.NodeMeta) (net.Conn, error)
	Logger *zap.Logger
}

// RemoteBroker is a Raft group that has been seen with a leader since this node started.
type RemoteBroker struct {
	Name      string
	ClusterID string
	Up        bool
	Addresses []string // for clients, the leader's first; the last known while it is down
	Peers     []string // sorted
	Table     *Table   // nil until it has been fetched

	leader        gossip.NodeMeta // the last known
	leaderChanged chan struct{}
}

// Leader returns the node that last led, and a channel that is closed when another term has begun.
func (b RemoteBroker) Leader() (leader gossip.NodeMeta, changed <-chan struct{}) {
	return b.leader, b.leaderChanged
}

// RouteTable follows the other groups.
type RouteTable struct {
	config  Config
	remotes atomic.Pointer[[]RemoteBroker]

	// Run's goroutine owns these.
	brokers map[string]*remoteState
	fetched chan func()
}

type remoteState struct {
	RemoteBroker
	leaderSeenAt time.Time

	fetching bool
	askedFor uint64 // the version that prompted the last fetch
	askedAt  time.Time
}

// New returns an empty table. The caller must call [RouteTable.Run].
func New(config Config) *RouteTable {
	rt := &RouteTable{config: config, brokers: map[string]*remoteState{}, fetched: make(chan func())}
	rt.remotes.Store(new([]RemoteBroker))
	return rt
}

// RemoteBrokers returns the other groups by name. The caller must not change them.
func (rt *RouteTable) RemoteBrokers() []RemoteBroker { return *rt.remotes.Load() }

// Run keeps the table up to date until ctx ends.
func (rt *RouteTable) Run(ctx context.Context) {
	var fetches sync.WaitGroup
	defer fetches.Wait()
	for ticks := time.Tick(reconcileInterval); ; {
		changed := rt.config.Directory.Changed()
		rt.reconcile(ctx, &fetches)
		select {
		case <-changed:
		case <-ticks:
		case finish := <-rt.fetched:
			finish()
		case <-ctx.Done():
			return
		}
	}
}

func (rt *RouteTable) reconcile(ctx context.Context, fetches *sync.WaitGroup) {
	alive := map[string][]gossip.NodeMeta{}
	for _, meta := range rt.config.Directory.Nodes() {
		if name := meta.BrokerName; name != rt.config.BrokerName {
			alive[name] = append(alive[name], meta)
			if meta.Term > 0 && rt.brokers[name] == nil {
				rt.brokers[name] = new(remoteState)
			}
		}
	}
	remotes := make([]RemoteBroker, 0, len(rt.brokers))
	for name, b := range rt.brokers {
		// Groups have mostly the same topics. So one whole table is fetched, and
		// the others only where they differ from it.
		before := b.RemoteBroker
		leader, hasLeader := b.observe(alive[name])
		if b.leader.NodeID != before.leader.NodeID || b.leader.Term != before.leader.Term {
			b.leaderChanged = make(chan struct{})
			if before.leaderChanged != nil {
				defer close(before.leaderChanged) // once the new one is published
			}
		}
		old := cmp.Or(b.Table, rt.anyTable())
		if hasLeader && b.shouldFetch(leader.Table) && (old != nil || !rt.fetching()) {
			b.fetching, b.askedFor, b.askedAt = true, leader.Table, time.Now()
			fetches.Go(func() { rt.refresh(ctx, b, leader, old) })
		}
		remotes = append(remotes, b.RemoteBroker)
	}
	slices.SortFunc(remotes, func(a, b RemoteBroker) int { return strings.Compare(a.Name, b.Name) })
	rt.remotes.Store(&remotes)
}

func (rt *RouteTable) anyTable() *Table {
	for _, b := range rt.brokers {
		if b.Table != nil {
			return b.Table
		}
	}
	return nil
}

func (rt *RouteTable) fetching() bool {
	for _, b := range rt.brokers {
		if b.fetching {
			return true
		}
	}
	return false
}

// observe takes in the metadata of the group's live nodes, and returns its leader's.
func (b *remoteState) observe(metas []gossip.NodeMeta) (leader gossip.NodeMeta, hasLeader bool) {
	// A leader that has died keeps its claim until gossip gives up on it.
	slices.SortFunc(metas, func(a, b gossip.NodeMeta) int {
		return cmp.Or(cmp.Compare(b.Term, a.Term), strings.Compare(a.NodeID, b.NodeID))
	})
	hasLeader = len(metas) > 0 && metas[0].Term > 0
	if hasLeader {
		leader, b.leaderSeenAt = metas[0], time.Now()
		if leader.ClusterID != b.ClusterID {
			b.RemoteBroker = RemoteBroker{Name: leader.BrokerName, ClusterID: leader.ClusterID}
		}
		b.leader = leader
	}
	b.Up = len(metas) > 0 && time.Since(b.leaderSeenAt) < ElectionGrace
	if !b.Up {
		return leader, false
	}
	var addresses, peers []string
	for i, meta := range metas {
		if meta.ClusterID != b.ClusterID {
			continue
		}
		peers = append(peers, meta.PeerAddress)
		// Nodes behind one balancer share an address.
		deposed := i > 0 && meta.Term > 0
		if !meta.Draining && !deposed && !slices.Contains(addresses, meta.ClientAddress) {
			addresses = append(addresses, meta.ClientAddress)
		}
	}
	if len(addresses) == 0 {
		addresses = []string{metas[0].ClientAddress}
	}
	slices.Sort(peers)
	b.Addresses, b.Peers = addresses, slices.Compact(peers)
	return leader, hasLeader
}

// shouldFetch reports whether to fetch now. A fetch may return a newer table than
// gossip has told of, so a difference that lasts is looked into slowly.
func (b *remoteState) shouldFetch(version uint64) bool {
	return !b.fetching && version != 0 && version != b.Table.Version() &&
		(version != b.askedFor || time.Since(b.askedAt) >= reconcileInterval)
}

// MissingTopics returns those of some topics that none of the groups has. It asks each
// leader now, since gossip may have lost the news of a change.
func (rt *RouteTable) MissingTopics(ctx context.Context, brokers []RemoteBroker, topics []string) ([]string, error) {
	topics = slices.Clone(topics)
	for _, broker := range brokers {
		table, err := rt.ask(ctx, broker.leader, broker.Table)
		if err != nil {
			return nil, fmt.Errorf("ask the broker %q for its topics: %w", broker.Name, err)
		}
		topics = slices.DeleteFunc(topics, func(name string) bool {
			_, held := table.Topic(name)
			return held
		})
	}
	return topics, nil
}

func (rt *RouteTable) ask(ctx context.Context, leader gossip.NodeMeta, old *Table) (*Table, error) {
	socket, err := rt.config.Dial(ctx, leader)
	if err != nil {
		return nil, err
	}
	return fetch(ctx, socket, old)
}

func (rt *RouteTable) refresh(ctx context.Context, b *remoteState, leader gossip.NodeMeta, old *Table) {
	table, err := rt.ask(ctx, leader, old)
	if err != nil {
		rt.config.Logger.Debug("could not fetch another broker's topics", zap.String("broker", leader.BrokerName), zap.Error(err))
	}
	select {
	case rt.fetched <- func() {
		b.fetching = false
		if err == nil && b.ClusterID == leader.ClusterID {
			for _, other := range rt.brokers {
				table.shareWith(other.Table)
			}
			b.Table = table
		}
	}:
	case <-ctx.Done():
	}
}
