// Package leader answers clients' requests on the node that leads.
//
// A [Leader] lives for one Raft term. It sees every client of the cluster, each
// connection as a [Client], whether that is to this node or relayed by another.
// All that must outlive the term is in the replicated state.
package leader

import (
	"runtime"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/broker/internal/conf"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/schedule"
	"github.com/tminusmq/tminus/transport/record"
)

// Leader is this node for as long as one term lasts.
type Leader struct {
	term      *raftnode.Term
	state     *fsm.State
	cluster   *cluster.Node
	conf      conf.File
	guard     *access.Guard
	meter     *metrics.Meter
	logger    *zap.Logger
	members   *members
	producers *producers
	absent    *absentProducers

	waitingKeys  *semaphore.Weighted
	pausedGroups pausedGroups
	rates        rates
	uncountedOut atomic.Int64 // messages that pulls have returned, and the log has not been told of
	countedDay   command.Day  // used by CountTraffic alone

	// scans admits the pulls that go on searching after a page with no match.
	// They take turns on a part of the processors, and starve nobody.
	scans chan struct{}
	// listings does the same for lists and counts of pending messages.
	listings chan struct{}
}

// New returns the leader of a term. The caller must call [Leader.Run].
func New(term *raftnode.Term, node *cluster.Node, file conf.File, guard *access.Guard, meter *metrics.Meter, logger *zap.Logger) *Leader {
	state := node.Replica().State()
	return &Leader{
		term: term, state: state, cluster: node, conf: file, guard: guard, meter: meter, logger: logger,
		members:      newMembers(state, term, logger, time.Now()),
		producers:    newProducers(),
		absent:       &absentProducers{byGroup: make(map[string]absence)},
		waitingKeys:  semaphore.NewWeighted(maxWaitingKeys),
		pausedGroups: pausedGroups{underWay: make(map[string]int)},
		listings:     make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2)),
		scans:        make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
	}
}

// Run runs the timers until the term ends.
func (l *Leader) Run() {
	options := schedule.Options{CheckInterval: l.conf.TransactionCheckInterval, MaxChecks: int(l.conf.TransactionCheckMax), Logger: l.logger}
	schedule.Run(l.term.Context(), l.state, scheduled{l.term, l.cluster, l.producers, l.absent}, options)
}

// ExpireMembers drops the members of groups that have fallen silent.
func (l *Leader) ExpireMembers() error {
	l.members.expire(time.Now())
	return nil
}

// DropStaleLocks removes the queue locks that have expired.
func (l *Leader) DropStaleLocks() error {
	stale, err := l.state.View().HasStaleLocks(l.cluster.Now())
	if stale {
		_, err = l.term.Apply(&command.DropStaleLocks{})
	}
	return err
}

// scheduled implements schedule.Leader.
type scheduled struct {
	*raftnode.Term
	*cluster.Node
	producers *producers
	absent    *absentProducers
}

func (s scheduled) CheckBack(half record.Record) bool {
	asked := s.producers.checkBack(half)
	s.absent.note(half, asked, s.Now())
	return asked
}

// Done is closed when the term ends.
func (l *Leader) Done() <-chan struct{} { return l.term.Context().Done() }

// Warnings returns what an operator should know about the clients.
func (l *Leader) Warnings() []string { return l.members.clashes() }
