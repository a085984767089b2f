package raftnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/raftnode/internal/peernet"
	"github.com/tminusmq/tminus/raftnode/internal/watchdog"
)

const (
	// electionTimeout is the silence after which a leader is given up. Raft
	// looks at random intervals, so a failover takes two to three times this.
	electionTimeout = 400 * time.Millisecond

	// diskTimeout is how long one write may take. A leader that is stuck on its
	// disk still sends heartbeats, so nothing else would replace it.
	diskTimeout = 10 * time.Second

	// maxAppendEntries bounds how many entries are in memory for one follower.
	maxAppendEntries = 16
)

// Config describes a [Node]. Every field but TLS is required.
type Config struct {
	Dir       string
	Listen    string // the address for peers
	Advertise string // the same, as peers reach it

	// TLS serves both ends of every connection between nodes, and must check the other.
	TLS *tls.Config

	// Host and Now are stamped on the entries that this node proposes.
	Host func() netip.AddrPort
	Now  func() time.Time

	// Locate returns the addresses at which a node was last seen, best first, if any.
	// It lets a group find itself again after its addresses have changed.
	Locate func(nodeID string) []string

	SnapshotBytes int64 // how much is written between snapshots
	TrailingBytes int64 // how much log is kept for followers that lag

	Logger *zap.Logger
}

// Node is one replica.
type Node struct {
	config  Config
	dir     *dataDir
	state   *fsm.State
	log     *overlappingLog
	applier *applier
	mux     *peernet.Mux
	raft    *raft.Raft

	opened     atomic.Bool // dir and state are set
	running    atomic.Bool // raft is set, and not yet shutting down
	leadership atomic.Pointer[leadershipState]
	publishMu  sync.Mutex // serialises changes to leadership

	replicating atomic.Pointer[inFlightEntry] // proposed, and not known to be committed

	counts    counts
	followers followers
	repairer  repairer

	incompatiblePeer           recentProblem
	damagedFile, damagedRecord problem

	refilling atomic.Bool
	faultMu   sync.Mutex // serialises writes of faultFile

	closing context.Context // ends when Close begins
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// Open starts a replica. A new one does nothing until it is told to
// [Node.Bootstrap] a group, or a leader adds it to one. If the data is damaged or has
// diverged, the error wraps an [*UnusableError].
func Open(config Config) (*Node, error) {
	n := &Node{config: config}
	n.repairer.node = n
	n.closing, n.stop = context.WithCancel(context.Background())
	n.leadership.Store(newLeadershipState("", nil))
	if err := n.open(); err != nil {
		n.stop()
		return nil, errors.Join(err, n.release())
	}
	return n, nil
}

func (n *Node) open() error {
	if err := n.openData(); err != nil {
		return err
	}
	n.dir.snapshots.Verify = n.verifyForBackup
	n.opened.Store(true)
	if last, _ := n.dir.log.LastIndex(); last > 0 && n.ClusterID() == "" { // Bootstrap was interrupted
		if err := n.dir.log.JoinCluster(newID()); err != nil {
			return err
		}
	}
	if err := n.listen(); err != nil {
		return err
	}
	return n.startRaft()
}

func (n *Node) startRaft() (err error) {
	c := raft.DefaultConfig()
	c.LocalID = raft.ServerID(n.ID())
	c.Logger = newRaftLogger(n.config.Logger.Named("raft"))
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	c.MaxAppendEntries = maxAppendEntries
	c.ShutdownOnRemove = false
	c.NoSnapshotRestoreOnStart = true // the state was opened from that snapshot
	// Raft counts entries; snapshots and trimming go by bytes, in compact.
	c.SnapshotThreshold, c.TrailingLogs = math.MaxUint64, math.MaxUint64

	n.log = &overlappingLog{Store: n.dir.log, node: n}
	n.applier = newApplier(n)
	if n.raft, err = raft.NewRaft(c, n.applier, n.log, n.dir.log, n.dir.snapshots, n.newTransport(c.Logger)); err != nil {
		return err
	}
	n.running.Store(true)
	n.startWorkers(n.closing)
	return nil
}

func (n *Node) startWorkers(ctx context.Context) {
	n.workers.Go(func() { n.followLeadership(ctx) })
	n.workers.Go(func() { n.compact(ctx) })
	n.workers.Go(func() { n.receiveSnapshots(ctx) })
	n.workers.Go(func() { n.watch(ctx, &n.dir.log.Writes, logFile) })
	n.workers.Go(func() { n.watch(ctx, &n.applier.writes, stateDir) })

	n.workers.Go(func() { n.scrub(ctx) })
	n.workers.Go(func() { n.actOnLatentDamage(ctx) })
	n.workers.Go(func() { n.finishRefill(ctx) })
	n.workers.Go(func() { peernet.Serve(ctx, n.Listener(serviceRecord), fetchTimeout, n.readRecord) })
	n.workers.Go(func() { peernet.Serve(ctx, n.Listener(serviceSound), soundCallTimeout, n.answerSound) })
	n.workers.Go(func() { peernet.Serve(ctx, n.Listener(serviceRefill), refillCallTimeout, n.allowRefill) })
}

func (n *Node) watch(ctx context.Context, writes *watchdog.Watchdog, name string) {
	if writes.Watch(ctx, diskTimeout) {
		n.fail(fmt.Errorf("%s: a write has not finished in %s", n.dir.join(name), diskTimeout))
	}
}

// ID returns the node's id, which was made with its Raft log.
func (n *Node) ID() string { return n.dir.log.Identity().NodeID }

// ClusterID returns the id of the node's group, or "" if it has never had one.
func (n *Node) ClusterID() string { return n.dir.log.Identity().ClusterID }

// State returns the replicated state, for reading. Unless this node has a
// [Term], it may be behind.
func (n *Node) State() *fsm.State { return n.state }

// SnapshotSoon asks for a snapshot. A node starts from its last one, and applies
// nothing later until it hears from a leader.
func (n *Node) SnapshotSoon() { n.applier.requestSnapshot() }

// Bootstrap makes a new group with this node as its only member.
func (n *Node) Bootstrap() error {
	self := Member{ID: n.ID(), Address: n.config.Advertise}
	if err := n.raft.BootstrapCluster(self.alone()).Error(); err != nil {
		return err
	}
	return n.dir.log.JoinCluster(newID())
}

// Close stops the node. It does not hand over leadership; see [Term.HandOver].
func (n *Node) Close() error {
	n.stop()
	n.workers.Wait() // before Raft stops: it would leave their futures unanswered
	n.snapshot()     // so that the next start has nothing to replay
	n.running.Store(false)
	return errors.Join(n.raft.Shutdown().Error(), n.log.awaitSynced(math.MaxUint64), n.release())
}

func (n *Node) release() (err error) {
	if n.mux != nil {
		err = n.mux.Close()
	}
	if n.state != nil {
		err = errors.Join(err, n.state.Close())
	}
	if n.dir != nil {
		err = errors.Join(err, n.dir.close())
	}
	return err
}

// readRecord reads a record for another replica.
func (n *Node) readRecord(at commitlog.Location) ([]byte, error) { return n.state.View().Record(at) }
