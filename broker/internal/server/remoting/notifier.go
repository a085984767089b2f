package remoting

import (
	"cmp"
	"context"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport/record"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// notifier implements [core.Notifier].
type notifier struct {
	conn   *wire.Conn
	broker string
}

func (n notifier) Notify(notice core.Notice) error {
	switch {
	case notice.Reset != nil:
		queue := wire.Queue{Topic: notice.Reset.Queue.Topic, Broker: n.broker, ID: notice.Reset.Queue.ID}
		return n.conn.Notify(wire.NewResetNotice(notice.Reset.Group, queue, notice.Reset.Offset))
	case notice.HalfMessage != nil:
		half, _, err := record.Decode(notice.HalfMessage)
		if err != nil {
			return err
		}
		return n.conn.Notify(wire.NewRequest(wire.RequestCheckTransaction, &wire.CheckTransactionHeader{
			Topic: half.Topic, Position: half.Position, OffsetID: half.ID(), UniqueKey: half.Properties.Get(record.PropertyUniqueKey),
		}, notice.HalfMessage))
	case notice.MembersChanged != "":
		return n.conn.Notify(wire.NewRequest(wire.RequestMembersChanged, &wire.GroupHeader{Group: notice.MembersChanged}, nil))
	}
	return nil // a later release's
}

func (n notifier) Subscriptions(ctx context.Context, member core.Membership) ([]core.Subscription, error) {
	reply, err := n.conn.Call(ctx, wire.NewRequest(wire.RequestRunningInfo, &wire.RunningInfoHeader{Group: member.Group, ClientID: member.ClientID}, nil))
	if err != nil {
		return nil, err
	}
	var info wire.RunningInfo
	if err := cmp.Or(reply.Err(), reply.DecodeBody(&info)); err != nil {
		return nil, err
	}
	return subscriptionsOf(info.Subscriptions), nil
}

func (n notifier) WaitWritable(ctx context.Context) error { return n.conn.WaitWritable(ctx) }
