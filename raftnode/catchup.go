package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/damage"
	"github.com/tminusmq/tminus/raftnode/internal/flow"
	"github.com/tminusmq/tminus/raftnode/internal/snapstore"
)

const (
	// transferTimeout is how long either end of a snapshot's transfer may be silent.
	transferTimeout = 15 * time.Second

	// installTimeout is how long a follower may take to open a snapshot that it has.
	installTimeout = 40 * time.Second
)

var errNoLongerReplicates = errors.New("this node no longer replicates to it")

// InstallSnapshot brings a snapshot's files to a follower, and then has Raft install them.
func (t peerTransport) InstallSnapshot(id raft.ServerID, target raft.ServerAddress,
	request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader,
) error {
	n, peer, snapshot := t.node, parseAddress(target), data.(*snapstore.Held)
	n.followers.begin(peer.ID, request.Term, time.Now())
	conn, err := n.Dial(n.closing, serviceSnapshot, peer)
	if err != nil {
		// As for appends, Raft's back-off must not grow while a follower is down.
		// The snapshot is let go first: there may be many newer ones until then.
		err = errors.Join(err, snapshot.Close())
		n.awaitReachable(peer, request.Term)
		return err
	}
	err = n.sendSnapshot(conn, snapshot, peer, request.Term)
	if err == nil {
		err = t.NetworkTransport.InstallSnapshot(id, target, request, response, snapshot)
	}
	n.followers.update(peer.ID, func(f *follower) { f.transferEnded(err) })
	return err
}

func (n *Node) awaitReachable(peer Member, term uint64) {
	for n.stillReplicates(term, peer.ID) && ctxtime.Sleep(n.closing, redialDelay) {
		conn, err := n.Dial(n.closing, serviceRaft, peer)
		if err == nil {
			_ = conn.Close() // it carried nothing
			return
		}
		n.followers.update(peer.ID, func(f *follower) { f.failure = err })
	}
}

func (n *Node) sendSnapshot(conn net.Conn, snapshot *snapstore.Held, peer Member, term uint64) error {
	defer conn.Close() //nolint:errcheck // the follower's last request is the outcome
	defer context.AfterFunc(n.closing, func() { _ = conn.Close() })()
	noteProgress := func(int) { n.followers.update(peer.ID, func(f *follower) { f.transferred(time.Now()) }) }
	paced := flow.New(conn, noteProgress)
	paced.SetTimeout(transferTimeout)

	err := snapshot.Send(paced, func(sentBytes int64) error {
		n.counts.snapshotSentBytes.Add(sentBytes)
		noteProgress(0)
		if !n.stillReplicates(term, peer.ID) {
			return errNoLongerReplicates
		}
		return nil
	})
	if damage.Is(err) {
		n.noteDamage(snapshot.Checkpoint.VerifyFiles())
	}
	if err != nil {
		return fmt.Errorf("send a snapshot: %w", err)
	}
	return nil
}

// receiveSnapshots takes one transfer at a time. A new one ends the last, whose
// sender has given up on it or is no longer the leader.
func (n *Node) receiveSnapshots(ctx context.Context) {
	listener := n.Listener(serviceSnapshot)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var receiving sync.WaitGroup
	for end := func() {}; ; {
		conn, err := listener.Accept()
		end()
		receiving.Wait()
		if err != nil {
			return
		}
		end = func() { _ = conn.Close() }
		receiving.Go(func() { n.receiveSnapshot(conn) })
	}
}

func (n *Node) receiveSnapshot(conn net.Conn) {
	defer conn.Close() //nolint:errcheck // the sender has been told the outcome
	paced := flow.New(conn, nil)
	paced.SetTimeout(transferTimeout)
	received, err := n.dir.snapshots.Receive(paced, snapstore.Local{
		StateDir: n.dir.join(stateDir),
		Fetch: func(group raft.Configuration, at commitlog.Location) ([]byte, error) {
			return n.repairer.fetchFrom(n.othersAmong(membersOf(group)), at)
		},
	})
	fields := []zap.Field{zap.Uint64("index", received.Index), zap.Int64("bytes", received.TotalBytes), zap.Int64("sentBytes", received.SentBytes)}
	if err != nil {
		n.config.Logger.Warn("a snapshot's transfer broke off; the next goes on from there", append(fields, zap.Error(err))...)
		return
	}
	n.config.Logger.Info("received a snapshot", fields...)
}
