package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/clock"
	"github.com/tminusmq/tminus/cluster/internal/gossip"
	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// Config describes a [Node].
type Config struct {
	Release string // of the program, for status

	Dir           string
	Listen        Address
	Advertise     Address // as clients reach the node
	AdvertisePeer Address // as other nodes reach it

	BrokerName  string // nodes with the same one form a Raft group
	ClusterName string // a label that RocketMQ's tools ask for

	// Join lists nodes to get in touch with. The first one of this broker name
	// bootstraps the group. With none, this node bootstraps a group of its own.
	Join []Address
	// Expect is how many voters there must have been before the group serves.
	Expect int

	// FileSettings are all the replicated settings as this node's configuration
	// file has them, or nil if it has no file.
	FileSettings []command.Setting

	DiskReserveBytes int64
	SnapshotBytes    int64
	TrailingBytes    int64

	PeerTLS   *tls.Config // for both ends of connections between nodes, or nil
	GossipKey []byte      // encrypts gossip, unless it is empty

	Logger *zap.Logger
}

// Node is this process's part in the cluster.
type Node struct {
	config    Config
	raft      *raftnode.Node
	pool      *gossip.Pool
	directory gossip.Directory
	routes    *routing.RouteTable
	clock     *clock.Clock
	warnings  warnings

	clientAddress, gossipAddress *ownAddress

	savedStep time.Duration                      // what the step's file says; used by probeLoop alone
	unread    atomic.Pointer[[]transport.Unread] // set while it serves

	lastRound    atomic.Pointer[probeRound]
	bootstrapper atomic.Pointer[string] // who should bootstrap the group, by this node's list
	serving      atomic.Bool
	draining     atomic.Bool
	caughtUp     atomic.Bool // with a leader that serves, at some time since the start

	// listedInOtherGroups counts the nodes in Join that answered with another broker name.
	listedInOtherGroups atomic.Int32

	// What the metadata says. memberlist reads it under its own locks, and so must
	// not be kept waiting for the state's.
	term           atomic.Uint64                 // the last that this node served in
	table          atomic.Pointer[routing.Table] // set while it serves and other groups exist
	gossipDraining atomic.Bool
}

func open(ctx context.Context, config Config) (*Node, error) {
	listen, err := config.Listen.lookUp(ctx)
	if err != nil {
		return nil, fmt.Errorf("find this node's address: %w", err)
	}
	n := &Node{
		config: config, clock: clock.New(clock.Uptime), warnings: warnings{logger: config.Logger},
		clientAddress: newOwnAddress(ctx, config.Advertise, PortClient, listen[0]),
		gossipAddress: newOwnAddress(ctx, config.AdvertisePeer, PortGossip, listen[0]),
	}
	gossipAdvertise := n.gossipAddress.get()
	// Debian maps a machine's own name to 127.0.1.1.
	if config.Listen.IsWildcard() && gossipAdvertise.Addr().IsLoopback() && len(config.Join) > 1 {
		config.Logger.Warn("this node's name resolves to loopback here, so other machines cannot gossip with it; "+
			"correct /etc/hosts or give --advertise-peer", zap.Stringer("address", gossipAdvertise))
	}
	n.lastRound.Store(newProbeRound())
	n.bootstrapper.Store(new(string))
	n.routes = routing.New(routing.Config{BrokerName: config.BrokerName, Directory: &n.directory, Dial: n.dialTable, Logger: config.Logger})

	if err := n.resumeStep(); err != nil {
		return nil, err
	}
	n.raft, err = raftnode.Open(raftnode.Config{
		Dir:           config.Dir,
		Listen:        config.Listen.At(PortPeer),
		Advertise:     config.AdvertisePeer.At(PortPeer),
		TLS:           config.PeerTLS,
		Host:          n.clientAddress.get,
		Now:           n.clock.Now,
		Locate:        n.directory.Locate,
		SnapshotBytes: config.SnapshotBytes,
		TrailingBytes: config.TrailingBytes,
		Logger:        config.Logger,
	})
	if err != nil {
		return nil, err
	}
	n.pool, err = gossip.Start(gossip.Config{
		Listen:    config.Listen.withIP(listen[0], PortGossip),
		Advertise: gossipAdvertise,
		Key:       config.GossipKey,
		NodeMeta:  n.meta,
		Refused:   n.noteForeignNode,
		Logger:    config.Logger.Named("gossip"),
	}, &n.directory)
	if err != nil {
		return nil, errors.Join(err, n.raft.Close())
	}
	return n, nil
}

// Run looks after the group until ctx ends. It calls serve each time this node
// becomes a leader that is fit to serve; serve returns when the term has ended.
func (n *Node) Run(ctx context.Context, serve func(*raftnode.Term)) {
	var workers sync.WaitGroup
	workers.Go(func() { n.answerProbes(ctx) })
	workers.Go(func() { n.probeLoop(ctx) })
	workers.Go(func() { n.holdWarningLoop(ctx) })
	workers.Go(func() { n.followOwnNames(ctx) })
	workers.Go(func() { n.gossipLoop(ctx) })
	workers.Go(func() { n.pool.Announce(ctx) })
	workers.Go(func() { n.routes.Run(ctx) })
	workers.Go(func() { n.answerFetches(ctx) })
	workers.Go(func() { n.bootstrap(ctx) })
	workers.Go(func() { n.leaderLoop(ctx, serve) })
	workers.Wait()
}

// Close stops the node, after Run has returned.
func (n *Node) Close() error { return errors.Join(n.pool.Close(), n.raft.Close()) }

// Replica returns the node's Raft replica.
func (n *Node) Replica() *raftnode.Node { return n.raft }

// Now returns the time that this node would stamp on an entry.
func (n *Node) Now() time.Time { return n.clock.Now() }

// expected returns how many voters the group needs to form. By default Expect
// counts all of Join, which may also list nodes of other groups.
func (n *Node) expected() int {
	if n.config.Expect == len(n.config.Join) {
		return n.config.Expect - int(n.listedInOtherGroups.Load())
	}
	return n.config.Expect
}

func (n *Node) formed() bool {
	id := n.raft.ClusterID()
	return id != "" && n.raft.State().View().FormedAs() == id
}
