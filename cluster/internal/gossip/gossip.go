// Package gossip finds nodes through memberlist.
package gossip

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	streamTimeout    = time.Second
	lookupTimeout    = 2 * time.Second
	broadcastTimeout = 250 * time.Millisecond

	// Routes follow metadata, so news goes out twice as often as memberlist's
	// default, and half as many times again: a node that misses it would wait
	// for the next exchange of whole views.
	gossipInterval = 100 * time.Millisecond
	retransmitMult = 6

	// exchangeInterval is how often a node exchanges whole views with another,
	// and so about how long news stays lost. memberlist stretches it past 32 nodes.
	exchangeInterval = 5 * time.Second

	// metaInterval is how often a node looks whether its own metadata has changed.
	metaInterval = 20 * time.Millisecond
)

// NodeMeta is what a node tells the pool about itself.
type NodeMeta struct {
	NodeID      string `json:"-"`
	BrokerName  string `json:"broker"`
	ClusterID   string `json:"cluster"`
	PeerAddress string `json:"peer"`

	ClientAddress string `json:"client"`
	Draining      bool   `json:"draining,omitempty"`

	// Only a leader that serves has these: its Raft term, and the version of its
	// group's table of topics.
	Term  uint64 `json:"term,omitempty"`
	Table uint64 `json:"table,omitempty"`

	// The pool fills these in: where the node gossips, and since when, in Unix milliseconds.
	IP    string `json:"-"`
	Since int64  `json:"since"`
}

// Config describes this node's place in the pool.
type Config struct {
	Listen    netip.AddrPort
	Advertise netip.AddrPort
	Key       []byte // encrypts and authenticates, unless it is empty
	NodeMeta  func() NodeMeta
	// Refused is told of a node that has this one's broker name but belongs to
	// another cluster. It is refused, or the two could take each other's new nodes.
	Refused func(NodeMeta)
	Logger  *zap.Logger
}

// Pool is this node's membership of the gossip pool.
type Pool struct {
	member atomic.Pointer[member]
}

// Start begins to gossip, and keeps directory up to date.
func Start(config Config, directory *Directory) (*Pool, error) {
	m, err := startMember(config, directory)
	if err != nil {
		return nil, err
	}
	p := new(Pool)
	p.member.Store(m)
	return p, nil
}

// MoveTo has the node gossip under another address, unless it does already. The caller
// then joins anew. After an error there is no gossip, until a later call succeeds.
func (p *Pool) MoveTo(advertise netip.AddrPort) error {
	old := p.member.Load()
	if old.config.Advertise == advertise && !old.replaced {
		return nil
	}
	old.forget()
	if err := old.leave(); err != nil {
		return err
	}
	config := old.config
	config.Advertise = advertise
	m, err := startMember(config, old.directory)
	if err == nil {
		p.member.Store(m)
	}
	return err
}

// Join exchanges views with whichever of the gossip addresses answer. The caller tries again.
func (p *Pool) Join(ctx context.Context, addresses []string) {
	// memberlist's own lookups have no limit, so one slow name would hold up the next round.
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var joins sync.WaitGroup
	for _, address := range addresses {
		joins.Go(func() {
			host, port, _ := net.SplitHostPort(address)
			ips, _ := net.DefaultResolver.LookupHost(ctx, host)
			for _, ip := range ips {
				joins.Go(func() { _, _ = p.member.Load().list.Join([]string{net.JoinHostPort(ip, port)}) })
			}
		})
	}
	joins.Wait()
}

// Announce spreads each change to this node's metadata, until ctx ends.
func (p *Pool) Announce(ctx context.Context) {
	var announced NodeMeta
	var announcer *member
	for ticks := time.Tick(metaInterval); ; {
		m := p.member.Load()
		if meta := m.config.NodeMeta(); meta != announced || m != announcer {
			announced, announcer = meta, m
			_ = m.list.UpdateNode(gossipInterval) // it goes on spreading after the timeout
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Close leaves the pool.
func (p *Pool) Close() error { return p.member.Load().leave() }
