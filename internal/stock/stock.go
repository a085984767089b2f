// Package stock starts RocketMQ's own Go client for the length of a test.
//
// That client has data races of its own when it shuts down. So a package that
// imports this one belongs with the Makefile's PLAIN_TESTS.
package stock

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
	"github.com/stretchr/testify/require"
)

// The client logs every failed call, and tests cause thousands.
var silence = sync.OnceFunc(func() { rlog.SetLogLevel("fatal") })

// Producer starts a producer that never resends, since to the broker each
// resend is a new message.
func Producer(t testing.TB, nameServers []string) rocketmq.Producer {
	t.Helper()
	silence()
	// Clients of one instance name share connections and name servers.
	p, err := rocketmq.NewProducer(producer.WithNameServer(nameServers), producer.WithInstanceName(rand.Text()), producer.WithRetry(0))
	require.NoError(t, err)
	require.NoError(t, p.Start())
	t.Cleanup(func() { require.NoError(t, p.Shutdown()) })
	return p
}

// Consume starts a push consumer at the group's offsets, or else at the first
// message. It calls handle concurrently. Stopping it commits its offsets.
func Consume(t testing.TB, nameServers []string, topic, group string, handle func(*primitive.MessageExt)) (stop func()) {
	t.Helper()
	silence()
	c, err := rocketmq.NewPushConsumer(consumer.WithNameServer(nameServers), consumer.WithInstance(rand.Text()),
		consumer.WithGroupName(group), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	require.NoError(t, err)
	require.NoError(t, c.Subscribe(topic, consumer.MessageSelector{},
		func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
			for _, m := range messages {
				handle(m)
			}
			return consumer.ConsumeSuccess, nil
		}))
	require.NoError(t, c.Start())
	stop = sync.OnceFunc(func() { require.NoError(t, c.Shutdown()) })
	t.Cleanup(stop)
	return stop
}
