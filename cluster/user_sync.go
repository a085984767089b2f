package cluster

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// AdoptUsers takes over the changes of users that another Raft group has by now.
func (n *Node) AdoptUsers(term *raftnode.Term, broker string) error {
	remotes := n.routes.RemoteBrokers()
	i := slices.IndexFunc(remotes, func(remote routing.RemoteBroker) bool { return remote.Name == broker })
	if i < 0 || n.isRemoved(remotes[i]) {
		return transport.Errorf(transport.ReplyUnavailable, "the broker %q is not in touch with the broker %.130q", n.config.BrokerName, broker)
	}
	report, err := n.routes.Users(term.Context(), remotes[i])
	if err != nil {
		return transport.Errorf(transport.ReplyUnavailable, "%v", err)
	}
	return n.adoptReport(term, report)
}

func (n *Node) isRemoved(remote routing.RemoteBroker) bool {
	known, _ := n.raft.State().View().BrokerState().Neighbour(remote.Name)
	return known.Removed && known.ClusterID == remote.ClusterID
}

// adoptUsers fetches another group's users, if its table says that they have changed.
func (ts *topicSyncer) adoptUsers(other routing.RemoteBroker) error {
	own, err := ts.raft.State().View().Access()
	if err != nil || !own.Follows(other.Table.Access) || ts.syncedAccess[other.ClusterID] == other.Table.Access {
		return err
	}
	if err := ts.AdoptUsers(ts.term, other.Name); err != nil {
		return err
	}
	ts.syncedAccess[other.ClusterID] = other.Table.Access
	return nil
}

// adoptMissedUsers comes before a leader serves. If its group has been away, it would
// otherwise admit users who were removed meanwhile, until gossip had caught up. It does
// not wait for groups that are down: their outage must not become this one's.
func (n *Node) adoptMissedUsers(term *raftnode.Term) error {
	if time.Since(n.lastRound.Load().readyAt) < routing.ElectionGrace {
		return nil // it has stayed in the routes, so no change has passed it by
	}
	neighbours := n.raft.State().View().BrokerState()
	var peers []raftnode.Member
	for _, neighbour := range neighbours.Neighbours {
		for _, address := range neighbour.Peers {
			if !neighbour.Removed {
				peers = append(peers, raftnode.Member{Address: address})
			}
		}
	}
	ctx, cancel := context.WithTimeout(term.Context(), 2*probeTimeout)
	defer cancel()
	for _, report := range n.askReports(ctx, peers, routing.AskUsers) {
		// An address may have passed to a node of some other group.
		if known, met := neighbours.Neighbour(report.BrokerName); met && !known.Removed {
			if err := n.adoptReport(term, report); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Node) adoptReport(term *raftnode.Term, from routing.AccessReport) error {
	own, err := n.reportAccess(true)
	if err != nil {
		return err
	}
	news, changes := (&command.AdoptUsers{From: from.Access, Records: from.Records}).News(own.Access, own.Records)
	if !changes {
		return nil
	}
	n.config.Logger.Info("adopting the users of another Raft group", zap.String("broker", from.BrokerName), zap.Int("changes", len(news)))
	_, err = term.Apply(&command.AdoptUsers{From: from.Access, Records: news})
	return err
}
