package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

const (
	followInterval = 50 * time.Millisecond

	// adoptionBatch is how many topics one command adopts. Sends pass between two.
	adoptionBatch = 500

	// keepOutFor is how long no group must have had a deleted topic before its
	// name is free to spread again. It outlasts tables that are on their way.
	keepOutFor = 5 * time.Second
)

// topicSyncer is the leader's duty to keep its group in step with the others. It
// works from what their tables say now, so it makes up for whatever it missed.
type topicSyncer struct {
	*Node
	term *raftnode.Term

	followed map[string]uint64    // by group, the version of the last table that was acted on
	goneAt   map[string]time.Time // by topic that is kept out, since when no group has had it
}

func (n *Node) syncTopics(term *raftnode.Term) {
	e := topicSyncer{Node: n, term: term, followed: map[string]uint64{}}
	defer n.warnings.set(warnLevels, nil)
	for ctxtime.Sleep(term.Context(), followInterval) {
		if err := e.step(); err != nil && term.Context().Err() == nil {
			n.config.Logger.Warn("could not follow the other groups", zap.Error(err))
			ctxtime.Sleep(term.Context(), time.Second)
		}
	}
}

func (e *topicSyncer) apply(command fsm.Command) error {
	_, err := e.term.Apply(command)
	return err
}

func (e *topicSyncer) step() error {
	own := e.table.Load()
	if own == nil || own.Mode == transport.ModeRemoved {
		return nil
	}
	var mismatch error
	for _, s := range e.routes.RemoteBrokers() {
		known, _ := e.raft.State().BrokerState().Neighbour(s.Name)
		if !s.Up || s.Table == nil || known.Removed && known.ClusterID == s.ClusterID {
			continue
		}
		removed := s.Table.Mode == transport.ModeRemoved
		if !removed && e.followed[s.Name] != s.Table.Version() {
			if err := e.adoptUsers(s); err != nil {
				return err
			}
			if err := e.follow(own, s.Table); err != nil {
				return err
			}
			e.followed[s.Name] = s.Table.Version()
		}
		// This comes after the topics, since routes take it to mean that they are here.
		isNew := func(peer string) bool { return !slices.Contains(known.Peers, peer) }
		if removed || known.ClusterID != s.ClusterID || slices.ContainsFunc(s.Peers, isNew) {
			if err := e.meet(fsm.Neighbour{Name: s.Name, ClusterID: s.ClusterID, Peers: s.Peers, Removed: removed}); err != nil {
				return err
			}
		}
		if !removed && !slices.Equal(s.Table.Levels, own.Levels) {
			mismatch = fmt.Errorf("the broker %q has other delay levels, so a level's delay depends on where a message lands; "+
				"make them the same with tminus config set messageDelayLevel", s.Name)
		}
	}
	e.warnings.set(warnLevels, mismatch)
	return e.freeNames()
}

func (e *topicSyncer) meet(neighbour fsm.Neighbour) error {
	e.config.Logger.Info("noting another group", zap.String("broker", neighbour.Name),
		zap.Strings("peers", neighbour.Peers), zap.Bool("removed", neighbour.Removed))
	return e.apply(&fsm.PutNeighbour{Neighbour: neighbour})
}

// follow takes over what another group has and this one lacks.
func (e *topicSyncer) follow(own, theirs *routing.Table) error {
	if self, _ := theirs.Neighbour(e.config.BrokerName); self.Removed && self.ClusterID == e.raft.ClusterID() {
		return e.apply(&fsm.SetMode{Mode: transport.ModeRemoved}) // by force, while this group was down
	}
	state := e.raft.State()
	isNew := len(state.BrokerState().Neighbours) == 0 && state.Progress().LogEnd == 0 && len(e.changedSettings()) == 0
	if isNew && len(theirs.Changed) > 0 {
		if err := e.apply(&fsm.Configure{Settings: state.Version().Known(theirs.Changed)}); err != nil {
			return err
		}
	}

	missing := theirs.Beyond(own)
	// Consumer groups come first, so that they subscribe before anything is sent.
	slices.SortFunc(missing, func(a, b fsm.SharedTopic) int {
		return cmp.Or(cmp.Compare(len(b.Reads), len(a.Reads)), strings.Compare(a.Name, b.Name))
	})
	for topics := range slices.Chunk(missing, adoptionBatch) {
		if err := e.apply(&fsm.Adopt{Topics: topics}); err != nil {
			return err
		}
	}

	for _, t := range missing {
		if _, adopted := state.Topic(t.Name); adopted && t.MaxAge != 0 {
			if err := e.apply(&fsm.SetMaxAge{Topic: t.Name, MaxAge: t.MaxAge}); err != nil {
				return err
			}
		}
	}

	// They may know of a group that has been down for as long as this one has run.
	for _, told := range theirs.Neighbours {
		known, met := state.BrokerState().Neighbour(told.Name)
		if told.Name != e.config.BrokerName && (!met || told.Removed && !known.Removed && told.ClusterID == known.ClusterID) {
			if err := e.meet(told); err != nil {
				return err
			}
		}
	}
	return nil
}

// freeNames stops keeping out the topics that are gone from every group.
func (e *topicSyncer) freeNames() error {
	own := e.raft.State().BrokerState().DeletedTopics
	if len(own) == 0 {
		return nil
	}
	groups := e.groups(e.ownGroup())
	allHeard := !slices.ContainsFunc(groups, func(g routing.Group) bool { return !g.Up || g.Topic == nil })
	goneAt := map[string]time.Time{}
	var free []string
	for _, name := range own {
		if _, held := routing.Find(groups, name); held || !allHeard {
			continue
		}
		goneAt[name] = cmp.Or(e.goneAt[name], time.Now())
		if time.Since(goneAt[name]) > keepOutFor {
			free = append(free, name)
		}
	}
	e.goneAt = goneAt
	if len(free) == 0 {
		return nil
	}
	for _, name := range free {
		delete(e.goneAt, name) // if it stays out, it waits again
	}
	others := slices.DeleteFunc(slices.Clone(e.routes.RemoteBrokers()), func(s routing.RemoteBroker) bool {
		return !slices.ContainsFunc(groups, func(g routing.Group) bool { return g.Name == s.Name })
	})
	free, err := e.routes.MissingTopics(e.term.Context(), others, free)
	if len(free) == 0 {
		return err
	}
	clear(e.followed) // one of them may have been made again just now
	return e.apply(&fsm.MarkTopicsDeleted{Topics: free, Undo: true})
}

func (n *Node) checkNeighbours() error {
	own := n.ownGroup()
	if own.Mode == transport.ModeRemoved {
		return fmt.Errorf("the broker %q has been removed from the cluster; stop its nodes", own.Name)
	}
	var down []string
	var waiting error
	for _, g := range n.groups(own) {
		if !g.Up && g.Name != own.Name {
			down = append(down, g.Name)
		} else if g.Waiting {
			waiting = fmt.Errorf("the broker %q has no users, so it is in no route; unless it adopts them by itself, give it those of another with tminus user sync", g.Name)
		}
	}
	if len(down) > 0 {
		return fmt.Errorf("no leader of the broker %s is in touch; its messages wait until it is back", strings.Join(down, " or "))
	}
	return waiting
}
