package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/cluster/internal/routing"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// Route returns the route of a topic that this group has, or makes when needed.
func (n *Node) Route(t command.Topic) transport.Route {
	own := n.ownBroker()
	own.Topic = func(string) (command.Topic, bool) { return t, true }
	if route := routing.Route(n.routedBrokers(own), t); len(route.Brokers) > 0 {
		return route
	}
	return routing.Route([]routing.Broker{own}, t) // it is waiting or removed, and no other will do
}

// RouteElsewhere returns the route of a topic that only other groups have so
// far, and whether any does.
func (n *Node) RouteElsewhere(topic string) (transport.Route, bool) {
	brokers := n.routedBrokers(n.ownBroker())
	t, exists := routing.Find(brokers, topic)
	if !exists {
		return transport.Route{}, false
	}
	route := routing.Route(brokers, t)
	return route, len(route.Brokers) > 0
}

// Info returns the cluster as RocketMQ's tools expect to see it.
func (n *Node) Info() transport.ClusterInfo { return routing.Info(n.routedBrokers(n.ownBroker())) }

// Brokers describes the cluster's Raft groups, by name.
func (n *Node) Brokers() (all []transport.BrokerStatus) {
	own := n.ownBroker()
	for _, b := range n.routedBrokers(own) {
		neighbour, _ := own.Neighbour(b.Name)
		all = append(all, transport.BrokerStatus{
			Name: b.Name, Mode: b.Mode, Up: b.Up, Waiting: b.Waiting, Addresses: b.Addresses, Members: portsOf(neighbour.Peers, PortClient),
		})
	}
	return all
}

func (n *Node) ownBroker() routing.Broker {
	view := n.raft.State().View()
	return routing.Broker{
		BrokerState: view.BrokerState(), Name: n.config.BrokerName, ClusterName: n.config.ClusterName, Stage: n.lastRound.Load().stage,
		Up: n.Ready() || time.Since(n.lastRound.Load().readyAt) < routing.ElectionGrace, Addresses: n.replicas(), Topic: view.Topic,
	}
}

// routedBrokers returns the Raft groups that are not removed, by name: those that gossip
// has shown, and those that only this group's log remembers.
func (n *Node) routedBrokers(own routing.Broker) (all []routing.Broker) {
	remotes := n.routes.RemoteBrokers()
	for _, remote := range remotes {
		known, _ := own.Neighbour(remote.Name)
		b := remote.Broker()
		if b.Mode != transport.ModeRemoved && (!known.Removed || known.ClusterID != remote.ClusterID) {
			// Until a node that has just started has its table, an old neighbour keeps its place.
			b.ClusterName, b.Up = cmp.Or(b.ClusterName, own.ClusterName), b.Up && (remote.Table != nil || known.Name == "")
			all = append(all, b)
		}
	}
	for _, known := range own.Neighbours {
		if !known.Removed && !slices.ContainsFunc(remotes, func(remote routing.RemoteBroker) bool { return remote.Name == known.Name }) {
			b := routing.RemoteBroker{Name: known.Name, Addresses: portsOf(known.Peers, PortClient)}.Broker()
			b.ClusterName = own.ClusterName
			all = append(all, b)
		}
	}
	if own.Mode != transport.ModeRemoved || len(all) == 0 {
		all = append(all, own)
	}
	slices.SortFunc(all, func(a, b routing.Broker) int { return strings.Compare(a.Name, b.Name) })
	routing.MarkWaiting(all)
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
	reports := n.lastRound.Load().reports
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
