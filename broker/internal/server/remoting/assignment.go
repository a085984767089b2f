package remoting

import (
	"slices"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

func setConsumeMode(r *request, body wire.ConsumeMode) {
	if body.Mode != wire.ModePull && body.Mode != wire.ModePop {
		r.refuse(transport.Errorf(transport.ReplyInvalidParameter, "the mode is %.20q; it must be %s or %s", body.Mode, wire.ModePull, wire.ModePop))
		return
	}
	if err := unless(body.SharedQueues <= 0, "popShareQueueNum", body.SharedQueues, "every member pops from every queue, so leave -q out"); err != nil {
		r.refuse(err)
		return
	}
	call(r, core.SetConsumeMode, core.ConsumeModeRequest{GroupTopic: core.GroupTopic{Group: body.Group, Topic: body.Topic}, Pop: body.Mode == wire.ModePop}, noReply)
}

// assignment is for a Java consumer that does not divide the queues itself. After an error it keeps what it has.
func assignment(r *request, query wire.AssignmentQuery) {
	asked := core.AssignmentRequest{GroupTopic: core.GroupTopic{Group: query.Group, Topic: query.Topic}, ClientID: query.ClientID}
	call(r, core.Assignment, asked, func(r *request, group core.AssignmentReply) {
		route, exists := r.Core.KnownRoute(query.Topic)
		if !exists {
			r.fail(core.ErrNoTopic(query.Topic))
			return
		}
		asJSON(r, wire.Assignments{Queues: assign(query, group, route)})
	})
}

func assign(query wire.AssignmentQuery, group core.AssignmentReply, route transport.Route) []wire.Assignment {
	isBroadcast := query.Model == transport.ModelBroadcasting
	all, pops := []wire.Assignment{}, group.Pop && !isBroadcast
	for _, queues := range route.Queues {
		queue := wire.Queue{Topic: query.Topic, Broker: queues.Broker, ID: -1}
		switch {
		case queues.Perm&transport.PermRead == 0:
		case pops:
			all = append(all, wire.Assignment{Queue: queue, Mode: wire.ModePop})
		default:
			for queue.ID = range queues.ReadQueues {
				all = append(all, wire.Assignment{Queue: queue, Mode: wire.ModePull})
			}
		}
	}
	if pops || isBroadcast {
		return all
	}
	return shareOf(all, slices.Index(group.ClientIDs, query.ClientID), len(group.ClientIDs), query.Strategy == "AVG_BY_CIRCLE")
}

// shareOf divides as the client's own two usual strategies do, so members of both kinds can be in one group.
func shareOf(all []wire.Assignment, member, members int, roundRobin bool) []wire.Assignment {
	share := []wire.Assignment{}
	if member < 0 {
		return share // its heartbeat will come, and then a notice to ask again
	}
	if roundRobin {
		for i := member; i < len(all); i += members {
			share = append(share, all[i])
		}
		return share
	}
	start := func(member int) int { return member*(len(all)/members) + min(member, len(all)%members) }
	return all[start(member):start(member+1)]
}
