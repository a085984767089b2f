package raftnode

import (
	"errors"
	"fmt"
	"os"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/damage"
)

// openData opens the data directory and the state, and deals with any fault that
// the last process recorded.
func (n *Node) openData() (err error) {
	if n.dir, err = lockDataDir(n.config.Dir); err != nil {
		return err
	}
	last, err := readFault(n.dir.path)
	if err != nil {
		return withRemedy(err)
	}
	switch last.Kind {
	case faultRefilling:
		if err := n.beginRefill(last.ClusterID); err != nil {
			return withRemedy(err)
		}
	case faultDiverged:
		return n.dir.unusable(last, fmt.Errorf("%s (to start with this data all the same, remove %s)", last.Cause, n.dir.join(faultFile)))
	case faultStuck:
		return n.dir.unusable(last, errors.New(last.Cause))
	}
	n.refilling.Store(last.Kind == faultRefilling || n.dir.has(asideDir))

	err = n.dir.open(n.fail)
	if err == nil && last.Kind == faultDamaged {
		err = n.recheck()
	}
	if err == nil {
		n.state, err = n.dir.openState(fsm.Options{Logger: n.config.Logger.Named("index"), Fail: n.fail, Repairer: &n.repairer})
	}
	if damage.Is(err) {
		return n.dir.unusable(last, err)
	} else if err != nil {
		return withRemedy(err)
	}
	return nil
}

func (n *Node) beginRefill(clusterID string) error {
	if err := n.dir.setAside(clusterID); err != nil {
		return err
	}
	hasRoom, err := n.dir.hasRoomForRefill()
	if err == nil && !hasRoom {
		n.config.Logger.Warn("removing the data that was set aside, because the disk has no room for it beside a new copy")
		err = os.RemoveAll(n.dir.join(asideDir))
	}
	if err != nil {
		return err
	}
	return clearFault(n.dir.path)
}

// recheck reads what a start otherwise leaves to be checked when it is used.
func (n *Node) recheck() error {
	if checkpoint := n.dir.snapshots.Newest().Checkpoint; checkpoint != nil {
		if err := checkpoint.VerifyFiles(); err != nil {
			return err
		}
	}
	n.config.Logger.Info("the Raft log and the snapshot are sound, so the state is rebuilt from them without a refill")
	return clearFault(n.dir.path)
}

func (d *dataDir) openState(options fsm.Options) (*fsm.State, error) {
	if err := d.upgrade(); err != nil {
		return nil, err
	}
	if err := d.alignLog(); err != nil {
		return nil, err
	}
	return fsm.Open(d.join(stateDir), d.snapshots.Newest().Checkpoint, options)
}

// unusable gathers who this node was from whatever could be opened.
func (d *dataDir) unusable(last fault, cause error) error {
	e := &UnusableError{dir: d.path, cause: cause, identity: last.Identity, peers: last.Peers, optional: last.Kind == faultStuck}
	if d.log != nil {
		e.identity = d.log.Identity()
	}
	if d.snapshots != nil {
		e.peers = append(e.peers, addressesOf(membersOf(d.snapshots.Newest().Configuration))...)
	}
	return e
}
