package raftnode

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tminusmq/tminus/raftnode/internal/flow"
	"github.com/tminusmq/tminus/raftnode/internal/snapstore"
)

// maxAppendBytes bounds what one call carries, and so what a failure wastes and
// a follower syncs at once. A larger entry goes alone.
const maxAppendBytes = 2 << 20

// streamLayer implements raft.StreamLayer on the peer port.
type streamLayer struct {
	net.Listener
	node *Node
}

func (s streamLayer) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return flow.New(conn, nil), nil
}

func (s streamLayer) Dial(address raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	peer := parseAddress(address)
	conn, err := s.node.Dial(context.Background(), serviceRaft, peer)
	if err != nil {
		return nil, err
	}
	return flow.New(conn, func(bytes int) {
		s.node.followers.update(peer.ID, func(f *follower) { f.received(bytes, time.Now()) })
	}), nil
}

func (s streamLayer) Addr() net.Addr {
	return raftAddr(Member{ID: s.node.ID(), Address: s.node.config.Advertise}.raftAddress())
}

type raftAddr string

func (raftAddr) Network() string  { return "tcp" }
func (a raftAddr) String() string { return string(a) }

// peerTransport is Raft's own transport, with appends that are bounded by bytes,
// snapshots of which only the missing part is sent, and progress noted in [followers].
type peerTransport struct {
	*raft.NetworkTransport
	node *Node
}

func (n *Node) newTransport(logger hclog.Logger) raft.Transport {
	transport := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                  streamLayer{n.Listener(serviceRaft), n},
		MaxPool:                 3,
		Timeout:                 rpcTimeout,
		Logger:                  logger,
		MsgpackUseNewTimeFormat: true,
		// Raft's pipeline can deadlock after a rejected append, and then neither
		// replicates to that follower nor shuts down. Entries are batches anyway.
		MaxRPCsInFlight: 1,
	})
	// Raft gives an install one Timeout for each TimeoutScale bytes.
	transport.TimeoutScale = snapstore.TicketBytes / int(installTimeout/rpcTimeout)
	return peerTransport{transport, n}
}

// AppendEntries sends a request in parts. Raft hears of the last part's outcome.
func (t peerTransport) AppendEntries(id raft.ServerID, target raft.ServerAddress,
	request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	if request.PrevLogEntry == 0 && len(request.Entries) == 0 { // a heartbeat, which has a short back-off of its own
		return t.NetworkTransport.AppendEntries(id, target, request, response)
	}
	t.node.followers.begin(string(id), request.Term, time.Now())
	for i, part := range splitAppend(request) {
		if i > 0 && !t.node.stillReplicates(request.Term, string(id)) {
			return errNoLongerReplicates // or a slow link would hold up this node's stop
		}
		if err := t.appendPart(id, target, &part, response); err != nil || !response.Success {
			return err
		}
	}
	if len(request.Entries) == 0 {
		return nil
	}
	return t.node.log.awaitSynced(lastIndexOf(request))
}

// appendPart keeps trying a follower that is down. After a failure Raft itself
// backs off for up to ten seconds; in a rolling restart, the node that has just
// come back would be left out just when the majority needs it.
func (t peerTransport) appendPart(id raft.ServerID, target raft.ServerAddress,
	part *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse,
) error {
	n := t.node
	for {
		reachesCommit := lastIndexOf(part) >= n.raft.CommitIndex()
		n.followers.update(string(id), func(f *follower) { f.attempt(reachesCommit) })
		err := t.NetworkTransport.AppendEntries(id, target, part, response)
		switch {
		case err == nil && response.Success:
			n.followers.update(string(id), func(f *follower) { f.succeeded(time.Now()) })
			return nil
		case err == nil:
			return nil
		}
		n.followers.update(string(id), func(f *follower) { f.failure = err })
		if !n.stillReplicates(part.Term, string(id)) {
			return err
		}
		time.Sleep(redialDelay)
	}
}

// splitAppend cuts a request into consecutive ones of at most maxAppendBytes.
func splitAppend(request *raft.AppendEntriesRequest) (parts []raft.AppendEntriesRequest) {
	rest := *request
	for {
		count, bytes := 0, 0
		for ; count < len(rest.Entries); count++ {
			bytes += len(rest.Entries[count].Data)
			if count > 0 && bytes > maxAppendBytes {
				break
			}
		}
		part := rest
		part.Entries = rest.Entries[:count]
		// A follower commits as far as its own log reaches. Past this part, that
		// may still be entries of a deposed leader.
		part.LeaderCommitIndex = min(part.LeaderCommitIndex, lastIndexOf(&part))
		parts = append(parts, part)
		if count == len(rest.Entries) {
			return parts
		}
		last := part.Entries[count-1]
		rest.PrevLogEntry, rest.PrevLogTerm, rest.Entries = last.Index, last.Term, rest.Entries[count:]
	}
}

func lastIndexOf(request *raft.AppendEntriesRequest) uint64 {
	return request.PrevLogEntry + uint64(len(request.Entries))
}

func (n *Node) stillReplicates(term uint64, peerID string) bool {
	return n.running.Load() && n.raft.State() == raft.Leader && n.raft.CurrentTerm() == term &&
		slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == peerID })
}
