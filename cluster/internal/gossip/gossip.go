// Package gossip finds nodes through memberlist.
package gossip

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"
)

const (
	streamTimeout    = time.Second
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

// Directory lists the nodes that are alive. Its zero value is empty.
type Directory struct {
	mu      sync.Mutex
	metas   map[string]NodeMeta
	changed chan struct{}
}

// Changed returns a channel that is closed at the next change. Take it before reading.
func (d *Directory) Changed() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.changed
}

// raise signals a change. The caller holds d.mu.
func (d *Directory) raise() {
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}

// Nodes returns the live nodes, this one included, in no order.
func (d *Directory) Nodes() []NodeMeta {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.metas))
}

// Locate returns a live node's peer address, or "".
func (d *Directory) Locate(nodeID string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.metas[nodeID].PeerAddress
}

// Pool is this node's membership of the gossip pool.
type Pool struct {
	list *memberlist.Memberlist
	meta func() NodeMeta
}

// Start begins to gossip, and keeps directory up to date.
func Start(config Config, directory *Directory) (*Pool, error) {
	d := &delegate{config, directory}
	// memberlist panics at metadata that is too long, so this allows for all that may be added.
	const laterBytes = 128
	if size, room := len(d.NodeMeta(0)), memberlist.MetaMaxSize-laterBytes; size > room {
		return nil, fmt.Errorf("the broker name and this node's addresses are too long to gossip: %d bytes of %d", size, room)
	}
	c := memberlist.DefaultLANConfig()
	c.Name = config.NodeMeta().NodeID
	c.BindAddr, c.BindPort = config.Listen.Addr().String(), int(config.Listen.Port())
	c.AdvertiseAddr, c.AdvertisePort = config.Advertise.Addr().String(), int(config.Advertise.Port())
	c.SecretKey = config.Key
	c.TCPTimeout, c.GossipInterval, c.RetransmitMult = streamTimeout, gossipInterval, retransmitMult
	c.PushPullInterval = exchangeInterval
	c.DeadNodeReclaimTime = time.Millisecond // or a node whose address has changed is refused
	c.Delegate, c.Events, c.Alive = d, d, d

	var err error
	if c.Logger, err = zap.NewStdLogAt(config.Logger, zap.DebugLevel); err != nil {
		return nil, err
	}
	if c.Transport, err = listen(config.Listen, c.Logger); err != nil {
		return nil, fmt.Errorf("listen for gossip: %w", err)
	}
	list, err := memberlist.Create(c)
	if err != nil {
		return nil, fmt.Errorf("start gossip: %w", err)
	}
	return &Pool{list, config.NodeMeta}, nil
}

// Join exchanges views with whichever of the gossip addresses answer.
func (p *Pool) Join(addresses []string) {
	var joins sync.WaitGroup
	for _, address := range addresses {
		joins.Go(func() { _, _ = p.list.Join([]string{address}) }) // the caller tries again
	}
	joins.Wait()
}

// Announce spreads each change to this node's metadata, until ctx ends.
func (p *Pool) Announce(ctx context.Context) {
	var announced NodeMeta
	for ticks := time.Tick(metaInterval); ; {
		if meta := p.meta(); meta != announced {
			announced = meta
			_ = p.list.UpdateNode(gossipInterval) // it goes on spreading after the timeout
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Close leaves the pool.
func (p *Pool) Close() error {
	_ = p.list.Leave(broadcastTimeout) // if nobody hears, they notice the silence
	return p.list.Shutdown()
}

// delegate implements memberlist's Delegate, EventDelegate and AliveDelegate.
type delegate struct {
	config Config
	*Directory
}

func (d *delegate) NodeMeta(int) []byte {
	meta, _ := json.Marshal(d.config.NodeMeta()) // strings always encode
	return meta
}

func (*delegate) NotifyMsg([]byte)                {}
func (*delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (*delegate) LocalState(bool) []byte          { return nil }
func (*delegate) MergeRemoteState([]byte, bool)   {}

func metaOf(node *memberlist.Node) (NodeMeta, error) {
	meta := NodeMeta{NodeID: node.Name}
	err := json.Unmarshal(node.Meta, &meta)
	return meta, err
}

func (d *delegate) NotifyAlive(node *memberlist.Node) error {
	meta, err := metaOf(node)
	own := d.config.NodeMeta()
	if err == nil && meta.BrokerName == own.BrokerName &&
		meta.ClusterID != "" && own.ClusterID != "" && meta.ClusterID != own.ClusterID {
		d.config.Refused(meta)
		return errors.New("it belongs to another cluster")
	}
	return err
}

func (d *delegate) NotifyJoin(node *memberlist.Node) { d.NotifyUpdate(node) }

func (d *delegate) NotifyUpdate(node *memberlist.Node) {
	meta, _ := metaOf(node) // NotifyAlive has read it
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.metas == nil {
		d.metas = make(map[string]NodeMeta)
	}
	d.metas[meta.NodeID] = meta
	d.raise()
}

func (d *delegate) NotifyLeave(node *memberlist.Node) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.metas, node.Name)
	d.raise()
}
