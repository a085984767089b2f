package raftnode

import (
	"sync/atomic"
	"time"
)

// Health is what is wrong with a replica's replication, if anything.
type Health struct {
	// CannotCommit is set while this node leads, and its entries reach no majority.
	CannotCommit error
	// Warning is what an operator should hear of besides.
	Warning error
}

// Health returns what is wrong now.
func (n *Node) Health() Health { return Health{Warning: n.incompatiblePeer.current()} }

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
