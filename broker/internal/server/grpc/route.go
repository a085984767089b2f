package grpc

import (
	"cmp"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

// messageTypes leaves out those that older Java SDKs fail on, and that tminus lacks.
var messageTypes = []wire.MessageType{wire.MessageType_NORMAL, wire.MessageType_FIFO, wire.MessageType_DELAY, wire.MessageType_TRANSACTION}

func (c *call) route(topic *wire.Resource) (transport.Route, error) {
	if err := checkTopic(topic); err != nil {
		return transport.Route{}, err
	}
	route, err := core.RouteOnDemand.Do(c.ctx, c.Core, c.signature, topic.GetName())
	auth.LogDenial(c.Logger, c.port.Address, "route", err)
	return route, err
}

func (c *call) queryRoute(request *wire.QueryRouteRequest, reply *wire.QueryRouteResponse) error {
	route, err := c.route(request.GetTopic())
	for _, queues := range route.Queues {
		broker := &wire.Broker{Name: queues.Broker, Endpoints: request.GetEndpoints()}
		for id := range max(queues.ReadQueues, queues.WriteQueues) {
			reply.MessageQueues = append(reply.MessageQueues, &wire.MessageQueue{
				Topic: request.GetTopic(), Id: id, Permission: permissionOf(queues, id), Broker: broker, AcceptMessageTypes: messageTypes,
			})
		}
	}
	return err
}

func permissionOf(queues transport.RouteQueues, id int32) wire.Permission {
	readable, writable := queues.Perm&transport.PermRead != 0 && id < queues.ReadQueues, id < multigroup.WritableQueues(queues)
	switch {
	case readable && writable:
		return wire.Permission_READ_WRITE
	case readable:
		return wire.Permission_READ
	case writable:
		return wire.Permission_WRITE
	}
	return wire.Permission_NONE
}

// queryAssignment gives every member one receive loop for each Raft group. The answer must
// not change with a group's health or mode, or the client would drop what it is handling.
func (c *call) queryAssignment(request *wire.QueryAssignmentRequest, reply *wire.QueryAssignmentResponse) error {
	route, err := c.route(request.GetTopic())
	for _, queues := range multigroup.AllQueues(route) {
		reply.Assignments = append(reply.Assignments, &wire.Assignment{MessageQueue: &wire.MessageQueue{
			Topic: request.GetTopic(), Id: -1, Permission: wire.Permission_READ_WRITE, AcceptMessageTypes: messageTypes,
			Broker: &wire.Broker{Name: queues.Broker, Endpoints: request.GetEndpoints()},
		}})
	}
	return cmp.Or(checkGroup(request.GetGroup()), err)
}
