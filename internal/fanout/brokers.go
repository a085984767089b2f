package fanout

import (
	"context"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/transport"
)

// BrokerList is a cluster's broker names, each list sorted. Only tminus tells of those
// that are down; RocketMQ forgets them.
type BrokerList struct {
	Up, Down []string

	// Waiting are among those, but hold no message, and know no user yet.
	Waiting []string
}

// BrokersOf returns the names in a name server's answer.
func BrokersOf(info transport.ClusterInfo) BrokerList {
	list := BrokerList{Up: slices.Sorted(maps.Keys(info.Brokers)), Waiting: info.Waiting}
	for _, b := range info.Absent {
		list.Down = append(list.Down, b.Name)
	}
	return list
}

// All returns every name, sorted.
func (l BrokerList) All() []string { return slices.Sorted(slices.Values(slices.Concat(l.Up, l.Down))) }

// InService returns the list without those that are waiting.
func (l BrokerList) InService() BrokerList {
	without := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(l.Waiting, name) })
	}
	return BrokerList{Up: without(l.Up), Down: without(l.Down)}
}

// Brokers says whom to ask. It is called for each attempt: a Raft group that was added
// a moment ago may hold the subject, so no cache will do.
type Brokers func(context.Context) (BrokerList, error)
