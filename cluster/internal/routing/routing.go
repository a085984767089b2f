// Package routing keeps a node's table of the cluster's other Raft groups, and
// makes routes from it.
//
// Gossip carries only what is small: who leads each group, and the version of
// its [Table] of topics. A node that sees a version that it lacks fetches the
// difference from that leader, over Remoting.
//
// The picture may be a moment old. That is safe, since a route only says where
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

	// reviewInterval is how often a fetch that fell short is repeated.
	reviewInterval = 250 * time.Millisecond
)

// Config describes a [RouteTable].
type Config struct {
	BrokerName string // this node's own group, which the table leaves out
	Directory  *gossip.Directory
	// Dial connects to where a node runs [Serve].
	Dial   func(context.Context, gossip.NodeMeta) (net.Conn, error)
	Logger *zap.Logger
}

// RemoteBroker is a group that has been seen with a leader since this node started.
type RemoteBroker struct {
	Name      string
	ClusterID string
	Up        bool
	Addresses []string // for clients, the leader's first; the last known while it is down
	Peers     []string // sorted
	Table     *Table   // nil until it has been fetched

	leader gossip.NodeMeta // the last known
}

// RouteTable follows the other groups.
type RouteTable struct {
	config  Config
	remotes atomic.Pointer[[]RemoteBroker]

	// Run's goroutine owns these.
	groups  map[string]*group
	fetched chan func()
}

type group struct {
	RemoteBroker
	ledAt time.Time

	fetching bool
	askedFor uint64 // the version that prompted the last fetch
	askedAt  time.Time
}

// New returns an empty table. The caller must call [RouteTable.Run].
func New(config Config) *RouteTable {
	a := &RouteTable{config: config, groups: map[string]*group{}, fetched: make(chan func())}
	a.remotes.Store(new([]RemoteBroker))
	return a
}

// RemoteBrokers returns the other groups by name. The caller must not change them.
func (a *RouteTable) RemoteBrokers() []RemoteBroker { return *a.remotes.Load() }

// Run keeps the table up to date until ctx ends.
func (a *RouteTable) Run(ctx context.Context) {
	var fetches sync.WaitGroup
	defer fetches.Wait()
	for ticks := time.Tick(reviewInterval); ; {
		changed := a.config.Directory.Changed()
		a.review(ctx, &fetches)
		select {
		case <-changed:
		case <-ticks:
		case finish := <-a.fetched:
			finish()
		case <-ctx.Done():
			return
		}
	}
}

func (a *RouteTable) review(ctx context.Context, fetches *sync.WaitGroup) {
	alive := map[string][]gossip.NodeMeta{}
	for _, meta := range a.config.Directory.Nodes() {
		if name := meta.BrokerName; name != a.config.BrokerName {
			alive[name] = append(alive[name], meta)
			if meta.Term > 0 && a.groups[name] == nil {
				a.groups[name] = new(group)
			}
		}
	}
	remotes := make([]RemoteBroker, 0, len(a.groups))
	for name, g := range a.groups {
		// Groups have mostly the same topics. So one whole table is fetched, and
		// the others only where they differ from it.
		leader, led := g.see(alive[name])
		old := cmp.Or(g.Table, a.anyTable())
		if led && g.wants(leader.Table) && (old != nil || !a.fetching()) {
			g.fetching, g.askedFor, g.askedAt = true, leader.Table, time.Now()
			fetches.Go(func() { a.refresh(ctx, g, leader, old) })
		}
		remotes = append(remotes, g.RemoteBroker)
	}
	slices.SortFunc(remotes, func(a, b RemoteBroker) int { return strings.Compare(a.Name, b.Name) })
	a.remotes.Store(&remotes)
}

func (a *RouteTable) anyTable() *Table {
	for _, g := range a.groups {
		if g.Table != nil {
			return g.Table
		}
	}
	return nil
}

func (a *RouteTable) fetching() bool {
	for _, g := range a.groups {
		if g.fetching {
			return true
		}
	}
	return false
}

// see takes in the metadata of the group's live nodes, and returns its leader's.
func (g *group) see(metas []gossip.NodeMeta) (leader gossip.NodeMeta, led bool) {
	// A leader that has died keeps its claim until gossip gives up on it.
	slices.SortFunc(metas, func(a, b gossip.NodeMeta) int {
		return cmp.Or(cmp.Compare(b.Term, a.Term), strings.Compare(a.NodeID, b.NodeID))
	})
	led = len(metas) > 0 && metas[0].Term > 0
	if led {
		leader, g.ledAt = metas[0], time.Now()
		if leader.ClusterID != g.ClusterID {
			g.RemoteBroker = RemoteBroker{Name: leader.BrokerName, ClusterID: leader.ClusterID}
		}
		g.leader = leader
	}
	g.Up = len(metas) > 0 && time.Since(g.ledAt) < ElectionGrace
	if !g.Up {
		return leader, false
	}
	var addresses, peers []string
	for i, meta := range metas {
		if meta.ClusterID != g.ClusterID {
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
	g.Addresses, g.Peers = addresses, slices.Compact(peers)
	return leader, led
}

// wants reports whether to fetch now. A fetch may return a newer table than
// gossip has told of, so a difference that lasts is looked into slowly.
func (g *group) wants(version uint64) bool {
	return !g.fetching && version != 0 && version != g.Table.Version() &&
		(version != g.askedFor || time.Since(g.askedAt) >= reviewInterval)
}

// MissingTopics returns those of some topics that none of the groups has. It asks each
// leader now, since gossip may have lost the news of a change.
func (a *RouteTable) MissingTopics(ctx context.Context, groups []RemoteBroker, topics []string) ([]string, error) {
	topics = slices.Clone(topics)
	for _, s := range groups {
		table, err := a.ask(ctx, s.leader, s.Table)
		if err != nil {
			return nil, fmt.Errorf("ask the broker %q for its topics: %w", s.Name, err)
		}
		topics = slices.DeleteFunc(topics, func(name string) bool {
			_, held := table.Topic(name)
			return held
		})
	}
	return topics, nil
}

func (a *RouteTable) ask(ctx context.Context, leader gossip.NodeMeta, old *Table) (*Table, error) {
	socket, err := a.config.Dial(ctx, leader)
	if err != nil {
		return nil, err
	}
	return fetch(ctx, socket, old)
}

func (a *RouteTable) refresh(ctx context.Context, g *group, leader gossip.NodeMeta, old *Table) {
	table, err := a.ask(ctx, leader, old)
	if err != nil {
		a.config.Logger.Debug("could not fetch a group's topics", zap.String("broker", leader.BrokerName), zap.Error(err))
	}
	select {
	case a.fetched <- func() {
		g.fetching = false
		if err == nil && g.ClusterID == leader.ClusterID {
			for _, other := range a.groups {
				table.shareWith(other.Table)
			}
			g.Table = table
		}
	}:
	case <-ctx.Done():
	}
}
