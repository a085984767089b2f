package grpc

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tminusmq/tminus/broker/internal/core"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

// waitingChecks bounds the checks of transactions that a client has yet to read.
const waitingChecks = 256

// telemetry is a client's open stream.
type telemetry struct {
	checks chan check
}

type check struct {
	broker string
	half   []byte
}

// serveTelemetry lasts through any change of leader: some SDKs take minutes to open a new stream.
func serveTelemetry(_ any, stream grpc.ServerStream) error {
	c, err := begin(stream)
	if err != nil {
		return stream.SendMsg(&wire.TelemetryCommand{Status: statusOf(err)})
	}
	defer c.end()
	if err := stream.SendHeader(nil); err != nil { // Rust's SDK waits for this before it writes
		return err
	}
	t := &telemetry{checks: make(chan check, waitingChecks)}
	defer c.closeTelemetry(t)
	for received := receiveSettings(stream); err == nil; {
		select {
		case settings, open := <-received:
			if !open {
				return nil
			}
			err = stream.SendMsg(c.answerSettings(t, settings))
		case next := <-t.checks:
			err = sendCheck(stream, next)
		case <-c.ctx.Done():
			return nil
		}
	}
	return err
}

// receiveSettings passes over a client's other commands, which answer questions that tminus never asks.
func receiveSettings(stream grpc.ServerStream) <-chan *wire.Settings {
	received := make(chan *wire.Settings)
	go func() {
		defer close(received)
		for {
			command := new(wire.TelemetryCommand)
			if stream.RecvMsg(&incoming{message: command}) != nil {
				return
			}
			if command.GetSettings() == nil {
				continue
			}
			select {
			case received <- command.GetSettings():
			case <-stream.Context().Done():
				return
			}
		}
	}()
	return received
}

// answerSettings returns the client's own settings, with the server's part filled in. It needs no leader.
func (c *call) answerSettings(t *telemetry, settings *wire.Settings) *wire.TelemetryCommand {
	settings.Metric = &wire.Metric{On: false}
	switch kind := settings.GetClientType(); {
	case kind > wire.ClientType_SIMPLE_CONSUMER:
		return &wire.TelemetryCommand{Status: statusOf(refusalf(wire.Code_NOT_IMPLEMENTED, "not implemented: tminus serves no client of the type %s", kind))}
	case settings.GetPublishing() != nil:
		publishing := settings.GetPublishing()
		settings.BackoffPolicy, publishing.MaxBodySize, publishing.ValidateMessageType = sendBackoff, int32(c.MaxBodyBytes), true
		c.client.openTelemetry(t, publishing.GetTopics())
		c.deadline = time.Now().Add(longestWait)
		for _, b := range c.Brokers() { // or a check would wait for the client's next heartbeat, which does the same
			start(c, b.Name, core.Heartbeat, c.client.heartbeat(), ignore)
		}
	case settings.GetSubscription() != nil:
		s := settings.GetSubscription()
		_ = c.Guard.CatchUp(c.ctx) // the group may have been set up a moment ago; without a leader, what this node knows must do
		policy := c.Core.KnownPolicy(s.GetGroup().GetName())
		settings.BackoffPolicy, s.Fifo = retryBackoff(policy, settings.GetUserAgent()), new(policy.FIFO)
		s.ReceiveBatchSize, s.LongPollingTimeout = new(int32(maxBatchMessages)), durationpb.New(longestPoll)
		c.client.replaceSubscriptions(s)
	}
	return &wire.TelemetryCommand{Status: statusOf(nil), Command: &wire.TelemetryCommand_Settings{Settings: settings}}
}

func (c *client) replaceSubscriptions(s *wire.Subscription) {
	c.mu.Lock()
	clear(c.filters)
	c.mu.Unlock()
	for _, entry := range s.GetSubscriptions() {
		if checkTopic(entry.GetTopic()) == nil {
			c.subscribe("", subscriptionOf(entry.GetTopic(), entry.GetExpression()))
		}
	}
}

func (c *client) openTelemetry(t *telemetry, topics []*wire.Resource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.telemetry, c.topics = t, nil
	for _, topic := range topics[:min(len(topics), maxTopicsPerClient)] {
		if checkTopic(topic) == nil {
			c.topics = append(c.topics, topic.GetName())
		}
	}
}

func (c *client) hasTelemetry() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.telemetry != nil
}

// closeTelemetry tells the leaders, which would otherwise count checks that nobody gets.
func (c *call) closeTelemetry(t *telemetry) {
	c.client.mu.Lock()
	isCurrent, topics, brokers := c.client.telemetry == t, c.client.topics, slices.Collect(maps.Keys(c.client.sessions))
	if isCurrent {
		c.client.telemetry = nil
	}
	c.client.mu.Unlock()
	if !isCurrent {
		return
	}
	c.deadline = time.Now().Add(longestWait)
	for _, broker := range brokers {
		for _, topic := range topics {
			start(c, broker, core.Unregister, core.UnregisterRequest{ProducerGroup: producerGroupOf(topic)}, ignore)
		}
	}
}

func sendCheck(stream grpc.ServerStream, c check) error {
	half, _, err := record.Decode(c.half)
	if err != nil {
		return err
	}
	m, err := messageOf(&half, &wire.Resource{Name: half.Topic})
	if err != nil {
		return err
	}
	return stream.SendMsg(&wire.TelemetryCommand{Command: &wire.TelemetryCommand_RecoverOrphanedTransactionCommand{
		RecoverOrphanedTransactionCommand: &wire.RecoverOrphanedTransactionCommand{Message: m, TransactionId: transactionID(c.broker, half.ID())},
	}})
}

// notifier implements [core.Notifier]. These consumers divide no queues, and keep no offsets.
type notifier struct {
	client *client
	broker string
}

func (n notifier) Notify(notice core.Notice) error {
	if notice.HalfMessage == nil {
		return nil
	}
	n.client.mu.Lock()
	defer n.client.mu.Unlock()
	if t := n.client.telemetry; t != nil {
		select {
		case t.checks <- check{n.broker, notice.HalfMessage}:
			return nil
		default:
		}
	}
	return errors.New("the client has no stream that it reads")
}

func (notifier) Subscriptions(context.Context, core.Membership) ([]core.Subscription, error) {
	return nil, errors.ErrUnsupported
}

// WaitWritable never waits: each reply has a call of its own, and those are bounded.
func (notifier) WaitWritable(context.Context) error { return nil }
