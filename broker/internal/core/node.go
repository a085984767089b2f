// Package core holds the broker's rules, as typed operations that know no protocol.
//
// Each [Operation] is declared once, with its rights, what a lost leader means for it,
// its metric and what it does. A server decodes a request into one, and passes it to a
// [Handler]. Package forward takes it to the leader's [Session], which carries it out.
// The few that need no leader are a [LocalOperation] each.
//
// A leader lives for one Raft term. It has a session for every client of the cluster,
// on whichever node. All that must outlive the term is in the replicated state.
package core

import (
	"context"
	"net/netip"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/config"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/schedule"
	"github.com/tminusmq/tminus/transport"
)

// Cluster is what the core needs of package cluster.
type Cluster interface {
	Now() time.Time
	CatchUp(context.Context) error
	SnapshotSoon()
	Drain(draining bool)

	Status(withNames bool) (transport.Status, error)
	Brokers() []transport.BrokerStatus
	Info() transport.ClusterInfo
	Route(command.Topic) transport.Route
	RouteElsewhere(topic string) (transport.Route, bool)

	CheckRoom() error
	Disks() []schedule.Disk
	DiskPercent() int
	ClockStep() time.Duration
	WarnOfHalfMessages(names string)
}

// Log is the Raft log during one term of this node's leadership; see [raftnode.Term].
type Log interface {
	Context() context.Context
	End()
	Host() netip.AddrPort

	Propose(cmd command.Command, done func(command.Result, error))
	ProposeLazily(command.Command)
	Apply(command.Command) (command.Result, error)

	RemoveNode(id string) error
	AcceptClocks() error
	AdoptUsers(broker string) error
}

// Meter is what the core needs of a [metrics.Meter].
type Meter interface {
	Lead(metrics.Leader) (stop func())
	Accepted(messages int)
	Pulled(messages int)
	Rewound(group, topic, host string, messages int64)
	BeginRead() metrics.Ticket

	Activity() transport.Activity
	WaterMarks() []metrics.WaterMark
	IndexLag() uint64
}

// Node is the core on one node, whether or not that leads.
type Node struct {
	state   *fsm.State
	cluster Cluster
	config  config.File
	guard   *auth.Guard
	meter   Meter
	logger  *zap.Logger

	leading atomic.Pointer[leader] // set while this node serves as leader
}

// New returns a node's core. The caller must call [Node.Run], and [Node.Lead] for each term.
func New(state *fsm.State, cluster Cluster, file config.File, guard *auth.Guard, meter Meter, logger *zap.Logger) *Node {
	return &Node{state: state, cluster: cluster, config: file, guard: guard, meter: meter, logger: logger}
}

// serving returns nil unless this node leads.
func (n *Node) serving() *leader {
	if l := n.leading.Load(); l != nil && l.log.Context().Err() == nil {
		return l
	}
	return nil
}
