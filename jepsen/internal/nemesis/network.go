package nemesis

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// Partitions cut only Raft's and gossip's ports. Clients still reach every
// node, so they hear whatever a cut-off node has to say.
const raftPortOffset, gossipPortOffset = 1, 2

// leadersHalf is the leader and so many followers that they are just short of a majority.
func leadersHalf(s *strike) []*rig.Node {
	return append(theLeader(s), s.followers()[:(len(s.Cluster.Nodes)-1)/2-1]...)
}

// cut is a set of filters that come and go together.
type cut struct {
	filters []*sandbox.Filter
	err     error // from making them
}

func (c *cut) add(filter *sandbox.Filter, err error) {
	c.err = errors.Join(c.err, err)
	if err == nil {
		c.filters = append(c.filters, filter)
	}
}

// block keeps the callers from reaching the callees.
func (c *cut) block(s *strike, callers, callees []*rig.Node) *cut {
	var sources []*sandbox.Host
	for _, n := range callers {
		sources = append(sources, s.machine(n).Host)
	}
	for _, n := range callees {
		c.add(s.machine(n).Host.DropFrom(sources, n.Port+raftPortOffset, n.Port+gossipPortOffset))
	}
	return c
}

func separate(s *strike, these, those []*rig.Node) *cut {
	return new(cut).block(s, these, those).block(s, those, these)
}

// during waits until the cut has dropped something, calls hold, and fixes the cut.
func (c *cut) during(ctx context.Context, hold func(context.Context) error) (dropped int, err error) {
	count := func(context.Context) error {
		dropped = 0
		for _, f := range c.filters {
			n, err := f.Dropped()
			dropped += n
			if err != nil {
				return err
			}
		}
		if dropped == 0 {
			return errors.New("no packet has been dropped")
		}
		return nil
	}
	if err = c.err; err == nil {
		err = rig.Until(ctx, count)
	}
	if err == nil {
		err = errors.Join(hold(ctx), count(ctx))
	}
	for _, f := range c.filters {
		err = errors.Join(err, f.Remove())
	}
	return dropped, err
}

func (s *strike) holdCut(ctx context.Context, c *cut, hold func(context.Context) error) error {
	dropped, err := c.during(ctx, hold)
	if dropped > 0 {
		s.landed("%d packets dropped%s", dropped, s.record.Evidence)
	}
	return err
}

func isolate(ctx context.Context, s *strike) error {
	return s.holdCut(ctx, separate(s, s.victims, s.Cluster.Others(s.victims...)), s.outlive)
}

// cutOneWay lets the victims call the others but not be called, or the reverse.
func cutOneWay(ctx context.Context, s *strike) error {
	callers, callees := s.victims, s.Cluster.Others(s.victims...)
	if s.random.IntN(2) == 0 {
		callers, callees = callees, callers
	}
	return s.holdCut(ctx, new(cut).block(s, callers, callees), s.hold)
}

// cutWithBridge leaves one node that reaches both sides, so each side sees a majority.
func cutWithBridge(ctx context.Context, s *strike) error {
	farSide := shuffled(s.random, s.Cluster.Others(s.victims...))[1:]
	return s.holdCut(ctx, separate(s, s.victims, farSide), s.hold)
}

// flap isolates the victims over and over, for about an election timeout.
func flap(ctx context.Context, s *strike) error {
	const leastFlaps, shortest, longest = 3, 100 * time.Millisecond, 1200 * time.Millisecond
	rhythm := rand.New(rand.NewPCG(s.random.Uint64(), 0)) // the second fault has s.random
	beat := func(ctx context.Context) error { return sleep(ctx, between(rhythm, shortest, longest)) }
	held := make(chan error, 1)
	go func() { held <- s.hold(ctx) }()

	var flaps, dropped int
	var err error
	for ; err == nil && (flaps < leastFlaps || len(held) == 0); flaps++ {
		var n int
		n, err = separate(s, s.victims, s.Cluster.Others(s.victims...)).during(ctx, beat)
		dropped, err = dropped+n, errors.Join(err, beat(ctx))
	}
	err = errors.Join(err, <-held)
	if dropped > 0 {
		s.landed("%d packets dropped in %d cuts", dropped, flaps)
	}
	return err
}

// loseReplies lets requests arrive and commit, and drops the replies until
// clients have given up on them.
func loseReplies(ctx context.Context, s *strike) error {
	const pastClientTimeouts = 3500 * time.Millisecond
	c := new(cut)
	for _, n := range s.victims {
		c.add(s.machine(n).Host.DropReplies(n.Port))
	}
	return s.holdCut(ctx, c, func(ctx context.Context) error {
		timeouts := time.After(pastClientTimeouts)
		err := s.hold(ctx)
		<-timeouts
		return err
	})
}
