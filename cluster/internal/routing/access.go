package routing

import (
	"context"
	"fmt"
	"net"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// These pass only between nodes, and are answered with an [AccessReport].
const (
	requestAccess transport.Code = 9093
	requestUsers  transport.Code = 9094
)

// AccessReport is what a node knows of its group's lock. Any node gives one.
type AccessReport struct {
	command.Access
	NodeID, ClusterID, BrokerName string

	Records []command.UserRecord // with their secrets, and only for [AskUsers]
}

// AccessSource makes a node's own report.
type AccessSource func(withUsers bool) (AccessReport, error)

func (source AccessSource) answer(request *remoting.Frame) *remoting.Frame {
	report, err := source(request.Code == requestUsers)
	if err != nil {
		return request.ErrorReply(err)
	}
	return request.Reply(transport.ReplySuccess, nil, remoting.EncodeBody(report))
}

// AskAccess returns the report of the node at the other end of a connection, which it closes.
func AskAccess(ctx context.Context, socket net.Conn) (AccessReport, error) {
	return askReport(ctx, socket, requestAccess)
}

// AskUsers is [AskAccess], with the users.
func AskUsers(ctx context.Context, socket net.Conn) (AccessReport, error) {
	return askReport(ctx, socket, requestUsers)
}

// Users returns the report of a group's leader, with the users.
func (rt *RouteTable) Users(ctx context.Context, broker RemoteBroker) (AccessReport, error) {
	socket, err := rt.config.Dial(ctx, broker.leader)
	if err != nil {
		return AccessReport{}, fmt.Errorf("ask the broker %q for its users: %w", broker.Name, err)
	}
	return AskUsers(ctx, socket)
}

func askReport(ctx context.Context, socket net.Conn, code transport.Code) (report AccessReport, err error) {
	conn := open(socket)
	defer conn.Close()
	err = call(ctx, conn, remoting.NewRequest(code, nil, nil), &report)
	return report, err
}
