package routing

import (
	"slices"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Group is a Raft group as routes see it, whether it is this node's or another.
type Group struct {
	fsm.BrokerState
	Name        string
	ClusterName string
	Up          bool
	Addresses   []string
	Stage       Stage
	Waiting     bool // see [HoldBack]

	// Topic looks a topic up. It is nil for a group whose table is not known.
	Topic func(name string) (fsm.Topic, bool)
}

// Group returns what routes need of a remote broker.
func (s RemoteBroker) Group() Group {
	g := Group{BrokerState: fsm.BrokerState{Mode: transport.ModeWritable}, Name: s.Name, Up: s.Up, Addresses: s.Addresses}
	if s.Table != nil {
		g.BrokerState, g.ClusterName, g.Stage, g.Topic = s.Table.BrokerState, s.Table.ClusterName, s.Table.Stage, s.Table.Topic
	}
	return g
}

// HoldBack marks the new groups that have yet to be given the cluster's users.
// Routes leave them out, since they would deny every client, or admit any.
func HoldBack(groups []Group) {
	guarded := slices.ContainsFunc(groups, func(g Group) bool { return g.Stage == StageGuarded })
	for i := range groups {
		groups[i].Waiting = guarded && groups[i].Stage == StageBlank
	}
}

func (g Group) holds(topic string) (fsm.Topic, bool) {
	if g.Topic == nil {
		return fsm.Topic{}, false
	}
	return g.Topic(topic)
}

// willAdopt reports whether the group is about to have a topic that another has.
// A new group says nothing of neighbours until it has adopted all of theirs.
func (g Group) willAdopt(topic string) bool {
	if g.Topic == nil {
		return !g.Up // so that keys keep their queues while it is away
	}
	return len(g.Neighbours) > 0 && !slices.Contains(g.DeletedTopics, topic)
}

// Replicas returns the group as routes list it.
func (g Group) Replicas() remoting.RouteBroker {
	byID := make(map[int64]string, len(g.Addresses))
	for id, address := range g.Addresses {
		byID[int64(id)] = address
	}
	return remoting.RouteBroker{Addresses: byID, Name: g.Name, Cluster: g.ClusterName}
}

// Find returns a topic as the first group that has it does.
func Find(groups []Group, topic string) (fsm.Topic, bool) {
	for _, g := range groups {
		if t, held := g.holds(topic); held {
			return t, true
		}
	}
	return fsm.Topic{}, false
}

// Route returns the route of a topic over groups, which are sorted by name.
//
// A group that is about to adopt the topic is listed already. Clients keep a
// route for 30 s, and choose a key's queue by how many there are.
func Route(groups []Group, model fsm.Topic) remoting.Route {
	var up, down remoting.Route
	for _, g := range groups {
		t, held := g.holds(model.Name)
		if g.Waiting || !held && !g.willAdopt(model.Name) {
			continue
		} else if !held {
			t = model
		}
		if g.Mode != transport.ModeWritable {
			t.Perm &^= transport.PermWrite
		}
		part := &up
		if !g.Up {
			part = &down
		}
		part.Brokers = append(part.Brokers, g.Replicas())
		part.Queues = append(part.Queues, remoting.RouteQueues{Broker: g.Name, Perm: t.Perm, ReadQueues: t.ReadQueues, WriteQueues: t.WriteQueues})
	}
	if len(up.Brokers) == 0 {
		return down // stock clients make better use of an old address than of none
	}
	up.AbsentBrokers, up.AbsentQueues = down.Brokers, down.Queues
	return up
}

// Info returns groups as RocketMQ's tools expect to see a cluster.
func Info(groups []Group) remoting.ClusterInfo {
	info := remoting.ClusterInfo{Brokers: map[string]remoting.RouteBroker{}, Clusters: map[string][]string{}}
	anyUp := slices.ContainsFunc(groups, func(g Group) bool { return g.Up })
	for _, g := range groups {
		if g.Waiting {
			info.Waiting = append(info.Waiting, g.Name)
		}
		if anyUp && !g.Up {
			info.Absent = append(info.Absent, g.Replicas())
		} else {
			info.Brokers[g.Name], info.Clusters[g.ClusterName] = g.Replicas(), append(info.Clusters[g.ClusterName], g.Name)
		}
	}
	return info
}
