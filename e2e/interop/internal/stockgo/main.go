// Command stockgo is the driver of apache/rocketmq-client-go. Its one argument
// is the list of name servers, separated by semicolons.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"time"

	rocketmq "github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
)

const (
	// sendTimeout is far above the client's 3 s, for a busy machine.
	sendTimeout = 20 * time.Second

	// settleTime outlasts the heartbeat that a consumer sends 1 s after its start,
	// which may take 3 s. Shutdown does not wait for it, and one that it overtakes
	// leaves a member behind for two minutes.
	settleTime = 4 * time.Second

	// nowhere is beyond the end of any commit log in the tests.
	nowhere = 1 << 50
)

var (
	credentials = primitive.Credentials{AccessKey: os.Getenv(driver.AccessKeyVariable), SecretKey: os.Getenv(driver.SecretKeyVariable)}
	useTLS      = os.Getenv(driver.TLSVariable) != ""
)

func main() {
	rlog.SetLogLevel("warn")
	nameServers := strings.Split(os.Args[1], ";")
	options := []producer.Option{
		producer.WithNameServer(nameServers),
		producer.WithCredentials(credentials),
		producerTLS,
		producer.WithGroupName("interop"),
		producer.WithQueueSelector(selector{producer.NewHashQueueSelector(), producer.NewRoundRobinQueueSelector()}),
		producer.WithSendMsgTimeout(sendTimeout),
	}
	if os.Getenv(driver.ResendsVariable) == "" {
		options = append(options, producer.WithRetry(0))
	}
	sender, err := rocketmq.NewProducer(options...)
	if err == nil {
		err = sender.Start()
	}
	if err == nil {
		err = driver.Serve(stock{nameServers, sender, sync.OnceValues(func() (rocketmq.TransactionProducer, error) {
			return startTransactional(nameServers)
		})})
	}
	if err != nil {
		log.Fatal(err)
	}
}

// selector hashes a message that has an order key, and takes turns otherwise.
type selector struct{ keyed, plain producer.QueueSelector }

func (s selector) Select(m *primitive.Message, queues []*primitive.MessageQueue, lastBroker string) *primitive.MessageQueue {
	if m.GetShardingKey() != "" {
		return s.keyed.Select(m, queues, lastBroker)
	}
	return s.plain.Select(m, queues, lastBroker)
}

type stock struct {
	nameServers   []string
	sender        rocketmq.Producer
	transactional func() (rocketmq.TransactionProducer, error) // started at its first use
}

func (s stock) Send(send driver.Send) ([]driver.Receipt, error) {
	var messages []*primitive.Message
	for _, outgoing := range send.Messages {
		messages = append(messages, message(send.Topic, outgoing))
	}
	if send.Mode == driver.Batch {
		return receipts(s.sender.SendSync(context.Background(), messages...))
	}
	var all []driver.Receipt
	for _, m := range messages {
		one, err := s.sendOne(send.Mode, m)
		if err != nil {
			return nil, err
		}
		all = append(all, one...)
	}
	return all, nil
}

func (s stock) sendOne(mode driver.Mode, m *primitive.Message) ([]driver.Receipt, error) {
	ctx := context.Background()
	switch mode {
	case driver.OneWay:
		return nil, s.sender.SendOneWay(ctx, m)
	case driver.Transactional:
		return s.sendInTransaction(m)
	case driver.Request:
		reply, err := s.sender.Request(ctx, sendTimeout, m)
		if err != nil {
			return nil, err
		}
		return []driver.Receipt{{ID: string(reply.Body)}}, nil
	case driver.Async:
		var result *primitive.SendResult
		done := make(chan error, 1)
		err := s.sender.SendAsync(ctx, func(_ context.Context, r *primitive.SendResult, err error) {
			result = r
			done <- err
		}, m)
		if err == nil {
			err = <-done
		}
		return receipts(result, err)
	default:
		return receipts(s.sender.SendSync(ctx, m))
	}
}

func message(topic string, outgoing driver.Outgoing) *primitive.Message {
	m := primitive.NewMessage(topic, []byte(outgoing.Body))
	for name, value := range outgoing.Properties {
		m.WithProperty(name, value)
	}
	// The client leaves out a property whose value is empty.
	m.WithTag(outgoing.Tag).WithKeys(outgoing.Keys).WithShardingKey(outgoing.OrderKey)
	if outgoing.DelayLevel != 0 {
		m.WithDelayTimeLevel(outgoing.DelayLevel)
	}
	return m
}

// receipts returns one receipt for each message of a send. The members of a
// batch have no unique key.
func receipts(result *primitive.SendResult, err error) ([]driver.Receipt, error) {
	if err != nil {
		return nil, err
	}
	if result.Status != primitive.SendOK {
		return nil, fmt.Errorf("the send ended with %v", result)
	}
	var all []driver.Receipt
	for offsetID := range strings.SplitSeq(result.OffsetMsgID, ",") {
		all = append(all, driver.Receipt{ID: result.MsgID, OffsetID: offsetID, Queue: int32(result.MessageQueue.QueueId)})
	}
	return all, nil
}

func (s stock) Subscribe(sub driver.Subscription, report func(driver.Delivery)) (stop func() error, err error) {
	c, err := rocketmq.NewPushConsumer(s.consumerOptions(sub)...)
	if err != nil {
		return nil, err
	}
	filter := consumer.MessageSelector{Type: consumer.TAG, Expression: sub.Tags}
	if sub.SQL != "" {
		filter = consumer.MessageSelector{Type: consumer.SQL92, Expression: sub.SQL}
	}
	failure := consumer.ConsumeRetryLater
	if sub.Style == driver.Orderly {
		failure = consumer.SuspendCurrentQueueAMoment
	}
	err = c.Subscribe(sub.Topic, filter, func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		m := messages[0] // the client passes one at a time unless it is asked for more
		if err := s.replyTo(m); err != nil {
			return failure, err
		}
		d := describe(m)
		report(d)
		if sub.BreakSendBack {
			m.CommitLogOffset = nowhere
		}
		if d.Fails() {
			return failure, nil
		}
		return consumer.ConsumeSuccess, nil
	})
	if err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	settled := time.After(settleTime)
	return func() error {
		<-settled
		return c.Shutdown()
	}, nil
}

// replyTo replies if the message is a request.
func (s stock) replyTo(m *primitive.MessageExt) error {
	if consumer.GetReplyToClient(m) == "" {
		return nil
	}
	reply, err := consumer.CreateReplyMessage(m, nil)
	if err == nil {
		reply.Body = append([]byte("re: "), m.Body...) // the call above would drop it
		_, err = s.sender.SendSync(context.Background(), reply)
	}
	return err
}

func (s stock) consumerOptions(sub driver.Subscription) []consumer.Option {
	options := []consumer.Option{
		consumer.WithNameServer(s.nameServers),
		consumer.WithCredentials(credentials),
		consumerTLS,
		consumer.WithGroupName(sub.Group),
		consumer.WithInstance(sub.Member),
		consumer.WithConsumerOrder(sub.Style == driver.Orderly),
		consumer.WithConsumeTimestamp(time.UnixMilli(sub.StartMillis).UTC().Format("20060102150405")),
		consumer.WithConsumeFromWhere(map[driver.Start]consumer.ConsumeFromWhere{
			driver.FromFirst: consumer.ConsumeFromFirstOffset,
			driver.FromLast:  consumer.ConsumeFromLastOffset,
			driver.FromTime:  consumer.ConsumeFromTimestamp,
		}[sub.Start]),
	}
	if sub.Style == driver.Broadcast {
		options = append(options, consumer.WithConsumerModel(consumer.BroadCasting))
	}
	if sub.MaxRetries > 0 {
		options = append(options, consumer.WithMaxReconsumeTimes(int32(sub.MaxRetries)))
	}
	return options
}

func (stock) Lookup(driver.Lookup) ([]driver.Delivery, error) {
	return nil, errors.ErrUnsupported
}

func describe(m *primitive.MessageExt) driver.Delivery {
	return driver.Delivery{
		Topic:      m.Topic,
		ID:         m.MsgId,
		Body:       string(m.Body),
		Tag:        m.GetTags(),
		Keys:       strings.Fields(m.GetKeys()),
		Properties: m.GetProperties(),
		Queue:      int32(m.Queue.QueueId),
		Retries:    int(m.ReconsumeTimes),
	}
}
