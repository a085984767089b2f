package remoting

import (
	"cmp"
	"context"
	"errors"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/transport"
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

// Ask implements [core.Asker].
func (n notifier) Ask(ctx context.Context, question core.Question) ([]byte, error) {
	request, err := n.requestFor(question)
	if err != nil {
		return nil, err
	}
	request.Form = wire.FormJSON // which every client reads
	reply, err := n.conn.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply.Body, reply.Err()
}

func (n notifier) requestFor(q core.Question) (*wire.Frame, error) {
	switch {
	case q.Status != nil:
		header := &wire.RunningInfoHeader{Group: q.Status.Group, ClientID: q.Status.ClientID, WithStacks: q.Status.WithStacks}
		return wire.NewRequest(wire.RequestRunningInfo, header, nil), nil
	case q.Consume != nil:
		m, _, err := record.Decode(q.Consume.Record)
		header := &wire.ConsumeNowHeader{Group: q.Consume.Group, ClientID: q.Consume.ClientID, OffsetID: m.ID(), Broker: n.broker}
		return wire.NewRequest(wire.RequestConsumeNow, header, q.Consume.Record), err
	case q.Reply != nil:
		m := q.Reply
		return wire.NewRequest(wire.RequestPushReply, &wire.PushReplyHeader{
			SendHeader: wire.SendHeader{
				ProducerGroup: m.ProducerGroup, Topic: m.Queue.Topic, Template: transport.TemplateTopic, TemplateQueues: m.CreateQueues, QueueID: m.Queue.ID,
				SysFlag: m.SysFlag, BornMillis: m.BornMillis, Flag: m.Flag, Properties: m.Properties, ReconsumeTimes: m.ReconsumeTimes,
			},
			BornHost: m.BornHost.String(), StoreHost: m.StoreHost.String(), StoreMillis: m.StoreMillis,
		}, m.Body), nil
	}
	return nil, errors.ErrUnsupported // a later release's
}

func (n notifier) WaitWritable(ctx context.Context) error { return n.conn.WaitWritable(ctx) }
