package grpc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/broker/internal/server/multigroup"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/record"
)

// producerGroupOf stands in for what the protocol lacks: any producer of a topic is asked about its
// transactions. The prefix keeps out a Remoting producer whose group has the topic's name.
func producerGroupOf(topic string) string { return "%GRPC%" + topic }

// send stores all of a request's messages in one queue, or none.
func (c *call) send(request *wire.SendMessageRequest, reply *wire.SendMessageResponse) error {
	messages := request.GetMessages()
	send, err := c.sendOf(messages)
	if err != nil {
		return err
	}
	route, err := c.route(messages[0].GetTopic())
	if err != nil {
		return err
	}
	keys, err := send.Keys()
	if err != nil {
		return err
	}
	// A repeat has the same key, so it comes to the Raft group that knows that key.
	pinnedBy := cmp.Or(messages[0].GetSystemProperties().GetMessageGroup(), multigroup.ShardingKey(keys))
	broker, queue := multigroup.ChooseQueue(route, cmp.Or(pinnedBy, send.IdempotencyKey), pinnedBy != "")
	send.Queue.ID = queue

	sent, err := c.store(multigroup.KeyedSend{SendRequest: send, Keys: keys, Broker: broker})
	if err != nil {
		return err
	}
	for i, m := range messages {
		entry := &wire.SendResultEntry{
			Status: statusOf(nil), MessageId: m.GetSystemProperties().GetMessageId(), Offset: sent.QueueOffset + int64(i), RecallHandle: sent.RecallHandle,
		}
		switch {
		case sent.Cancel != "":
			entry.MessageId = string(sent.Cancel)
		case isTransactional(m):
			entry.TransactionId = transactionID(broker, sent.OffsetIDs[i])
		case keys.Idempotency != "" && !send.Batch:
			entry.MessageId = text(sent.UniqueKey) // for a repeat, that of the first send
		}
		reply.Entries = append(reply.Entries, entry)
	}
	return nil
}

func (c *call) store(s multigroup.KeyedSend) (core.SendReply, error) {
	if (s.Keys.Cancel != "" || len(s.Keys.Replace) > 0) && multigroup.HasSeveral(c.Cluster()) {
		ctx, cancel := context.WithDeadline(c.stream.Context(), c.deadline)
		defer cancel()
		c.admitted()
		return s.Run(ctx, c.Forwarder.NewCaller(ctx, forward.CallerConfig{
			Address: c.port.Address, Envelope: core.Envelope{Signature: c.signature, Bytes: c.bytes}, Cluster: c.Cluster,
		}))
	}
	sent, err := ask(c, s.Broker, core.Send, s.SendRequest)
	for transport.CodeOf(err) == transport.ReplyOutcomeUnknown && time.Now().Before(c.deadline) {
		if sent, err = ask(c, s.Broker, core.Send, s.SendRequest); err != nil && transport.CodeOf(err) != transport.ReplyOutcomeUnknown {
			return sent, core.ErrOutcomeUnknown // a refusal of the repeat says nothing of the first
		}
	}
	return sent, err
}

func (c *call) sendOf(messages []*wire.Message) (send core.SendRequest, _ error) {
	if len(messages) == 0 {
		return send, refusalf(wire.Code_BAD_REQUEST, "the request has no message")
	}
	first := messages[0]
	topic := first.GetTopic().GetName()
	send = core.SendRequest{
		Queue: core.Queue{Topic: topic}, ProducerGroup: producerGroupOf(topic), IdempotencyKey: idempotencyKey(messages),
		BornMillis: bornMillis(first), Batch: len(messages) > 1, Unreachable: isTransactional(first) && !c.client.hasTelemetry(),
	}
	for _, m := range messages {
		if m.GetTopic().GetName() != topic || m.GetSystemProperties().GetMessageGroup() != first.GetSystemProperties().GetMessageGroup() {
			return send, refusalf(wire.Code_BAD_REQUEST, "the messages of one request must share their topic and their message group")
		}
		properties, err := propertiesOf(m)
		if err != nil {
			return send, err
		}
		plain, err := c.plainBody(m)
		switch {
		case err != nil:
			return send, err
		case !send.Batch:
			send.Properties, send.Body, send.SysFlag = properties, m.GetBody(), compressionOf(m)
		case len(send.Body)+len(plain) > c.MaxBodyBytes:
			return send, refusalf(wire.Code_MESSAGE_BODY_TOO_LARGE, "the messages take more than %d bytes in all (maxMessageSize); split them", c.MaxBodyBytes)
		default:
			send.Body = record.AppendBatch(send.Body, record.BatchMember{Properties: properties, Body: plain})
		}
	}
	return send, nil
}

// idempotencyKey makes a send that an SDK repeats one message. The bodies count too: an id is
// made of a machine's address, a process id and a time, which two containers can share.
func idempotencyKey(messages []*wire.Message) string {
	digest := sha256.New()
	for _, m := range messages {
		fmt.Fprintf(digest, "%q %d ", m.GetSystemProperties().GetMessageId(), len(m.GetBody()))
		digest.Write(m.GetBody())
	}
	return base64.RawStdEncoding.EncodeToString(digest.Sum(nil)[:15])
}

// transactionID is opaque to clients. It leads to the half message from any node.
func transactionID(broker, offsetID string) string { return offsetID + "@" + broker }

var decisions = map[wire.TransactionResolution]record.SysFlag{
	wire.TransactionResolution_COMMIT:   record.FlagCommitted,
	wire.TransactionResolution_ROLLBACK: record.FlagRolledBack,
}

func (c *call) endTransaction(request *wire.EndTransactionRequest, _ *wire.EndTransactionResponse) error {
	offsetID, broker, _ := strings.Cut(request.GetTransactionId(), "@")
	position, wellFormed := record.PositionOf(offsetID)
	var err error
	if wellFormed {
		_, err = ask(c, broker, core.EndTransaction, core.EndTransactionRequest{
			ProducerGroup: producerGroupOf(request.GetTopic().GetName()), Position: position, Decision: decisions[request.GetResolution()],
		})
	}
	if !wellFormed || errors.Is(err, multigroup.ErrNoBroker) {
		return refusalf(wire.Code_INVALID_TRANSACTION_ID, "this cluster did not issue the transaction id %.100q", request.GetTransactionId())
	}
	return err
}

func (c *call) recall(request *wire.RecallMessageRequest, reply *wire.RecallMessageResponse) error {
	recall := core.RecallRequest{Topic: request.GetTopic().GetName(), Handle: request.GetRecallHandle()}
	broker, err := recall.Broker()
	if err == nil {
		reply.MessageId, err = ask(c, broker, core.Recall, recall)
	}
	return err
}
