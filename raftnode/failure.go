package raftnode

import (
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/commitlog"
	"github.com/tminusmq/tminus/internal/damage"
)

// ErrRestart is wrapped by the error of a fatal log entry if the node can repair
// itself. The program should then start again, not exit.
var ErrRestart = errors.New("the node starts again to repair itself")

// remedy follows every report of a fault that this process does not repair.
const remedy = "if the disk is full or failing, fix that and start the node again; " +
	"a node with peers repairs a damaged file when it runs, and one without needs tminus restore; " +
	"failing that, move the data directory away and start the node with the same command line"

func withRemedy(err error) error {
	if errors.Is(err, command.ErrNewerVersion) {
		return err // it names its own
	}
	return fmt.Errorf("%w; %s", err, remedy)
}

// Refill says that this replica's state is wrong. The node stops serving at once
// and logs the reason. It then starts again, sets all its data aside as soon as a
// majority of the other voters can do without it, and joins as a new member.
// Refill does not return.
func (n *Node) Refill(reason error) { n.restart(faultDiverged, reason) }

// fail deals with an error of the data directory. It returns only if the caller
// can go on by passing that error up.
func (n *Node) fail(err error) {
	record, ofRecord := errors.AsType[*commitlog.DamagedRecordError](err)
	switch {
	case !damage.Is(err):
		n.exit(err)
	case !n.opened.Load(): // Open fails too, and says so
	case ofRecord && !record.BlocksAppends:
		n.noteDamage(err)
	case n.running.Load() && len(n.peers()) == 0:
		n.exit(err)
	case ofRecord:
		n.restart(faultStuck, err)
	default:
		n.restart(faultDamaged, err)
	}
}

// restart leaves the repair to the next process. This one may be in the middle
// of Apply, with memory ahead of the disk, and no reader may see that.
func (n *Node) restart(kind faultKind, cause error) {
	f := fault{Kind: kind, Cause: cause.Error()}
	if n.running.Load() {
		f.Identity, f.Peers = n.dir.log.Identity(), addressesOf(n.peers())
	}
	n.faultMu.Lock()
	err := f.record(n.config.Dir)
	n.faultMu.Unlock()
	if err != nil {
		n.exit(fmt.Errorf("%w; and that could not be recorded: %w", cause, err))
	}
	n.config.Logger.Fatal("stopping, because this replica cannot be relied on", zap.Error(fmt.Errorf("%w; %w", cause, ErrRestart)))
}

func (n *Node) exit(err error) {
	n.config.Logger.Fatal("stopping, because the data directory cannot be relied on", zap.Error(withRemedy(err)))
}

// peers returns the other members.
func (n *Node) peers() []Member { return n.othersAmong(n.Members()) }

func (n *Node) othersAmong(members []Member) []Member {
	return slices.DeleteFunc(members, func(m Member) bool { return m.ID == n.ID() })
}
