package core

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/metrics"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	// MaxPropertiesBytes leaves room for what a delay and a retry add, so that
	// any message that is accepted can also be retried and dead-lettered.
	MaxPropertiesBytes = record.MaxPropertiesBytes - 1024

	maxIdempotencyKeyBytes = 64

	// clientQueues is how many of the template's queues stock producers use.
	clientQueues = 4

	// keptSysFlags say how the body is compressed, and that the topic is multi-tag.
	keptSysFlags = record.FlagCompressed | record.FlagCodec | 0x2
)

// Queue names a queue of the Raft group that is asked.
type Queue struct {
	Topic string
	ID    int32
}

// SendRequest is a message or a batch. Its properties say whether it is delayed or transactional.
type SendRequest struct {
	Queue         Queue // a negative ID lets the broker choose
	CreateQueues  int32 // how many queues a missing topic should get
	ProducerGroup string
	Unreachable   bool // the producer cannot be asked about a transaction at present

	// IdempotencyKey, if it repeats a recent one on the same topic, makes the send
	// store nothing and get the reply of the first.
	IdempotencyKey string

	SysFlag    record.SysFlag
	BornMillis int64
	Flag       int32
	Properties record.Properties
	Body       []byte
	Batch      bool // Body is in the form of [record.AppendBatch]

	// These are for a send to a retry topic.
	ReconsumeTimes    int32
	MaxReconsumeTimes *int32
}

// SendReply says where a send was stored.
type SendReply struct {
	OffsetIDs   []string // of each message
	UniqueKey   string   // of the message, or of the batch
	QueueID     int32
	QueueOffset int64 // of the first message; for a delayed one, where it is parked

	Due          time.Time // of the first message, if it is delayed
	RecallHandle string    // for a single delayed message
	Replaced     *int32    // what [record.PropertyReplaceKey] cancelled, if it was set

	Cancel CancelOutcome // if the send was a cancel; see [CancelReply]
}

// Send stores a message or a batch.
var Send = declare(Spec{Name: "send", Class: Change, Metric: metrics.Send}, maySend, (*call).send)

func maySend(u *auth.User, r SendRequest) error {
	if r.Batch {
		return u.MaySendBatch(r.Queue.Topic)
	}
	_, err := u.RetryOrigin(r.Queue.Topic, r.Properties)
	return cmp.Or(u.MaySend(r.Queue.Topic), err)
}

func (c *call) send(r SendRequest, reply *SendReply) error {
	keys, err := r.Keys()
	if err != nil {
		return err
	}
	r.Properties, r.IdempotencyKey = c.withCheckedOrigin(r.Queue.Topic, r.Properties), cmp.Or(keys.Idempotency, r.IdempotencyKey)
	if keys.Cancel != "" { // which needs neither room nor a writable broker
		if err := c.checkSend(&r); err != nil {
			return err
		}
		return c.cancelBySend(&r, keys.Cancel, reply)
	}
	if err := cmp.Or(c.checkWritable(r.Queue.Topic), c.checkSend(&r)); err != nil {
		return err
	}
	r.Properties = c.withReplyAddress(r.Properties)
	messages, err := c.messages(&r)
	if err != nil {
		return err
	}
	send := &command.Send{
		Queue:          command.QueueID(r.Queue),
		SysFlag:        r.SysFlag & keptSysFlags,
		BornMillis:     r.BornMillis,
		BornHost:       c.session.address,
		ReconsumeTimes: r.ReconsumeTimes,
		Messages:       messages,
	}
	if r.IdempotencyKey != "" {
		send.IdempotencyKey = "send " + r.IdempotencyKey
	}
	if group, isRetry := strings.CutPrefix(r.Queue.Topic, transport.RetryPrefix); isRetry {
		err = c.routeFallback(send, group, r.MaxReconsumeTimes)
	} else {
		err = c.prepareNew(send, &r)
	}
	if err := cmp.Or(err, c.checkRoom()); err != nil {
		return err
	}
	if keys.Idempotency != "" {
		return c.sendOnce(send, reply)
	}
	sentKey := r.Properties.Get(record.PropertyUniqueKey)
	return c.propose(send, func(result command.Result) error {
		c.countIn(send)
		*reply = c.sendReply(send, sentKey, send.Messages[0].Properties.Get(record.PropertyUniqueKey), result.Receipt)
		return nil
	})
}

// prepareNew does what a retry is spared, since its message has been accepted before.
func (c *call) prepareNew(send *command.Send, r *SendRequest) error {
	if c.config.AutoCreateTopics {
		send.CreateQueues = c.createdQueues(r.CreateQueues)
	}
	if err := c.admitKeys(send); err != nil || !opensTransaction(r.Properties, r.ProducerGroup) {
		return err
	}
	return c.prepareHalf(send, r)
}

// withCheckedOrigin gives a retry the origin that its user was checked for. If the
// name stayed as the client wrote it, it could be that of a topic of someone else's.
func (c *call) withCheckedOrigin(topic string, p record.Properties) record.Properties {
	if c.user == nil {
		return p
	}
	origin, _ := c.user.RetryOrigin(topic, p) // it has passed maySend
	switch origin {
	case p.Get(record.PropertyRetryTopic):
		return p
	case "":
		return p.Without(record.PropertyRetryTopic)
	}
	return p.With(record.PropertyRetryTopic, origin)
}

func (c *call) checkSend(r *SendRequest) error {
	if err := command.NewTopic(r.Queue.Topic, 1).Check(); err != nil {
		return err
	}
	switch size := len(r.Body); {
	case int64(size) > c.config.MaxMessageBytes:
		return illegalf("the body has %d bytes; the limit is %d (maxMessageSize)", size, c.config.MaxMessageBytes)
	case r.Batch && isRetryTopic(r.Queue.Topic):
		return illegalf("a batch cannot be sent to the retry topic %q", r.Queue.Topic)
	case r.Batch && r.SysFlag&record.FlagCompressed != 0:
		return illegalf("a batch cannot be compressed")
	}
	return checkIdempotencyKey(r.IdempotencyKey)
}

func checkIdempotencyKey(key string) error {
	if len(key) > maxIdempotencyKeyBytes {
		return illegalf("the idempotency key has %d bytes; the limit is %d", len(key), maxIdempotencyKeyBytes)
	}
	return nil
}

// checkRoom comes before each command that stores a message.
func (c *call) checkRoom() error {
	switch err := c.cluster.CheckRoom(); {
	case err == nil:
		return nil
	case c.user == nil || c.user.MayMonitor() == nil:
		return transport.Errorf(transport.ReplyUnavailable, "%v", err)
	default:
		return transport.Errorf(transport.ReplyUnavailable, "%s", cluster.WithoutNames(err))
	}
}

func (c *call) messages(r *SendRequest) ([]command.Message, error) {
	members := []record.BatchMember{{Flag: r.Flag, Properties: r.Properties, Body: r.Body}}
	if r.Batch {
		if delay, err := c.delayOf(r.Properties); err != nil || delay != (command.Delay{}) {
			return nil, illegalf("a batch as a whole cannot be delayed; set the delay on each of its messages")
		}
		var err error
		if members, err = record.DecodeBatch(r.Body); err != nil {
			return nil, illegalf("%v", err)
		} else if len(members) == 0 {
			return nil, illegalf("the batch is empty")
		}
	}
	maxProperties, isRetry := MaxPropertiesBytes, isRetryTopic(r.Queue.Topic)
	if isRetry {
		maxProperties += 512 // a consumer has added its own
	}
	messages := make([]command.Message, len(members))
	for i, m := range members {
		delay, err := c.delayOf(m.Properties)
		switch {
		case err != nil:
			return nil, err
		case r.Batch && opensTransaction(m.Properties, r.ProducerGroup):
			return nil, illegalf("a message in a batch cannot be transactional")
		case len(m.Body) == 0:
			return nil, illegalf("the body is empty")
		case len(m.Properties) > maxProperties:
			return nil, illegalf("the properties take %d bytes; the limit is %d", len(m.Properties), maxProperties)
		}
		messages[i] = command.Message{
			Flag: m.Flag, Properties: storedProperties(m.Properties, delay, isRetry), Body: m.Body, Delay: delay,
			ReplaceKey: m.Properties.Get(record.PropertyReplaceKey),
		}
	}
	return messages, nil
}

func (c *call) sendReply(send *command.Send, sentKey, firstKey string, receipt command.Receipt) SendReply {
	ids := make([]string, len(receipt.Positions))
	for i, position := range receipt.Positions {
		ids[i] = record.MessageID(receipt.Host, position)
	}
	// Apply gives a message that has no unique key its offset id for one.
	firstKey = cmp.Or(firstKey, ids[0])
	reply := SendReply{OffsetIDs: ids, UniqueKey: cmp.Or(sentKey, firstKey), QueueID: receipt.QueueID, QueueOffset: receipt.QueueOffset, Due: receipt.Due}
	if !receipt.Due.IsZero() && len(ids) == 1 {
		reply.RecallHandle = recallHandle{topic: send.Queue.Topic, broker: c.config.BrokerName, offsetID: ids[0], uniqueKey: firstKey}.String()
	}
	if slices.ContainsFunc(send.Messages, func(m command.Message) bool { return m.ReplaceKey != "" }) {
		reply.Replaced = new(int32(receipt.Replaced))
	}
	return reply
}
