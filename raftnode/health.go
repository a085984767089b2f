package raftnode

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// Health is what is wrong with a replica's replication, if anything.
type Health struct {
	// CannotCommit is set while this node leads, and its entries reach no majority.
	CannotCommit error
	// Warning is what an operator should hear of besides.
	Warning error
}

// Health returns what is wrong now.
func (n *Node) Health() Health {
	var h Health
	if n.raft.State() == raft.Leader {
		h = n.followers.health(n.raft.CurrentTerm(), n.ID(), n.Members(), time.Now())
	}
	h.Warning = joinProblems(n.incompatiblePeer.current(), n.damageWarning(), h.Warning)
	return h
}

// joinProblems is errors.Join for a text that has to stay on one line.
func joinProblems(problems ...error) error {
	var texts []string
	for _, problem := range problems {
		if problem != nil {
			texts = append(texts, problem.Error())
		}
	}
	if len(texts) == 0 {
		return nil
	}
	return errors.New(strings.Join(texts, ". Also, "))
}

// recentProblemTime is how long a problem is reported after it was last seen.
const recentProblemTime = 5 * time.Second

// recentProblem holds a problem that shows as repeated events, and whose end
// nothing announces.
type recentProblem struct{ last atomic.Pointer[timedError] }

type timedError struct {
	err error
	at  time.Time
}

func (p *recentProblem) raise(err error) { p.last.Store(&timedError{err, time.Now()}) }

func (p *recentProblem) current() error {
	if last := p.last.Load(); last != nil && time.Since(last.at) < recentProblemTime {
		return last.err
	}
	return nil
}
