package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/raftnode"
)

// bootstrap creates the group if that falls to this node, and returns once the node
// is in one. A second bootstrap would split the cluster in two, so it rests on
// fresh answers from every listed node, not on gossip.
func (n *Node) bootstrap(ctx context.Context) {
	defer n.warnings.set(warnBootstrap, nil)
	listed := make([]raftnode.Member, len(n.config.Join))
	for i, address := range n.config.Join {
		listed[i].Address = address.At(PortPeer)
	}
	for n.raft.ClusterID() == "" {
		answers := n.probeAll(ctx, listed)
		bootstrapper, obstacle := chooseBootstrapper(n.report(), n.config.Join, answers)
		foreignNodes := slices.DeleteFunc(answers, func(r report) bool { return r.NodeID == "" || r.BrokerName == n.config.BrokerName })
		n.listedInOtherGroups.Store(int32(len(foreignNodes)))
		n.bootstrapper.Store(&bootstrapper)
		if obstacle == nil {
			n.config.Logger.Info("bootstrapping a new cluster", zap.String("node", bootstrapper))
			obstacle = n.raft.Bootstrap()
		}
		n.warnings.set(warnBootstrap, obstacle)
		if !ctxtime.Sleep(ctx, probeInterval/2) {
			return
		}
	}
}

// chooseBootstrapper returns who should bootstrap the group, by this node's list and the
// answers of those on it, and why this node may not do so now.
func chooseBootstrapper(self report, listed []Address, answers []report) (bootstrapper string, obstacle error) {
	if len(listed) == 0 {
		return self.NodeID, nil
	}
	var silent []string
	var members []report
	for i, r := range answers {
		if r.NodeID == "" {
			silent = append(silent, listed[i].At(PortClient))
		} else if r.BrokerName == self.BrokerName {
			members = append(members, r)
		}
	}
	switch {
	case slices.ContainsFunc(members, func(r report) bool { return r.ClusterID != "" }):
		return "", errors.New("waiting for the cluster's leader to take this node in")
	case len(silent) > 0:
		return "", fmt.Errorf("waiting for %s: a new cluster forms only when every node in --join has answered", strings.Join(silent, ", "))
	case len(members) == 0:
		return "", fmt.Errorf("no node in --join has the broker name %q; list this one too", self.BrokerName)
	}
	bootstrapper = members[0].NodeID
	for _, r := range members {
		if r.Bootstrapper != "" && r.Bootstrapper != bootstrapper {
			return bootstrapper, fmt.Errorf("the node at %s expects another node to bootstrap the cluster; give all nodes the same --join list", r.ClientAddress)
		}
	}
	if bootstrapper != self.NodeID || slices.ContainsFunc(members, func(r report) bool { return r.Bootstrapper == "" }) {
		return bootstrapper, fmt.Errorf("waiting for the node at %s to bootstrap the cluster", members[0].ClientAddress)
	}
	return bootstrapper, nil
}
