package raftnode

import (
	"io"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode/internal/snapstore"
	"github.com/tminusmq/tminus/raftnode/internal/watchdog"
)

// Snapshots are taken by bytes written. But it is entries and index keys that
// make a replay slow, so each also counts as so many bytes.
const (
	entryCostBytes      = 512
	indexWriteCostBytes = 768
)

// applier connects Raft to the state. It implements raft.BatchingFSM.
type applier struct {
	node   *Node
	writes watchdog.Watchdog

	untilSnapshot int64         // bytes to go
	snapshotDue   chan struct{} // asks for one
	unsaved       atomic.Int64  // the bytes since the last one began
}

func newApplier(n *Node) *applier {
	a := &applier{node: n, snapshotDue: make(chan struct{}, 1)}
	a.startInterval()
	return a
}

// startInterval varies the interval. Replicas apply the same entries, so they
// would otherwise all be busy with a snapshot at the same moment.
func (a *applier) startInterval() {
	most := a.node.config.SnapshotBytes
	a.untilSnapshot = most - rand.Int64N(most/2+1)
}

func (a *applier) requestSnapshot() {
	select {
	case a.snapshotDue <- struct{}{}:
	default:
	}
}

func (a *applier) Apply(entry *raft.Log) any { return a.ApplyBatch([]*raft.Log{entry})[0] }

func (a *applier) ApplyBatch(entries []*raft.Log) []any {
	state, allowance := a.node.state, a.untilSnapshot
	committed := make([]fsm.Committed, len(entries))
	for i, entry := range entries {
		a.node.noteCommitted(entry)
		committed[i] = fsm.Committed{Index: entry.Index, Data: commandsOf(entry)}
		a.untilSnapshot -= int64(len(entry.Data) + entryCostBytes)
	}

	before := state.View().Progress()
	a.writes.Enter()
	results, _ := state.Apply(committed) // after an error, the state has ended the process
	a.writes.Leave()

	after := state.View().Progress()
	a.untilSnapshot -= after.LogEnd - before.LogEnd + (after.IndexWrites-before.IndexWrites)*indexWriteCostBytes
	a.unsaved.Add(allowance - a.untilSnapshot)
	// A segment that retention has passed keeps its file until the next snapshot.
	if a.untilSnapshot <= 0 || after.Droppable {
		a.requestSnapshot()
		a.startInterval()
	}
	responses := make([]any, len(entries))
	for i := range results {
		responses[i] = results[i]
	}
	return responses
}

// commandsOf turns Raft's own entries into empty ones, so that the state's
// applied index moves with them.
func commandsOf(entry *raft.Log) []byte {
	if entry.Type != raft.LogCommand {
		return command.Entry{}.Encode()
	}
	return entry.Data
}

// Snapshot does nothing yet: the checkpoint is taken in the background, by Persist.
func (a *applier) Snapshot() (raft.FSMSnapshot, error) { return a, nil }

func (a *applier) Persist(sink raft.SnapshotSink) error {
	return sink.(*snapstore.Draft).Capture(a.node.state)
}

func (a *applier) Release() {}

// Restore adopts the snapshot that was just installed. Its files are in place
// already, so the ticket is not read.
func (a *applier) Restore(io.ReadCloser) error {
	n := a.node
	installed := n.dir.snapshots.Newest()
	err := n.log.awaitSynced(math.MaxUint64)
	if err == nil {
		err = n.dir.alignLog()
	}
	n.log.recent.clear()
	if err == nil {
		err = n.state.Restore(installed.Checkpoint)
	}
	if err != nil {
		n.fail(err)
	}
	n.config.Logger.Info("caught up by snapshot", zap.Uint64("index", installed.Index))
	return err
}
