package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Route returns the route of a topic that this group has, or makes when needed.
func (n *Node) Route(t fsm.Topic) remoting.Route {
	own := n.ownGroup()
	own.Topic = func(string) (fsm.Topic, bool) { return t, true }
	if route := routing.Route(n.groups(own), t); len(route.Brokers) > 0 {
		return route
	}
	return routing.Route([]routing.Group{own}, t) // it is waiting or removed, and no other will do
}

// RouteElsewhere returns the route of a topic that only other groups have so
// far, and whether any does.
func (n *Node) RouteElsewhere(topic string) (remoting.Route, bool) {
	groups := n.groups(n.ownGroup())
	t, exists := routing.Find(groups, topic)
	if !exists {
		return remoting.Route{}, false
	}
	route := routing.Route(groups, t)
	return route, len(route.Brokers) > 0
}

// Info returns the cluster as RocketMQ's tools expect to see it.
func (n *Node) Info() remoting.ClusterInfo { return routing.Info(n.groups(n.ownGroup())) }

// Brokers describes the cluster's groups, by name.
func (n *Node) Brokers() (all []transport.BrokerStatus) {
	for _, g := range n.groups(n.ownGroup()) {
		all = append(all, transport.BrokerStatus{Name: g.Name, Mode: g.Mode, Up: g.Up, Waiting: g.Waiting, Addresses: g.Addresses})
	}
	return all
}

func (n *Node) ownGroup() routing.Group {
	state := n.raft.State()
	return routing.Group{
		BrokerState: state.BrokerState(), Name: n.config.BrokerName, ClusterName: n.config.ClusterName, Stage: n.survey.Load().stage,
		Up: n.Ready() || time.Since(n.survey.Load().readyAt) < routing.ElectionGrace, Addresses: n.replicas(), Topic: state.Topic,
	}
}

// groups returns the groups that are not removed, by name: those that gossip
// has shown, and those that only this group's log remembers.
func (n *Node) groups(own routing.Group) (all []routing.Group) {
	remotes := n.routes.RemoteBrokers()
	for _, s := range remotes {
		known, _ := own.Neighbour(s.Name)
		g := s.Group()
		if g.Mode != transport.ModeRemoved && (!known.Removed || known.ClusterID != s.ClusterID) {
			// Until a node that has just started has its table, an old neighbour keeps its place.
			g.ClusterName, g.Up = cmp.Or(g.ClusterName, own.ClusterName), g.Up && (s.Table != nil || known.Name == "")
			all = append(all, g)
		}
	}
	for _, known := range own.Neighbours {
		if !known.Removed && !slices.ContainsFunc(remotes, func(s routing.RemoteBroker) bool { return s.Name == known.Name }) {
			g := routing.RemoteBroker{Name: known.Name, Addresses: portsOf(known.Peers, PortClient)}.Group()
			g.ClusterName = own.ClusterName
			all = append(all, g)
		}
	}
	if own.Mode != transport.ModeRemoved || len(all) == 0 {
		all = append(all, own)
	}
	slices.SortFunc(all, func(a, b routing.Group) int { return strings.Compare(a.Name, b.Name) })
	routing.HoldBack(all)
	return all
}

// replicas lists the nodes that clients should use. Clients send to the first and
// keep it for 30 s, so there always is one, and it has just been seen alive:
// the leader if possible, else this node, which holds requests for the next.
func (n *Node) replicas() (addresses []string) {
	preferred := []string{n.raft.Leadership().LeaderID, n.raft.ID()}
	for _, m := range n.raft.Members() {
		preferred = append(preferred, m.ID)
	}
	reports := n.survey.Load().reports
	for _, id := range preferred {
		// Nodes behind one balancer share an address.
		if r, alive := reports[id]; alive && !r.Draining && !slices.Contains(addresses, r.ClientAddress) {
			addresses = append(addresses, r.ClientAddress)
		}
	}
	if len(addresses) == 0 {
		return []string{n.config.Advertise.At(PortClient)}
	}
	return addresses
}
