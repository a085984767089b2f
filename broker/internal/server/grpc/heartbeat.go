package grpc

import (
	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

func (c *call) heartbeat(request *wire.HeartbeatRequest, _ *wire.HeartbeatResponse) error {
	if request.GetClientType() != wire.ClientType_PRODUCER && request.GetGroup().GetName() != "" {
		if err := checkGroup(request.GetGroup()); err != nil {
			return err
		}
		c.client.subscribe(request.GetGroup().GetName())
	}
	return askAll(c, core.Heartbeat, c.client.heartbeat())
}

// terminate makes a consumer's unacknowledged messages visible again.
func (c *call) terminate(request *wire.NotifyClientTerminationRequest, _ *wire.NotifyClientTerminationResponse) error {
	defer c.client.drop()
	group := request.GetGroup().GetName()
	if group == "" {
		return nil
	}
	return askAll(c, core.Unregister, core.UnregisterRequest{Membership: core.Membership{Group: group, ClientID: c.client.id}})
}
