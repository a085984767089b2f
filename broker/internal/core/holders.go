package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
)

// A lease that is renewed automatically needs no renewals. It has a distant deadline and
// names its holder, and one command brings all of a holder's deadlines forward when that goes.
const (
	// visibleAfterLeaving leaves time for the acknowledgements that are on their way.
	visibleAfterLeaving = time.Second

	// visibleAfterLoss includes [graceAfterLoss], in which a session may come back. It
	// leaves a client whose node has died time to acknowledge through another.
	visibleAfterLoss = time.Minute
)

// holder is one client's part in one group, over one connection. Unlike a member, it does not
// outlive the connection: a reply that was lost with that would leave leases that nobody knows of.
type holder struct {
	fsm.GroupHolder
	ctx    context.Context // of its polls
	cancel context.CancelFunc

	// Guarded by holders.mu.
	who     Membership
	session *Session  // nil while it is lost
	lostAt  time.Time // counts only then
	renews  bool      // it may have leases that name it
}

// holderOf is the same for every leader that a connection comes to.
func holderOf(s *Session, who Membership) fsm.GroupHolder {
	hash := xxhash.Sum64String(fmt.Sprint(s.nodeID, " ", s.address, " ", who.ClientID))
	return fsm.GroupHolder{Group: who.Group, Holder: command.Holder(max(hash, 1))}
}

// holders ties the holders of leases to their sessions.
type holders struct {
	log proposer

	// mu is held while proposing, so that no lease follows its holder's departure into the log.
	// Lock order: members.mu, then mu.
	mu        sync.Mutex
	byID      map[fsm.GroupHolder]*holder
	bySession map[*Session]map[Membership]*holder
}

// newHolders starts with the holders in the state, whose connections are yet to find this leader.
func newHolders(known map[fsm.GroupHolder]bool, log proposer, now time.Time) *holders {
	hs := &holders{log: log, byID: make(map[fsm.GroupHolder]*holder), bySession: make(map[*Session]map[Membership]*holder)}
	for id := range known {
		hs.byID[id] = &holder{GroupHolder: id, lostAt: now, renews: true}
	}
	return hs
}

// attach returns a session's holder in a group. It takes over from an earlier session of the connection.
func (hs *holders) attach(s *Session, who Membership, renews bool) (*holder, error) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := hs.bySession[s][who]; h != nil {
		h.renews = h.renews || renews
		return h, nil
	}
	if s.ctx.Err() != nil {
		return nil, ErrNotLeader
	}
	if len(hs.bySession[s]) >= maxClientGroups {
		return nil, invalidf("this connection receives for %d groups, which is the limit", maxClientGroups)
	}
	h := &holder{GroupHolder: holderOf(s, who), who: who, session: s, renews: renews}
	h.ctx, h.cancel = context.WithCancel(s.ctx)
	if earlier := hs.byID[h.GroupHolder]; earlier != nil {
		hs.unlink(earlier)
		h.renews = h.renews || earlier.renews
	}
	if hs.bySession[s] == nil {
		hs.bySession[s] = make(map[Membership]*holder)
	}
	hs.byID[h.GroupHolder], hs.bySession[s][who] = h, h
	return h, nil
}

// unlink parts a holder from its session, and ends its polls.
func (hs *holders) unlink(h *holder) {
	if h.session == nil {
		return
	}
	h.cancel()
	delete(hs.bySession[h.session], h.who)
	if len(hs.bySession[h.session]) == 0 {
		delete(hs.bySession, h.session)
	}
	h.session = nil
}

func (hs *holders) remove(h *holder, visibleAfter time.Duration) {
	hs.unlink(h)
	delete(hs.byID, h.GroupHolder)
	if h.renews {
		// After a failure the next leader finds the holder in the state.
		hs.log.Propose(&command.ShortenLeases{Group: h.Group, Holder: h.Holder, After: visibleAfter}, func(command.Result, error) {})
	}
}

// leave is for a client that has left one group.
func (hs *holders) leave(s *Session, who Membership) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := hs.byID[holderOf(s, who)]; h != nil {
		hs.remove(h, visibleAfterLeaving)
	}
}

// leaveAll is for a client that has closed its connection.
func (hs *holders) leaveAll(s *Session) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.bySession[s] {
		hs.remove(h, visibleAfterLeaving)
	}
}

// lose is for a session whose client is thought to be alive.
func (hs *holders) lose(s *Session, now time.Time) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.bySession[s] {
		hs.unlink(h)
		h.lostAt = now
		if !h.renews {
			delete(hs.byID, h.GroupHolder)
		}
	}
}

// expire gives up on the holders whose grace is over.
func (hs *holders) expire(now time.Time) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	for _, h := range hs.byID {
		if h.session == nil && now.Sub(h.lostAt) > graceAfterLoss {
			hs.remove(h, visibleAfterLoss-graceAfterLoss)
		}
	}
}

// apply proposes a lease and waits for it. For a holder that has gone, it does nothing.
func (hs *holders) apply(h *holder, lease *command.Lease) (result command.Result, err error) {
	applied := make(chan struct{})
	hs.mu.Lock()
	if h.ctx.Err() == nil {
		hs.log.Propose(lease, func(r command.Result, failure error) {
			result, err = r, errors.Join(failure, r.Err)
			close(applied)
		})
	} else {
		close(applied)
	}
	hs.mu.Unlock()
	<-applied
	return result, err
}

// expireHolders shortens the leases of consumers that were lost, and have not come back.
func (l *leader) expireHolders() error {
	l.holders.expire(time.Now())
	return nil
}
