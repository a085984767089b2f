package link

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// fitness ranks the nodes that a request could go to, worst first.
type fitness int

const (
	unreachable fitness = iota
	leaderless          // answers but knows no leader, or is a RocketMQ slave
	relaying            // passes requests on to its leader
	leading             // the leader, or a RocketMQ master
)

// node is how one address answered a probe.
type node struct {
	address string
	fitness fitness
	status  *transport.Status // nil from a server that is not tminus
	err     error             // why it is unreachable
}

// probe asks one address for its status.
func (n *Network) probe(address string) node {
	reply, err := n.ask(address, remoting.NewRequest(remoting.RequestStatus, nil, nil))
	if err != nil {
		return node{address: address, err: err}
	}
	if reply.Code == transport.ReplyNotSupported {
		return node{address: address, fitness: leaderless}
	}
	status := new(transport.Status)
	if err = reply.Err(); err == nil {
		err = remoting.DecodeReply(reply, status)
	}
	switch {
	case err != nil:
		return node{address: address, err: err}
	case status.LeaderID == "":
		return node{address: address, fitness: leaderless, status: status}
	case status.LeaderID != status.NodeID:
		return node{address: address, fitness: relaying, status: status}
	default:
		return node{address: address, fitness: leading, status: status}
	}
}

// probeAll probes all of the addresses at once and returns the best. It waits
// for no other once a leader has answered, and for at most maxWait once
// any node has.
func probeAll(ctx context.Context, addresses []string, maxWait time.Duration, probe func(address string) node) node {
	answers := make(chan node, len(addresses))
	for _, address := range addresses {
		go func() { answers <- probe(address) }()
	}
	var best node
	var enough <-chan time.Time
	for range addresses {
		select {
		case answer := <-answers:
			if answer.fitness > best.fitness || best.fitness == unreachable && (best.err == nil || errors.Is(answer.err, ErrDenied)) {
				best = answer
			}
		case <-enough:
			return best
		case <-ctx.Done():
			return node{err: ctx.Err()}
		}
		if best.fitness == leading {
			break
		}
		if best.fitness > unreachable && enough == nil {
			enough = time.After(maxWait)
		}
	}
	return best
}

// statusTimeout is how long a report waits for the leader once another node has answered.
const statusTimeout = time.Second

// Status returns the leader's view of the cluster or, if no leader answers,
// another node's. It asks each node once.
func (n *Network) Status(ctx context.Context) (*transport.Status, error) {
	asked := n.nameServers()
	best := probeAll(ctx, asked, statusTimeout, n.probe)
	switch {
	case best.fitness == unreachable:
		return nil, n.unreachable(best.err)
	case best.status == nil:
		return nil, outcome.Mark(errors.New(best.address+" has no status to give: it is not a tminus node"), outcome.ErrUnsupported)
	}
	for _, member := range best.status.Nodes {
		if best.fitness != leading && member.ID == best.status.LeaderID && !slices.Contains(asked, member.Address) {
			ctx, cancel := context.WithTimeout(ctx, statusTimeout)
			leader := probeAll(ctx, []string{member.Address}, statusTimeout, n.probe)
			cancel()
			if leader.fitness == leading && leader.status.ClusterID == best.status.ClusterID {
				return leader.status, nil
			}
		}
	}
	return best.status, nil
}
