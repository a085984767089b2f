package multigroup

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/tminusmq/tminus/transport"
)

// WritableQueues returns how many of a Raft group's queues take sends.
func WritableQueues(queues transport.RouteQueues) int32 {
	if queues.Perm&transport.PermWrite == 0 {
		return 0
	}
	return queues.WriteQueues
}

// AllQueues includes those of the Raft groups that are down.
func AllQueues(route transport.Route) []transport.RouteQueues {
	all := slices.Concat(route.Queues, route.AbsentQueues)
	slices.SortFunc(all, func(a, b transport.RouteQueues) int { return strings.Compare(a.Broker, b.Broker) })
	return all
}

// ChooseQueue gives a key the same queue on every node, since SDKs disagree on how to choose.
// If that queue's Raft group is down, a pinned message waits for it, and any other goes elsewhere.
func ChooseQueue(route transport.Route, key string, pinned bool) (broker string, id int32) {
	hash := xxhash.Sum64String(key)
	broker, id = queueAt(AllQueues(route), hash)
	if pinned || slices.ContainsFunc(route.Queues, func(q transport.RouteQueues) bool { return q.Broker == broker }) {
		return broker, id
	}
	return queueAt(route.Queues, hash)
}

func queueAt(brokers []transport.RouteQueues, hash uint64) (broker string, id int32) {
	var total uint64
	for _, queues := range brokers {
		total += uint64(WritableQueues(queues))
	}
	id = int32(hash % max(total, 1))
	for _, queues := range brokers {
		if id < WritableQueues(queues) {
			return queues.Broker, id
		}
		id -= WritableQueues(queues)
	}
	return brokers[0].Broker, 0 // none is writable, and this one says why
}
