package raftnode

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode/internal/logstore"
	"github.com/tminusmq/tminus/raftnode/internal/peernet"
)

const (
	refillCallTimeout = 5 * time.Second
	refillRetryDelay  = 500 * time.Millisecond
	refillLogInterval = time.Minute

	// optionalRefillWait leaves time for an election, if it was the leader that stopped.
	optionalRefillWait = 5 * time.Second

	// maxRefillPeers bounds the addresses that are learned from other nodes.
	maxRefillPeers = 256
)

// UnusableError is how [Open] fails if the node's data is damaged or has
// diverged. [UnusableError.AwaitRefill] repairs it.
type UnusableError struct {
	dir      string
	cause    error
	identity logstore.Identity // as far as it is known
	peers    []string          // likewise
	optional bool              // the data is better than none
}

func (e *UnusableError) Error() string { return e.cause.Error() }
func (e *UnusableError) Unwrap() error { return e.cause }

// RefillConfig says how a node that is not running reaches its group.
type RefillConfig struct {
	Advertise string   // as in [Config]
	Peers     []string // the peer ports of nodes that may be in the group
	TLS       *tls.Config
	Logger    *zap.Logger
}

type refillRequest struct {
	logstore.Identity
	Address string
}

type refillReply struct {
	ClusterID string   // set if the refill is allowed
	Members   []string // their addresses, so that the leader can be found
}

// AwaitRefill waits until the group's leader allows a refill, and touches no data
// until then. It then sets the data aside, and leaves a directory that opens as an
// empty node of the same cluster. That node has a new id, because the old one may
// have votes and acknowledgements that it would not remember.
//
// A node that lacks only one record waits briefly, and then keeps its data. Any
// other that knows of no peer has nobody to wait for, and gets an error.
func (e *UnusableError) AwaitRefill(ctx context.Context, config RefillConfig) (err error) {
	peers := mergePeers(config.Advertise, e.peers, config.Peers)
	if len(peers) == 0 && !e.optional {
		return withRemedy(e)
	}
	d, err := lockDataDir(e.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()

	config.Logger.Error("this node's data cannot be used, and must be refilled by its peers", zap.Error(e))
	if e.optional {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, optionalRefillWait)
		defer cancel()
	}
	clusterID, err := e.awaitPermission(ctx, config, peers)
	if e.optional && errors.Is(err, context.DeadlineExceeded) {
		config.Logger.Warn("no refill was allowed, so this node starts with its data and asks its peers for the record again")
		return clearFault(e.dir)
	} else if err != nil {
		return err
	}
	allowed := fault{Kind: faultRefilling, Cause: e.Error(), Identity: logstore.Identity{ClusterID: clusterID}}
	if err := allowed.record(e.dir); err != nil {
		return withRemedy(err)
	}
	config.Logger.Warn("a majority of the other voters has all data, so this node sets its own aside and is refilled under a new id",
		zap.String("kept", d.join(asideDir)))
	return nil
}

func (e *UnusableError) awaitPermission(ctx context.Context, config RefillConfig, peers []string) (clusterID string, _ error) {
	request := refillRequest{Identity: e.identity, Address: config.Advertise}
	for logAt := time.Now(); ; {
		var refusals error
		for _, address := range peers {
			reply, err := askForRefill(ctx, address, config.TLS, request)
			if err == nil {
				return reply.ClusterID, nil
			}
			refusals = joinProblems(refusals, fmt.Errorf("%s: %w", address, err))
			peers = mergePeers(config.Advertise, peers, reply.Members)
		}
		if time.Now().After(logAt) {
			logAt = time.Now().Add(refillLogInterval)
			config.Logger.Warn("waiting for a healthy majority of the other voters before a refill; this node's data stays as it is",
				zap.NamedError("answers", refusals))
		}
		if !ctxtime.Sleep(ctx, refillRetryDelay) {
			return "", ctx.Err()
		}
	}
}

func mergePeers(own string, known, more []string) []string {
	peers := slices.Clone(known)
	for _, address := range more {
		if len(peers) < maxRefillPeers && !slices.Contains(peers, address) {
			peers = append(peers, address)
		}
	}
	return slices.DeleteFunc(peers, func(address string) bool { return address == own || address == "" })
}

func askForRefill(ctx context.Context, address string, secure *tls.Config, request refillRequest) (refillReply, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := peernet.Dial(dialing, address, secure, peernet.Greeting{Service: string(serviceRefill)})
	if err != nil {
		return refillReply{}, err
	}
	calling, cancel := context.WithTimeout(ctx, refillCallTimeout)
	defer cancel()
	return peernet.Call[refillReply](calling, conn, request)
}

// allowRefill answers a node that wants to give up its data.
//
// That node runs no Raft while it asks. So an entry that commits now proves that
// a majority holds the whole log without it. Two nodes that need each other for
// that majority cannot both succeed: each has stopped before it asks.
func (n *Node) allowRefill(request refillRequest) (refillReply, error) {
	members := n.Members()
	reply := refillReply{Members: addressesOf(members)}
	byID := slices.IndexFunc(members, func(m Member) bool { return m.ID == request.NodeID })
	term := n.Leadership().Term
	switch {
	case request.ClusterID != "" && request.ClusterID != n.ClusterID():
		return refillReply{}, errors.New("it is in another cluster")
	case request.ClusterID == "" && !slices.Contains(reply.Members, request.Address):
		return refillReply{}, fmt.Errorf("its group has no member at %.100s", request.Address)
	case n.state.View().Retired(request.NodeID):
		return reply, errors.New("it says that an operator has removed this node")
	case term == nil:
		return reply, errors.New("it does not lead")
	}
	err := n.Health().CannotCommit
	if err == nil && byID >= 0 && members[byID].Address != request.Address {
		// The new node replaces whichever member has its address.
		err = term.PutMember(Member{ID: request.NodeID, Address: request.Address})
	}
	if err == nil {
		err = n.raft.Barrier(rpcTimeout).Error()
	}
	if err != nil {
		return reply, fmt.Errorf("it cannot commit without this node: %w", err)
	}
	n.config.Logger.Warn("a member's data cannot be used; it will join as a new node", zap.String("address", request.Address))
	reply.ClusterID = n.ClusterID()
	return reply, nil
}
