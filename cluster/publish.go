package cluster

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/gossip"
	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

// publishRest is how many times as long as it took to make a table the leader
// rests before the next, so that a stream of changes costs a bounded share of a core.
const publishRest = 9

// keepPublishing keeps this group's table current for the others, until ctx
// ends. A group that is alone makes none.
func (n *Node) keepPublishing(ctx context.Context) {
	defer n.table.Store(nil)
	for ctx.Err() == nil {
		changed, foreignNodes, stage := n.raft.State().WatchMetadata(), n.foreignNodes(), n.survey.Load().stage
		usersChanged := n.raft.State().WatchUsers()
		if foreignNodes > 0 {
			began := time.Now()
			if err := n.publish(stage); err != nil && ctx.Err() == nil {
				n.config.Logger.Warn("could not list the topics for the other groups", zap.Error(err))
			}
			ctxtime.Sleep(ctx, publishRest*time.Since(began))
		}
		// Switching a consumer group off raises no signal, and only a newcomer needs to know.
		for waiting := true; waiting; {
			select {
			case <-changed:
				waiting = false
			case <-usersChanged:
				waiting = false
			case <-n.survey.Load().outdated:
				waiting = n.foreignNodes() == foreignNodes && n.survey.Load().stage == stage
			case <-ctx.Done():
				return
			}
		}
	}
}

// foreignNodes counts the live nodes of other groups.
func (n *Node) foreignNodes() int {
	return len(slices.DeleteFunc(n.directory.Nodes(), func(c gossip.NodeMeta) bool { return c.BrokerName == n.config.BrokerName }))
}

func (n *Node) publish(stage routing.Stage) error {
	state := n.raft.State()
	// The broker state is read first, since its neighbours say that their topics are here.
	profile := routing.Profile{
		BrokerState: state.BrokerState(), ClusterName: n.config.ClusterName, Levels: state.LevelTable(), Changed: n.changedSettings(), Stage: stage,
	}
	access, err := state.Access()
	if err != nil {
		return err
	}
	profile.Access = access
	topics, err := state.SharedTopics()
	if err == nil {
		n.table.Store(routing.NewTable(profile, topics))
	}
	return err
}

// stageWatch finds a group's stage, and reads its users only when they have changed.
type stageWatch struct {
	state    *fsm.State
	hasUsers bool
	changed  <-chan struct{}
}

func (w *stageWatch) read() routing.Stage {
	select {
	case <-w.changed:
		w.changed = nil
	default:
	}
	if w.changed == nil {
		changed := w.state.WatchUsers()
		if users, err := w.state.Users(); err == nil { // or else next time
			w.hasUsers, w.changed = len(users) > 0, changed
		}
	}
	switch {
	case w.hasUsers:
		return routing.StageGuarded
	case w.state.Progress().LogEnd == 0:
		return routing.StageBlank
	}
	return routing.StageOpen
}

// changedSettings returns those that are not as the configuration file has them.
func (n *Node) changedSettings() []fsm.Setting {
	inForce, lastFile := n.raft.State().Settings()
	return slices.DeleteFunc(inForce, func(s fsm.Setting) bool { return slices.Contains(lastFile, s) })
}

func (n *Node) answerFetches(ctx context.Context) {
	listener := n.raft.Listener(raftnode.ServiceTable)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var fetches sync.WaitGroup
	defer fetches.Wait()
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		fetches.Go(func() { routing.Serve(ctx, socket, n.table.Load(), n.reportAccess) })
	}
}

func (n *Node) dialTable(ctx context.Context, leader gossip.NodeMeta) (net.Conn, error) {
	return n.raft.Dial(ctx, raftnode.ServiceTable, raftnode.Member{ID: leader.NodeID, Address: leader.PeerAddress})
}
