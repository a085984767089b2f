package raftnode

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode/internal/peernet"
)

const (
	// fetchTimeout bounds the search for one record. Apply may be waiting for it,
	// so it stays under diskTimeout.
	fetchTimeout = 6 * time.Second

	// Peers that have yet to apply a record soon will, so they are asked again for
	// fetchRetryTime. Once that has failed, readers skip the retries for a while.
	fetchRetryTime    = 2 * time.Second
	fetchRetryBackoff = 30 * time.Second
)

// repairer gets sound copies of damaged records from peers. It implements [commitlog.Repairer].
type repairer struct {
	node       *Node
	first      atomic.Int64 // the index of the peer that last had one, which is asked first
	lastFailed atomic.Pointer[time.Time]
}

func (r *repairer) Fetch(at commitlog.Location) ([]byte, error) {
	if !r.node.running.Load() {
		return nil, errors.New("this node cannot reach its Raft group")
	}
	return r.fetchFrom(r.node.peers(), at)
}

func (r *repairer) Repaired(cause error) {
	r.node.counts.repairedRecords.Add(1)
	r.node.config.Logger.Warn("repaired a damaged record with a peer's copy; check the disk if this recurs", zap.NamedError("damage", cause))
}

func (r *repairer) fetchFrom(peers []Member, at commitlog.Location) ([]byte, error) {
	if len(peers) == 0 {
		return nil, errors.New("this node has no peer")
	}
	ctx, cancel := context.WithTimeout(r.node.closing, fetchTimeout)
	defer cancel()
	retryUntil := time.Now().Add(fetchRetryTime)
	if failed := r.lastFailed.Load(); failed != nil && time.Since(*failed) < fetchRetryBackoff {
		retryUntil = time.Time{}
	}
	for {
		record, err := r.askEach(ctx, peers, at)
		if err == nil {
			return record, nil
		}
		if time.Now().After(retryUntil) || !ctxtime.Sleep(ctx, redialDelay) {
			r.lastFailed.Store(new(time.Now()))
			return nil, err
		}
	}
}

func (r *repairer) askEach(ctx context.Context, peers []Member, at commitlog.Location) (_ []byte, refusals error) {
	first := int(r.first.Load())
	for i := range peers {
		index := (first + i) % len(peers)
		record, err := call[[]byte](ctx, r.node, serviceRecord, peers[index], at)
		if err == nil && at.Holds(record) {
			r.first.Store(int64(index))
			return record, nil
		} else if err == nil {
			err = errors.New("its copy was damaged on the way")
		}
		refusals = joinProblems(refusals, fmt.Errorf("node %s: %w", peers[index].ID, err))
	}
	return nil, refusals
}

// call makes one request of a service that a peer offers by [peernet.Serve].
func call[Reply, Request any](ctx context.Context, n *Node, service Service, peer Member, request Request) (reply Reply, err error) {
	conn, err := n.Dial(ctx, service, peer)
	if err != nil {
		return reply, err
	}
	return peernet.Call[Reply](ctx, conn, request)
}
