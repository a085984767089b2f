package leader

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// maxPropertiesBytes leaves room for what a delay and a retry add, so that
	// any message that is accepted can also be retried and dead-lettered.
	maxPropertiesBytes = record.MaxPropertiesBytes - 1024

	maxIdempotencyKeyBytes = 64

	// clientQueues is how many of the template's queues stock producers use.
	clientQueues = 4

	// keptSysFlags say how the body is compressed, and that the topic is multi-tag.
	keptSysFlags = record.FlagCompressed | record.FlagCodec | 0x2
)

func illegal(format string, args ...any) error {
	return transport.Errorf(transport.ReplyIllegalMessage, format, args...)
}

func (c *call) send() error {
	var h remoting.SendHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	if err := c.checkSend(&h); err != nil {
		return err
	}
	messages, err := c.messages(&h)
	if err != nil {
		return err
	}
	send := &command.Send{
		Queue:          command.QueueID{Topic: h.Topic, ID: h.QueueID},
		SysFlag:        h.SysFlag & keptSysFlags,
		BornMillis:     h.BornMillis,
		BornHost:       c.client.address,
		ReconsumeTimes: h.ReconsumeTimes,
		Messages:       messages,
	}
	if h.IdempotencyKey != "" {
		send.IdempotencyKey = "send " + h.IdempotencyKey
	}
	if group, isRetry := strings.CutPrefix(h.Topic, transport.RetryPrefix); isRetry {
		if err := c.routeFallback(send, group, h.MaxReconsumeTimes); err != nil {
			return err
		}
		return c.store(send, c.answerSend(send, &h))
	}
	// A retry is not held to these limits, since its message has been accepted.
	if err := c.admitKeys(send); err != nil {
		return err
	}
	if opensTransaction(h.Properties, h.ProducerGroup) {
		if err := c.prepare(send, &h); err != nil {
			return err
		}
	}
	if c.conf.AutoCreateTopics {
		send.CreateQueues = min(cmp.Or(max(h.TemplateQueues, 0), clientQueues), int32(c.conf.TemplateQueues))
	}
	return c.store(send, c.answerSend(send, &h))
}

func (c *call) checkSend(h *remoting.SendHeader) error {
	if err := command.NewTopic(h.Topic, 1).Check(); err != nil {
		return err
	}
	isRetry := isRetryTopic(h.Topic)
	switch size := len(c.request.Body); {
	case int64(size) > c.conf.MaxMessageBytes:
		return illegal("the body has %d bytes; the limit is %d (maxMessageSize)", size, c.conf.MaxMessageBytes)
	case h.Batch && isRetry:
		return illegal("a batch cannot be sent to the retry topic %q", h.Topic)
	case h.Batch && h.SysFlag&record.FlagCompressed != 0:
		return illegal("a batch cannot be compressed")
	}
	return checkIdempotencyKey(h.IdempotencyKey)
}

func checkIdempotencyKey(key string) error {
	if len(key) > maxIdempotencyKeyBytes {
		return illegal("the idempotency key has %d bytes; the limit is %d", len(key), maxIdempotencyKeyBytes)
	}
	return nil
}

// store proposes a command that stores a message, if there is room for it.
func (c *call) store(cmd command.Command, then func(command.Result) error) error {
	switch err := c.cluster.CheckRoom(); {
	case err == nil:
		return c.propose(cmd, then)
	case c.user == nil || c.user.MayMonitor() == nil:
		return transport.Errorf(transport.ReplyUnavailable, "%v", err)
	default:
		return transport.Errorf(transport.ReplyUnavailable, "%s", cluster.WithoutNames(err))
	}
}

func (c *call) messages(h *remoting.SendHeader) ([]command.Message, error) {
	members := []record.BatchMember{{Flag: h.Flag, Properties: h.Properties, Body: c.request.Body}}
	if h.Batch {
		if delay, err := c.delayOf(h.Properties); err != nil || delay != (command.Delay{}) {
			return nil, illegal("a batch as a whole cannot be delayed; set the delay on each of its messages")
		}
		var err error
		if members, err = record.DecodeBatch(c.request.Body); err != nil {
			return nil, illegal("%v", err)
		} else if len(members) == 0 {
			return nil, illegal("the batch is empty")
		}
	}
	maxProperties, isRetry := maxPropertiesBytes, isRetryTopic(h.Topic)
	if isRetry {
		maxProperties += 512 // a consumer has added its own
	}
	messages := make([]command.Message, len(members))
	for i, m := range members {
		delay, err := c.delayOf(m.Properties)
		replaceKey := m.Properties.Get(record.PropertyReplaceKey)
		switch {
		case err != nil:
			return nil, err
		case h.Batch && opensTransaction(m.Properties, h.ProducerGroup):
			return nil, illegal("a message in a batch cannot be transactional")
		case replaceKey != "" && !slices.Contains(strings.Split(m.Properties.Get(record.PropertyKeys), " "), replaceKey):
			return nil, illegal("the property %s is %.100q, which is not one of the message's keys", record.PropertyReplaceKey, replaceKey)
		case len(m.Body) == 0:
			return nil, illegal("the body is empty")
		case len(m.Properties) > maxProperties:
			return nil, illegal("the properties take %d bytes; the limit is %d", len(m.Properties), maxProperties)
		}
		messages[i] = command.Message{
			Flag: m.Flag, Properties: storedProperties(m.Properties, delay, isRetry), Body: m.Body, Delay: delay, ReplaceKey: replaceKey,
		}
	}
	return messages, nil
}

func (c *call) answerSend(send *command.Send, h *remoting.SendHeader) func(command.Result) error {
	sentKey := h.Properties.Get(record.PropertyUniqueKey)
	return func(result command.Result) error {
		receipt := result.Receipt
		c.meter.Accepted(len(receipt.Positions))
		ids := make([]string, len(receipt.Positions))
		for i, position := range receipt.Positions {
			ids[i] = record.MessageID(receipt.Host, position)
		}
		// Apply gives a message that has no unique key its offset id for one.
		firstKey := cmp.Or(send.Messages[0].Properties.Get(record.PropertyUniqueKey), ids[0])
		reply := &remoting.SendReply{
			MessageIDs: strings.Join(ids, ","), UniqueKey: cmp.Or(sentKey, firstKey), QueueID: receipt.QueueID, QueueOffset: receipt.QueueOffset,
		}
		if !receipt.Due.IsZero() {
			reply.DueMillis = new(receipt.Due.UnixMilli())
		}
		if !receipt.Due.IsZero() && len(ids) == 1 {
			reply.RecallHandle = recallHandle{topic: send.Queue.Topic, broker: c.conf.BrokerName, offsetID: ids[0], uniqueKey: firstKey}.String()
		}
		if slices.ContainsFunc(send.Messages, func(m command.Message) bool { return m.ReplaceKey != "" }) {
			reply.Replaced = new(int32(receipt.Replaced))
		}
		return c.succeed(reply, nil)
	}
}
