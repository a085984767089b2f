package raftnode

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

// Leadership is who leads, as far as this node knows.
type Leadership struct {
	// LeaderID is empty during an election.
	LeaderID string
	// Term is set if this node leads and is ready to take proposals.
	Term *Term
	// Changed is closed when this value is out of date.
	Changed <-chan struct{}
}

type leadershipState struct {
	Leadership
	changed chan struct{}
}

func newLeadershipState(leaderID string, term *Term) *leadershipState {
	changed := make(chan struct{})
	return &leadershipState{Leadership{leaderID, term, changed}, changed}
}

// Leadership returns who leads now.
func (n *Node) Leadership() Leadership { return n.leadership.Load().Leadership }

func (n *Node) publish(change func(*Leadership)) {
	n.publishMu.Lock()
	defer n.publishMu.Unlock()
	old := n.leadership.Load()
	next := old.Leadership
	change(&next)
	if next != old.Leadership {
		n.leadership.Store(newLeadershipState(next.LeaderID, next.Term))
		close(old.changed)
	}
}

// followLeadership publishes Raft's leader, and leads whenever that is this node.
func (n *Node) followLeadership(ctx context.Context) {
	// One waiting observation is enough: the leader is read afresh each time.
	observations := make(chan raft.Observation, 1)
	n.raft.RegisterObserver(raft.NewObserver(observations, false, func(o *raft.Observation) bool {
		_, ofLeader := o.Data.(raft.LeaderObservation)
		return ofLeader
	}))

	var leading sync.WaitGroup
	resign := func() {}
	for ctx.Err() == nil {
		if _, id := n.raft.LeaderWithID(); string(id) != n.Leadership().LeaderID {
			n.config.Logger.Info("the leader has changed", zap.String("leader", string(id)), zap.Bool("self", string(id) == n.ID()))
			n.publish(func(l *Leadership) { l.LeaderID = string(id) })
		}
		select {
		case <-observations:
		case elected := <-n.raft.LeaderCh():
			resign()
			leading.Wait()
			if elected {
				leadCtx, cancel := context.WithCancel(ctx)
				resign = cancel
				leading.Go(func() { n.lead(leadCtx) })
			}
		case <-ctx.Done():
		}
	}
	resign()
	leading.Wait()
}

// lead offers one Term after another until ctx ends. There is more than one only
// if a term is ended while Raft goes on leading.
func (n *Node) lead(ctx context.Context) {
	for ctx.Err() == nil {
		// Until the barrier has passed, the state may lack what the last leader did.
		if n.raft.Barrier(0).Error() != nil {
			ctxtime.Sleep(ctx, redialDelay)
			continue
		}
		term := newTerm(ctx, n)
		n.publish(func(l *Leadership) { l.Term = term })
		term.run(func() { n.publish(func(l *Leadership) { l.Term = nil }) })

		if h, ok := errors.AsType[handOver](context.Cause(term.ctx)); ok {
			if err := n.raft.LeadershipTransferToServer(raft.ServerID(h.to.ID), h.to.raftAddress()).Error(); err != nil {
				n.config.Logger.Warn("could not hand over leadership", zap.String("to", h.to.ID), zap.Error(err))
			}
		}
	}
}

type handOver struct{ to Member }

func (h handOver) Error() string { return "leadership is being handed to " + h.to.ID }

// HandOver ends the term, lets the proposals that are in the log finish, so
// that none has an unknown outcome, and then asks a voter to take over. It does
// not wait; [Node.Leadership] shows what came of it.
func (t *Term) HandOver(to Member) { t.end(handOver{to}) }

// End ends the term. If this node still leads, a new one follows.
func (t *Term) End() { t.end(nil) }
