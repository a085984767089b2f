package forward

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
)

const (
	// reservationTime is how long room is kept for a request that is still arriving. It is
	// less than a burst, so clients on slow links make others wait, but get nobody refused.
	reservationTime = 100 * time.Millisecond

	// These bound what a node spends on reading requests that it has no room for. Clients
	// that try again at once would leave no time for those that it took.
	refusedBytesPerSecond = 36 << 20
	refusalOverheadBytes  = 12 << 10
	refusalRunBytes       = 512 << 10 // between two pauses, so that many replies share a system call
	longestRefusalPause   = time.Second
)

// cost is what a request counts against a limit of its session and one of the node.
type cost struct {
	own, node *budget
	weight    int64
}

func (c cost) release() {
	if c.weight > 0 {
		c.node.give(c.weight)
		c.own.give(c.weight)
	}
}

// Reserve is for a server that knows a request's size before it reads the rest, which it
// should skip after an error. Otherwise the next [Session.Handle] will have room, if it
// comes soon. It waits as that does.
func (s *Session) Reserve(bytes int) error {
	s.CancelReservation()
	c, err := s.take(bytes, false)
	if err != nil {
		return err
	}
	s.reservation.Store(&c)
	time.AfterFunc(reservationTime, func() {
		if s.reservation.CompareAndSwap(&c, nil) {
			c.release()
		}
	})
	return nil
}

// CancelReservation undoes [Session.Reserve], unless a request has used that.
func (s *Session) CancelReservation() {
	if c := s.reservation.Swap(nil); c != nil {
		c.release()
	}
}

func (s *Session) admit(r *request) (cost, error) {
	if reserved := s.reservation.Swap(nil); reserved != nil {
		return *reserved, nil
	}
	bytes := sizeOf(r.call)
	if r.class == core.Poll && bytes <= maxPollBytes {
		return s.takePoll()
	}
	_, isHeartbeat := r.call.(*core.Call[core.HeartbeatRequest, core.None])
	return s.take(bytes, isHeartbeat)
}

func (s *Session) take(bytes int, isUrgent bool) (cost, error) {
	class, weight := weigh(bytes)
	own := s.ownBytes[class]
	if !own.take(s.ctx, weight) {
		return cost{}, ErrStopping
	}
	underWay := own.taken.Load() - weight
	if isUrgent {
		underWay = 0
	}
	node := s.rooms[class].take(s.ctx, weight, underWay)
	if node == nil {
		own.give(weight)
		return cost{}, ErrBusy
	}
	return cost{own, node, weight}, nil
}

func (s *Session) takePoll() (cost, error) {
	switch {
	case s.ctx.Err() != nil:
		return cost{}, ErrStopping
	case !s.ownPolls.tryTake(1):
		return cost{}, ErrBusy
	case !s.polls.tryTake(1):
		s.ownPolls.give(1)
		return cost{}, ErrBusy
	}
	return cost{s.ownPolls, s.polls, 1}, nil
}

func (s *Session) pauseAfterBusy(refusedBytes int) {
	if s.refused.Add(int64(refusedBytes+refusalOverheadBytes)) < refusalRunBytes {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, longestRefusalPause)
	defer cancel()
	if s.refusals.WaitN(ctx, int(s.refused.Swap(0))) != nil { // at once, if the wait would be longer
		<-ctx.Done()
	}
}
