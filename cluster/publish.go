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
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

// publishIdleFactor times the duration of making a table is how long the leader then
// idles, so that a stream of changes costs a bounded share of a core.
const publishIdleFactor = 9

// publishLoop keeps this group's table current for the others, until ctx
// ends. A group that is alone makes none.
func (n *Node) publishLoop(ctx context.Context) {
	defer n.table.Store(nil)
	for ctx.Err() == nil {
		changed, foreignNodes, stage := n.raft.State().WatchMetadata(), n.foreignNodes(), n.lastRound.Load().stage
		usersChanged := n.raft.State().WatchUsers()
		if foreignNodes > 0 {
			began := time.Now()
			if err := n.publish(stage); err != nil && ctx.Err() == nil {
				n.config.Logger.Warn("could not list the topics for the other Raft groups", zap.Error(err))
			}
			ctxtime.Sleep(ctx, publishIdleFactor*time.Since(began))
		}
		// Switching a consumer group off raises no signal, and only a newcomer needs to know.
		for waiting := true; waiting; {
			select {
			case <-changed:
				waiting = false
			case <-usersChanged:
				waiting = false
			case <-n.lastRound.Load().outdated:
				waiting = n.foreignNodes() == foreignNodes && n.lastRound.Load().stage == stage
			case <-ctx.Done():
				return
			}
		}
	}
}

// foreignNodes counts the live nodes of other groups.
func (n *Node) foreignNodes() int {
	return len(slices.DeleteFunc(n.directory.Nodes(), func(meta gossip.NodeMeta) bool { return meta.BrokerName == n.config.BrokerName }))
}

func (n *Node) publish(stage routing.Stage) error {
	state := n.raft.State()
	// The broker state is read first, since its neighbours say that their topics are here.
	profile := routing.Profile{
		BrokerState: state.View().BrokerState(), ClusterName: n.config.ClusterName, Levels: state.View().LevelTable(), Changed: n.changedSettings(), Stage: stage,
	}
	access, err := state.View().Access()
	if err != nil {
		return err
	}
	profile.Access = access
	if access.HasUsers {
		profile.Stage = routing.StageHasUsers // stage is as old as the last round of probes
	}
	topics, err := state.View().SharedTopics()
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
		if users, err := w.state.View().Users(); err == nil { // or else next time
			w.hasUsers, w.changed = len(users) > 0, changed
		}
	}
	switch {
	case w.hasUsers:
		return routing.StageHasUsers
	case w.state.View().Progress().LogEnd == 0:
		return routing.StageEmpty
	}
	return routing.StageNoUsers
}

// changedSettings returns those that are not as the configuration file has them.
func (n *Node) changedSettings() []command.Setting {
	inForce, lastFile := n.raft.State().View().Settings()
	return slices.DeleteFunc(inForce, func(s command.Setting) bool { return slices.Contains(lastFile, s) })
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
