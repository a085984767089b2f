package raftnode

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode/internal/snapstore"
	"github.com/tminusmq/tminus/transport"
)

// Backup takes a snapshot of all that this node has applied, and opens it as a
// stream for [Restore].
func (n *Node) Backup() (stream io.ReadCloser, size int64, err error) {
	if err := n.raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return nil, 0, err
	}
	return n.dir.snapshots.OpenNewest()
}

// Summary describes a stopped node's data directory.
type Summary struct {
	NodeID    string
	ClusterID string

	// LastTerm and LastIndex name its last Raft entry. Of several nodes, the
	// one with the highest term, and then index, has the most.
	LastTerm  uint64
	LastIndex uint64

	// Overdue counts the pending messages of a restored backup that were due by then.
	Overdue transport.Bucket
}

// Verify reads all that a stopped node relies on. Its error names the file that
// is damaged.
func Verify(dir string) (Summary, error) {
	return withExistingDir(dir, func(d *dataDir) error {
		if checkpoint := d.snapshots.Newest().Checkpoint; checkpoint != nil {
			if err := checkpoint.Verify(); err != nil {
				return withRemedy(err)
			}
		}
		return nil
	})
}

// Recover makes a stopped node the only member of a new cluster, with all that
// its log holds. It is the way back when the majority is lost for good.
func Recover(dir string) (Summary, error) {
	return withExistingDir(dir, func(d *dataDir) (err error) {
		state, err := d.openState(offlineOptions())
		if err != nil {
			return withRemedy(err)
		}
		defer func() { err = errors.Join(err, state.Close()) }()
		last, err := d.replay(state)
		if err != nil {
			return withRemedy(err)
		}
		return d.bootstrapAnew(last.Index, last.Term, func(draft *snapstore.Draft) error { return draft.Capture(state) })
	})
}

// replay applies the whole log, committed or not, and returns its last entry.
// An entry whose commit this node never heard of may have been acknowledged.
func (d *dataDir) replay(state *fsm.State) (entry raft.Log, err error) {
	last, err := d.log.LastIndex()
	if err == nil && last == 0 {
		err = fmt.Errorf("%s holds no data", d.path)
	}
	for index := max(d.snapshots.Newest().Index, 1); err == nil && index <= last; index++ {
		entry = raft.Log{}
		if err = d.log.GetLog(index, &entry); err == nil {
			_, err = state.Apply([]fsm.Committed{{Index: index, Data: commandsOf(&entry)}})
		}
	}
	return entry, err
}

// Restore makes a data directory from a backup. The node in it is the only
// member of a new cluster, whose releases are held. dir must be missing or empty.
func Restore(dir string, backup io.Reader) (Summary, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // any other error comes up again below
		return Summary{}, fmt.Errorf("%s is not empty; restore into a new directory", dir)
	}
	// The directory is built under another name, so that a restore that is cut
	// short leaves nothing that would start as an empty node.
	draftDir := filepath.Join(dir, restoreDir)
	var overdue transport.Bucket
	summary, err := withDir(draftDir, func(d *dataDir) (err error) {
		overdue, err = d.restore(backup)
		return err
	})
	if err == nil {
		err = moveUp(draftDir)
	}
	summary.Overdue = overdue
	return summary, errors.Join(err, os.RemoveAll(draftDir))
}

// restore puts the hold into the first snapshot, so that no leader can be without it.
func (d *dataDir) restore(backup io.Reader) (overdue transport.Bucket, err error) {
	received, err := d.snapshots.NewDraft(snapstore.Manifest{})
	if err != nil {
		return overdue, err
	}
	defer func() { err = errors.Join(err, received.Cancel()) }()
	if err := received.Receive(backup); err != nil {
		return overdue, err
	}
	state, err := fsm.Open(d.join(stateDir), received.Checkpoint, offlineOptions())
	if err != nil {
		return overdue, err
	}
	defer func() { err = errors.Join(err, state.Close()) }()

	hold := command.Entry{Version: state.Version(), Commands: []command.EncodedCommand{command.Encode(&command.HoldReleases{Hold: true})}}
	if _, err := state.Apply([]fsm.Committed{{Index: state.View().Progress().AppliedIndex + 1, Data: hold.Encode()}}); err != nil {
		return overdue, err
	}
	if overdue, err = state.View().Overdue(time.Now()); err != nil {
		return overdue, err
	}
	return overdue, d.bootstrapAnew(0, 1, func(draft *snapstore.Draft) error { return draft.Capture(state) })
}

// bootstrapAnew commits a snapshot whose only member is this node, under a new cluster
// id, so that the old members are refused if they return. The snapshot lies past
// the log and the checkpoint: Apply would skip a new entry at an index it covers.
func (d *dataDir) bootstrapAnew(lastIndex, term uint64, fill func(*snapstore.Draft) error) error {
	self := Member{ID: d.log.Identity().NodeID} // it records its address when it leads
	draft, err := d.snapshots.NewDraft(snapstore.Manifest{Term: term, Configuration: self.alone()})
	if err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return errors.Join(err, draft.Cancel())
	}
	draft.Index = max(lastIndex, draft.Checkpoint.AppliedIndex) + 1
	draft.ConfigurationIndex = draft.Index
	if err := d.log.ReplaceCluster(newID()); err != nil {
		return errors.Join(err, draft.Cancel())
	}
	if err := draft.Close(); err != nil {
		return err
	}
	return d.alignLog()
}

// offlineOptions open the state of a node that is not running. It has no peer to
// repair from, and every failure is also returned.
func offlineOptions() fsm.Options {
	return fsm.Options{Logger: zap.NewNop(), Fail: func(error) {}}
}

func withExistingDir(dir string, use func(*dataDir) error) (Summary, error) {
	if d := (dataDir{path: dir}); !d.has(formatFile) && !d.has(logFile) {
		return Summary{}, fmt.Errorf("%s is not a tminus data directory: it has no %s and no %s", dir, formatFile, logFile)
	}
	return withDir(dir, use)
}

func withDir(dir string, use func(*dataDir) error) (s Summary, err error) {
	d, err := openDataDir(dir, func(error) {}) // every failure is also returned
	if err != nil {
		return Summary{}, err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	if err := use(d); err != nil {
		return Summary{}, err
	}
	var last raft.Log
	last.Index, err = d.log.LastIndex()
	if last.Index > 0 {
		err = d.log.GetLog(last.Index, &last)
	}
	identity := d.log.Identity()
	return Summary{NodeID: identity.NodeID, ClusterID: identity.ClusterID, LastTerm: last.Term, LastIndex: last.Index}, err
}
