package remoting

import (
	"fmt"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// asConfigLines is RocketMQ's form of settings, which has no place for a warning.
func asConfigLines(r *request, all transport.Settings) {
	if all.Warning != "" {
		r.fail(transport.Errorf(transport.ReplyUnavailable, "%s", all.Warning))
		return
	}
	var lines []byte
	for _, s := range all.Settings {
		lines = fmt.Appendf(lines, "%s=%s\n", s.Name, s.Value)
	}
	r.succeed(&wire.ConfigReply{}, lines)
}

func drain(r *request, h *wire.DrainHeader) { callLocally(r, core.Drain, !h.Cancel, noReply) }

func removeNode(r *request, h *wire.RemoveNodeHeader) { call(r, core.RemoveNode, h.NodeID, noReply) }

func setBrokerMode(r *request, h *wire.BrokerModeHeader) {
	call(r, core.SetBrokerMode, core.BrokerModeRequest(*h), noReply)
}

func deleteUser(r *request, h *wire.UserHeader) { call(r, core.DeleteUser, h.Name, noReply) }

func adoptUsers(r *request, h *wire.AdoptUsersHeader) { call(r, core.AdoptUsers, h.Broker, noReply) }

func asUserList(r *request, list core.UserList) { asJSON(r, wire.UserList(list)) }
