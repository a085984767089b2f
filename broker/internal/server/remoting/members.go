package remoting

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

const maxHeartbeatBytes = 1 << 20

func heartbeat(r *request) {
	if size := len(r.frame.Body); size > maxHeartbeatBytes {
		r.refuse(transport.Errorf(transport.ReplyInvalidParameter, "the heartbeat has %d bytes; the limit is %d", size, maxHeartbeatBytes))
		return
	}
	withBody(func(r *request, body wire.Heartbeat) {
		library := core.Library{Language: r.frame.Language(), Version: r.frame.Version(), IsTminus: r.frame.IsFromTminus()}
		beat := core.HeartbeatRequest{ClientID: body.ClientID, Library: library}
		for _, c := range body.Consumers {
			beat.Consumers = append(beat.Consumers,
				core.Consumer{Group: c.Group, Type: c.Type, Model: c.Model, From: c.From, Subscriptions: subscriptionsOf(c.Subscriptions)})
		}
		for _, p := range body.Producers {
			beat.ProducerGroups = append(beat.ProducerGroups, p.Group)
		}
		call(r, core.Heartbeat, beat, noReply)
	})(r)
}

func subscriptionsOf(sent []wire.Subscription) (all []core.Subscription) {
	for _, s := range sent {
		all = append(all, subscriptionOf(s))
	}
	return all
}

func subscriptionOf(s wire.Subscription) core.Subscription {
	// Versions are times: Java's in milliseconds, and the stock Go client's in nanoseconds.
	if s.Version > 1e15 {
		s.Version /= 1e6
	}
	return core.Subscription{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter, VersionMillis: s.Version, ClassFilter: s.ClassFilter}
}

func unregister(r *request, h *wire.UnregisterHeader) {
	call(r, core.Unregister, core.UnregisterRequest{Membership: core.Membership{Group: h.Group, ClientID: h.ClientID}, ProducerGroup: h.ProducerGroup}, noReply)
}

func consumerList(r *request, h *wire.GroupHeader) {
	call(r, core.MemberIDs, h.Group, func(r *request, ids []string) { asJSON(r, wire.ConsumerList{ClientIDs: ids}) })
}

func checkFilter(r *request, body wire.FilterCheck) {
	call(r, core.CheckFilter, subscriptionOf(body.Subscription), noReply)
}

func uploadFilter(r *request) {
	call(r, core.CheckFilter, core.Subscription{ClassFilter: true}, noReply)
}

func (r *request) ownLocks(body wire.QueueLocks) core.LockRequest {
	locks := core.LockRequest{Membership: core.Membership{Group: body.Group, ClientID: body.ClientID}}
	for _, q := range body.Queues {
		if q.Broker == r.BrokerName {
			locks.Queues = append(locks.Queues, core.Queue{Topic: q.Topic, ID: q.ID})
		}
	}
	return locks
}

func lockQueues(r *request, body wire.QueueLocks) {
	call(r, core.LockQueues, r.ownLocks(body), func(r *request, queues []core.Queue) {
		granted := wire.GrantedLocks{Queues: make([]wire.Queue, len(queues))}
		for i, q := range queues {
			granted.Queues[i] = r.wireQueue(q)
		}
		asJSON(r, granted)
	})
}

func unlockQueues(r *request, body wire.QueueLocks) {
	call(r, core.UnlockQueues, r.ownLocks(body), noReply)
}
