package grpc

import (
	"cmp"
	"crypto/rand"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	maxBatchMessages = 32
	longestPoll      = 20 * time.Second
	longestInvisible = 12 * time.Hour

	// pollMargin is how long before its deadline a poll ends. The reply may need a commit first.
	pollMargin = 500 * time.Millisecond

	// refusalPause holds a refusal back, since some push consumers ask again every 20 ms.
	refusalPause = time.Second

	// returnDelay is when a message is visible again if its receiver has gone.
	returnDelay = time.Second
)

// errNothingNew is how SDKs expect an empty poll to end.
var errNothingNew = refusalf(wire.Code_MESSAGE_NOT_FOUND, "no new message")

func serveReceive(_ any, stream grpc.ServerStream) error {
	c, err := begin(stream)
	if err != nil {
		return sendStatus(stream, err)
	}
	defer c.end()
	request := new(wire.ReceiveMessageRequest)
	if err := c.read(request); err != nil {
		return sendStatus(stream, err)
	}
	deliveries, err := c.receive(request)
	if err != nil {
		ctxtime.Sleep(stream.Context(), min(refusalPause, time.Until(c.deadline)-pollMargin))
		return sendStatus(stream, err)
	}
	c.deadline = time.Now().Add(longestWait) // for what is done about messages that cannot be delivered
	if err = c.deliver(request, deliveries); err != nil {
		c.giveBack(request.GetMessageQueue().GetBroker().GetName(), request.GetGroup().GetName(), deliveries)
	}
	return err
}

func sendStatus(stream grpc.ServerStream, err error) error {
	return stream.SendMsg(&wire.ReceiveMessageResponse{Content: &wire.ReceiveMessageResponse_Status{Status: statusOf(err)}})
}

func subscriptionOf(topic *wire.Resource, filter *wire.FilterExpression) core.Subscription {
	s := core.Subscription{Topic: topic.GetName(), FilterKind: transport.FilterTag, Filter: filter.GetExpression()}
	if filter.GetType() == wire.FilterType_SQL {
		s.FilterKind = transport.FilterSQL
	}
	return s
}

func invisibleMillis(d *durationpb.Duration, shortest time.Duration) (int64, error) {
	if invisible := d.AsDuration(); invisible < shortest || invisible > longestInvisible {
		return 0, refusalf(wire.Code_ILLEGAL_INVISIBLE_TIME, "the invisible duration is %s; it must be from %s to %s", invisible, shortest, longestInvisible)
	}
	return d.AsDuration().Milliseconds(), nil
}

// receive outlasts a caller who goes away, since it may have leased messages that must be returned.
func (c *call) receive(request *wire.ReceiveMessageRequest) (_ []core.Delivery, err error) {
	queue := request.GetMessageQueue()
	if err := cmp.Or(checkGroup(request.GetGroup()), checkTopic(queue.GetTopic())); err != nil {
		return nil, err
	}
	// The queue's id is ignored: a simple consumer names one after another, and would wait out a poll on an empty one.
	receive := core.ReceiveRequest{
		Group: request.GetGroup().GetName(), Topic: queue.GetTopic().GetName(), QueueID: -1, ClientID: c.client.id,
		Subscription: subscriptionOf(queue.GetTopic(), request.GetFilterExpression()), MaxMessages: min(max(request.GetBatchSize(), 1), maxBatchMessages),
		AutoRenew: request.GetAutoRenew(), AttemptID: cmp.Or(request.GetAttemptId(), rand.Text()),
	}
	if !receive.AutoRenew {
		if receive.InvisibleMillis, err = invisibleMillis(request.GetInvisibleDuration(), time.Millisecond); err != nil {
			return nil, err
		}
	}
	// Go's simple consumer gives no time, and Rust's deadline is no later than the time that it gives.
	hold := min(longestPoll, time.Until(c.deadline)-pollMargin)
	if asked := request.GetLongPollingTimeout(); asked != nil {
		hold = min(hold, asked.AsDuration())
	}
	receive.HoldMillis = max(hold.Milliseconds(), 0)
	finished := make(chan outcome[core.ReceiveReply], 1)
	start(c, queue.GetBroker().GetName(), core.Receive, receive, func(reply core.ReceiveReply, err error) {
		finished <- outcome[core.ReceiveReply]{reply, err}
	})
	o := <-finished
	if o.err == nil {
		c.client.subscribe(receive.Group, receive.Subscription)
	}
	return o.reply.Deliveries, o.err
}

// deliver sends the status last, as only then is it known whether there is a message.
func (c *call) deliver(request *wire.ReceiveMessageRequest, deliveries []core.Delivery) error {
	status := errNothingNew
	for _, d := range deliveries {
		if m := c.leasedMessage(request, d); m != nil {
			if err := c.stream.SendMsg(&wire.ReceiveMessageResponse{Content: &wire.ReceiveMessageResponse_Message{Message: m}}); err != nil {
				return err
			}
			status = nil
		}
	}
	// Python's push consumer drops a reply without the time. Rust's SDK would take it for the due time.
	if status == nil && c.client.language != "RUST" {
		now := &wire.ReceiveMessageResponse_DeliveryTimestamp{DeliveryTimestamp: timestamppb.Now()}
		if err := c.stream.SendMsg(&wire.ReceiveMessageResponse{Content: now}); err != nil {
			return err
		}
	}
	return sendStatus(c.stream, status)
}

// leasedMessage returns nil for one that cannot be delivered, and makes it a dead
// letter. An SDK would fail the whole receive on it, each time.
func (c *call) leasedMessage(request *wire.ReceiveMessageRequest, d core.Delivery) (m *wire.Message) {
	broker, group := request.GetMessageQueue().GetBroker().GetName(), request.GetGroup().GetName()
	r, _, err := record.Decode(d.Record)
	if err == nil {
		m, err = messageOf(&r, request.GetMessageQueue().GetTopic())
	}
	if err != nil {
		c.Logger.Warn("a body cannot be decompressed, so its message becomes a dead letter", zap.String("group", group), zap.Error(err))
		start(c, broker, core.GiveUp, core.GiveUpRequest{Group: group, Receipt: d.Receipt}, ignore)
		return nil
	}
	m.SystemProperties.ReceiptHandle = new(multigroup.Receipt{Broker: broker, Receipt: d.Receipt}.String())
	m.SystemProperties.DeliveryAttempt, m.SystemProperties.InvisibleDuration = new(d.Attempt), request.GetInvisibleDuration()
	return m
}

// giveBack is for all of a reply that was cut short, since SDKs hand over none of it.
func (c *call) giveBack(broker, group string, deliveries []core.Delivery) {
	for _, d := range deliveries {
		start(c, broker, core.ChangeInvisibility, core.InvisibilityRequest{Group: group, Receipt: d.Receipt, InvisibleMillis: returnDelay.Milliseconds()}, ignore)
	}
}

// ignore is for a change to a lease that runs out by itself if the change fails.
func ignore(core.None, error) {}
