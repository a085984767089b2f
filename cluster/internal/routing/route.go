package routing

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// Broker is a Raft group as routes see it, whether it is this node's or another.
type Broker struct {
	command.BrokerState
	Name        string
	ClusterName string
	Up          bool
	Addresses   []string
	Stage       Stage
	Waiting     bool // see [MarkWaiting]

	// Topic looks a topic up. It is nil for a group whose table is not known.
	Topic func(name string) (command.Topic, bool)
}

// Broker returns what routes need of a remote broker.
func (r RemoteBroker) Broker() Broker {
	b := Broker{BrokerState: command.BrokerState{Mode: transport.ModeWritable}, Name: r.Name, Up: r.Up, Addresses: r.Addresses}
	if r.Table != nil {
		b.BrokerState, b.ClusterName, b.Stage, b.Topic = r.Table.BrokerState, r.Table.ClusterName, r.Table.Stage, r.Table.Topic
	}
	return b
}

// MarkWaiting marks the new groups that have yet to be given the cluster's users.
// Routes leave them out, since they would deny every client, or admit any.
func MarkWaiting(brokers []Broker) {
	anyHasUsers := slices.ContainsFunc(brokers, func(b Broker) bool { return b.Stage == StageHasUsers })
	for i := range brokers {
		brokers[i].Waiting = anyHasUsers && brokers[i].Stage == StageEmpty
	}
}

func (b Broker) holds(topic string) (command.Topic, bool) {
	if b.Topic == nil {
		return command.Topic{}, false
	}
	return b.Topic(topic)
}

// willAdopt reports whether the group is about to have a topic that another has.
// A new group says nothing of neighbours until it has adopted all of theirs.
func (b Broker) willAdopt(topic string) bool {
	if b.Topic == nil {
		return !b.Up // so that keys keep their queues while it is away
	}
	return len(b.Neighbours) > 0 && !slices.Contains(b.DeletedTopics, topic)
}

// Replicas returns the group as routes list it.
func (b Broker) Replicas() transport.RouteBroker {
	byID := make(map[int64]string, len(b.Addresses))
	for id, address := range b.Addresses {
		byID[int64(id)] = address
	}
	return transport.RouteBroker{Addresses: byID, Name: b.Name, Cluster: b.ClusterName}
}

// Find returns a topic as the first group that has it does.
func Find(brokers []Broker, topic string) (command.Topic, bool) {
	for _, b := range brokers {
		if t, held := b.holds(topic); held {
			return t, true
		}
	}
	return command.Topic{}, false
}

// Route returns the route of a topic over groups, which are sorted by name.
//
// A group that is about to adopt the topic is listed already. Clients keep a
// route for 30 s, and choose a key's queue by how many there are.
func Route(brokers []Broker, model command.Topic) transport.Route {
	var up, down transport.Route
	for _, b := range brokers {
		t, held := b.holds(model.Name)
		if b.Waiting || !held && !b.willAdopt(model.Name) {
			continue
		} else if !held {
			t = model
		}
		if b.Mode != transport.ModeWritable {
			t.Perm &^= transport.PermWrite
		}
		part := &up
		if !b.Up {
			part = &down
		}
		part.Brokers = append(part.Brokers, b.Replicas())
		part.Queues = append(part.Queues, transport.RouteQueues{Broker: b.Name, Perm: t.Perm, ReadQueues: t.ReadQueues, WriteQueues: t.WriteQueues})
	}
	if len(up.Brokers) == 0 {
		return down // stock clients make better use of an old address than of none
	}
	up.AbsentBrokers, up.AbsentQueues = down.Brokers, down.Queues
	return up
}

// Info returns groups as RocketMQ's tools expect to see a cluster.
func Info(brokers []Broker) transport.ClusterInfo {
	info := transport.ClusterInfo{Brokers: map[string]transport.RouteBroker{}, Clusters: map[string][]string{}}
	anyUp := slices.ContainsFunc(brokers, func(b Broker) bool { return b.Up })
	for _, b := range brokers {
		if b.Waiting {
			info.Waiting = append(info.Waiting, b.Name)
		}
		if anyUp && !b.Up {
			info.Absent = append(info.Absent, b.Replicas())
		} else {
			info.Brokers[b.Name], info.Clusters[b.ClusterName] = b.Replicas(), append(info.Clusters[b.ClusterName], b.Name)
		}
	}
	return info
}
