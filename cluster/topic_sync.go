package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

const (
	syncInterval = 50 * time.Millisecond

	// adoptionBatch is how many topics one command adopts. Sends pass between two.
	adoptionBatch = 500

	// deletedTopicGrace is how long no group must have had a deleted topic before its
	// name is free to spread again. It outlasts tables that are on their way.
	deletedTopicGrace = 5 * time.Second
)

// topicSyncer runs on the leader, and keeps its Raft group in step with the others. It
// works from what their tables say now, so it makes up for whatever it missed.
type topicSyncer struct {
	*Node
	term *raftnode.Term

	syncedVersions map[string]uint64         // by group, the version of the last table that was acted on
	syncedAccess   map[string]command.Access // by cluster id, as of when its users were last adopted
	goneAt         map[string]time.Time      // by deleted topic, since when no Raft group has had it
}

func (n *Node) syncTopics(term *raftnode.Term) {
	ts := topicSyncer{Node: n, term: term, syncedVersions: map[string]uint64{}, syncedAccess: map[string]command.Access{}}
	defer n.warnings.set(warnLevels, nil)
	for ctxtime.Sleep(term.Context(), syncInterval) {
		if err := ts.step(); err != nil && term.Context().Err() == nil {
			n.config.Logger.Warn("could not sync with the other Raft groups", zap.Error(err))
			ctxtime.Sleep(term.Context(), time.Second)
		}
	}
}

func (ts *topicSyncer) apply(cmd command.Command) error {
	_, err := ts.term.Apply(cmd)
	return err
}

func (ts *topicSyncer) step() error {
	own := ts.table.Load()
	if own == nil || own.Mode == transport.ModeRemoved {
		return nil
	}
	var mismatch error
	for _, remote := range ts.routes.RemoteBrokers() {
		known, _ := ts.raft.State().View().BrokerState().Neighbour(remote.Name)
		if !remote.Up || remote.Table == nil || ts.isRemoved(remote) {
			continue
		}
		removed := remote.Table.Mode == transport.ModeRemoved
		if !removed && ts.syncedVersions[remote.Name] != remote.Table.Version() {
			if err := ts.adoptUsers(remote); err != nil {
				return err
			}
			if err := ts.adoptFrom(own, remote.Table); err != nil {
				return err
			}
			ts.syncedVersions[remote.Name] = remote.Table.Version()
		}
		// This comes after the topics, since routes take it to mean that they are here.
		isNew := func(peer string) bool { return !slices.Contains(known.Peers, peer) }
		if removed || known.ClusterID != remote.ClusterID || slices.ContainsFunc(remote.Peers, isNew) {
			if err := ts.putNeighbour(command.Neighbour{Name: remote.Name, ClusterID: remote.ClusterID, Peers: remote.Peers, Removed: removed}); err != nil {
				return err
			}
		}
		if !removed && !slices.Equal(remote.Table.Levels, own.Levels) {
			mismatch = fmt.Errorf("the broker %q has other delay levels, so a level's delay depends on where a message lands; "+
				"make them the same with tminus config set messageDelayLevel", remote.Name)
		}
	}
	ts.warnings.set(warnLevels, mismatch)
	return ts.forgetDeletedTopics()
}

func (ts *topicSyncer) putNeighbour(neighbour command.Neighbour) error {
	ts.config.Logger.Info("recording another Raft group", zap.String("broker", neighbour.Name),
		zap.Strings("peers", neighbour.Peers), zap.Bool("removed", neighbour.Removed))
	return ts.apply(&command.PutNeighbour{Neighbour: neighbour})
}

// adoptFrom takes over what another group has and this one lacks.
func (ts *topicSyncer) adoptFrom(own, theirs *routing.Table) error {
	if self, _ := theirs.Neighbour(ts.config.BrokerName); self.Removed && self.ClusterID == ts.raft.ClusterID() {
		return ts.apply(&command.SetMode{Mode: transport.ModeRemoved}) // by force, while this group was down
	}
	state := ts.raft.State()
	isNew := len(state.View().BrokerState().Neighbours) == 0 && state.View().Progress().LogEnd == 0 && len(ts.changedSettings()) == 0
	if isNew && len(theirs.Changed) > 0 {
		if err := ts.apply(&command.Configure{Settings: state.Version().Known(theirs.Changed)}); err != nil {
			return err
		}
	}

	missing := theirs.MissingFrom(own)
	// Consumer groups come first, so that they subscribe before anything is sent.
	slices.SortFunc(missing, func(a, b command.SharedTopic) int {
		return cmp.Or(cmp.Compare(len(b.Reads), len(a.Reads)), strings.Compare(a.Name, b.Name))
	})
	for topics := range slices.Chunk(missing, adoptionBatch) {
		if err := ts.apply(&command.Adopt{Topics: topics}); err != nil {
			return err
		}
	}

	for _, t := range missing {
		if _, adopted := state.View().Topic(t.Name); !adopted {
			continue
		}
		for _, setting := range t.Settings() {
			if err := ts.apply(setting); err != nil {
				return err
			}
		}
	}

	// They may know of a group that has been down for as long as this one has run.
	for _, told := range theirs.Neighbours {
		known, met := state.View().BrokerState().Neighbour(told.Name)
		if told.Name != ts.config.BrokerName && (!met || told.Removed && !known.Removed && told.ClusterID == known.ClusterID) {
			if err := ts.putNeighbour(told); err != nil {
				return err
			}
		}
	}
	return nil
}

// forgetDeletedTopics lets the names of topics that are gone from every Raft group be adopted again.
func (ts *topicSyncer) forgetDeletedTopics() error {
	own := ts.raft.State().View().BrokerState().DeletedTopics
	if len(own) == 0 {
		return nil
	}
	brokers := ts.routedBrokers(ts.ownBroker())
	allHeard := !slices.ContainsFunc(brokers, func(b routing.Broker) bool { return !b.Up || b.Topic == nil })
	goneAt := map[string]time.Time{}
	var free []string
	for _, name := range own {
		if _, held := routing.Find(brokers, name); held || !allHeard {
			continue
		}
		goneAt[name] = cmp.Or(ts.goneAt[name], time.Now())
		if time.Since(goneAt[name]) > deletedTopicGrace {
			free = append(free, name)
		}
	}
	ts.goneAt = goneAt
	if len(free) == 0 {
		return nil
	}
	for _, name := range free {
		delete(ts.goneAt, name) // if some group still has it, the grace starts again
	}
	others := slices.DeleteFunc(slices.Clone(ts.routes.RemoteBrokers()), func(remote routing.RemoteBroker) bool {
		return !slices.ContainsFunc(brokers, func(b routing.Broker) bool { return b.Name == remote.Name })
	})
	free, err := ts.routes.MissingTopics(ts.term.Context(), others, free)
	if len(free) == 0 {
		return err
	}
	clear(ts.syncedVersions) // one of them may have been made again just now
	return ts.apply(&command.MarkTopicsDeleted{Topics: free, Undo: true})
}

func (n *Node) checkNeighbours() error {
	own := n.ownBroker()
	if own.Mode == transport.ModeRemoved {
		return fmt.Errorf("the broker %q has been removed from the cluster; stop its nodes", own.Name)
	}
	var down []string
	var waiting error
	for _, b := range n.routedBrokers(own) {
		if !b.Up && b.Name != own.Name {
			down = append(down, b.Name)
		} else if b.Waiting {
			waiting = fmt.Errorf("the broker %q is in no route until it has adopted the users of another", b.Name)
		}
	}
	if len(down) > 0 {
		return fmt.Errorf("no leader of the broker %s is in touch; its messages wait until it is back", strings.Join(down, " or "))
	}
	return waiting
}
