package rig

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// WaitLimit bounds every wait. It is long because a busy machine must not fail
// a test; a wait that succeeds does not pay for it.
const WaitLimit = 90 * time.Second

const (
	pollInterval  = 25 * time.Millisecond
	statusTimeout = 2 * time.Second
)

// ErrHopeless marks an error that waiting cannot fix, and so ends [Until].
var ErrHopeless = errors.New("gave up")

// Until calls try until it returns nil. When ctx or [WaitLimit] ends first, it
// returns the last error that was not due to that.
func Until(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, WaitLimit)
	defer cancel()
	var last error
	for {
		err := try(ctx)
		if err == nil || errors.Is(err, ErrHopeless) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !ctxtime.Sleep(ctx, pollInterval) {
			return fmt.Errorf("%w (%w)", last, ctx.Err())
		}
	}
}

// Status asks the node for its view of the cluster.
func (n *Node) Status(ctx context.Context) (transport.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	var status transport.Status
	reply, err := callWith(ctx, n.Dialer, n.Addr(), remoting.NewRequest(remoting.RequestStatus, nil, nil))
	if err == nil {
		err = reply.DecodeBody(&status)
	}
	if err != nil {
		return status, fmt.Errorf("status of %s: %w", n, err)
	}
	return status, nil
}

// Running returns the nodes that have a process.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.Running() })
}

// Others returns all nodes but the given ones.
func (c *Cluster) Others(than ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return slices.Contains(than, n) })
}

// Leader waits until a node leads and is ready, and returns it.
func (c *Cluster) Leader(ctx context.Context) (*Node, error) { return LeaderAmong(ctx, c.Nodes) }

// LeaderAmong is like [Cluster.Leader], but asks only the given nodes.
func LeaderAmong(ctx context.Context, nodes []*Node) (leader *Node, err error) {
	err = Until(ctx, func(ctx context.Context) error {
		// All are asked at once, or a paused node would hold up the answer.
		claims := make(chan *Node, len(nodes))
		for _, n := range nodes {
			go func() {
				if status, err := n.Status(ctx); err == nil && status.Ready && status.LeaderID == status.NodeID {
					claims <- n
				} else {
					claims <- nil
				}
			}()
		}
		for range nodes {
			if leader = <-claims; leader != nil {
				return nil
			}
		}
		return fmt.Errorf("none of %v leads", nodes)
	})
	return leader, err
}

// WaitReady waits until the running nodes are ready, follow one of their own
// number, and all have a vote. It gives up at once if one of them ends.
func (c *Cluster) WaitReady(ctx context.Context) error {
	nodes := c.Running()
	return Until(ctx, func(ctx context.Context) error {
		_, err := readyStatuses(ctx, nodes)
		return err
	})
}

// WaitCaughtUp waits, as [Cluster.WaitReady] does, and until each node has
// applied all that any had when they were first ready. It returns their statuses.
func (c *Cluster) WaitCaughtUp(ctx context.Context) ([]transport.Status, error) {
	return c.waitApplied(ctx, false)
}

// WaitConverged is like [Cluster.WaitCaughtUp], and also waits until the commit
// logs have one length. It is for a cluster that has no load.
func (c *Cluster) WaitConverged(ctx context.Context) ([]transport.Status, error) {
	return c.waitApplied(ctx, true)
}

func (c *Cluster) waitApplied(ctx context.Context, sameLength bool) (statuses []transport.Status, err error) {
	nodes := c.Running()
	var target uint64
	err = Until(ctx, func(ctx context.Context) (err error) {
		if statuses, err = readyStatuses(ctx, nodes); err != nil {
			return err
		}
		if target == 0 {
			for _, s := range statuses {
				target = max(target, s.AppliedIndex)
			}
		}
		for i, s := range statuses {
			if s.AppliedIndex < target || sameLength && s.CommitLogBytes != statuses[0].CommitLogBytes {
				return fmt.Errorf("%s is at index %d of %d with %d bytes, where %s has %d",
					nodes[i], s.AppliedIndex, target, s.CommitLogBytes, nodes[0], statuses[0].CommitLogBytes)
			}
		}
		return nil
	})
	return statuses, err
}

func readyStatuses(ctx context.Context, nodes []*Node) ([]transport.Status, error) {
	for _, n := range nodes {
		if !n.Running() {
			return nil, fmt.Errorf("%w: %s has ended; its log ends:\n%s", ErrHopeless, n, n.LogTail(10))
		}
	}
	statuses := make([]transport.Status, len(nodes))
	for i, n := range nodes {
		var err error
		if statuses[i], err = n.Status(ctx); err != nil {
			return nil, err
		}
	}
	for i, s := range statuses {
		votes := func(m transport.NodeStatus) bool { return m.ID == s.NodeID && m.Role != transport.RoleLearner }
		leads := func(other transport.Status) bool { return other.NodeID == s.LeaderID }
		switch {
		case !s.Ready:
			return nil, fmt.Errorf("%s is not ready: %+v", nodes[i], s)
		case s.LeaderID != statuses[0].LeaderID || !slices.ContainsFunc(statuses, leads):
			return nil, fmt.Errorf("%s follows %q, which is not the one running leader", nodes[i], s.LeaderID)
		case !slices.ContainsFunc(s.Nodes, votes):
			return nil, fmt.Errorf("%s has no vote: %+v", nodes[i], s.Nodes)
		}
	}
	return statuses, nil
}
