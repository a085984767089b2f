package core

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func timer(key string, properties ...string) SendRequest {
	return message("timer", append(properties, record.PropertyKeys, key, record.PropertyDelaySeconds, "3600")...)
}

func batchOf(messages ...SendRequest) SendRequest {
	batch := SendRequest{Queue: orders, CreateQueues: 1, Batch: true}
	for _, m := range messages {
		batch.Body = record.AppendBatch(batch.Body, record.BatchMember{Properties: m.Properties, Body: m.Body})
	}
	return batch
}

func TestAnIdempotencyPropertyMakesARepeatOneMessage(t *testing.T) {
	b := startBroker(t)
	first := do(b.connect(), Send, timer("k", record.PropertyIdempotencyKey, "once", record.PropertyUniqueKey, "FIRST"))
	b.elect()
	c := b.connect()
	repeat := do(c, Send, timer("k", record.PropertyIdempotencyKey, "once", record.PropertyUniqueKey, "SECOND"))
	assert.Equal(t, first, repeat)
	assert.Equal(t, "FIRST", do(c, Recall, RecallRequest{orders.Topic, repeat.RecallHandle}))

	batch := batchOf(message("a", record.PropertyIdempotencyKey, "batch"), message("b", record.PropertyIdempotencyKey, "batch"))
	assert.Equal(t, do(c, Send, batch), do(c, Send, batch))
	pulled := do(c, Pull, pullFrom(orders, 0))
	assert.Equal(t, []string{"a", "b"}, bodiesOf(t, pulled))
	assert.NotContains(t, string(pulled.Records), record.OwnPrefix, "a consumer that sends it on must not be taken for a repeat")
}

func TestACancelPropertyStoresNothingAndTellsItsOutcome(t *testing.T) {
	b := startBroker(t)
	c := b.connect()
	cancels := func(key string, want CancelOutcome, count int64) {
		t.Helper()
		reply := do(c, Send, message("ignored", record.PropertyCancelKey, key))
		assert.Equal(t, SendReply{Cancel: want, OffsetIDs: []string{string(want)}, QueueOffset: count}, reply)
	}
	cancels("paid", NotFound, 0) // nor is there a topic
	for _, key := range []string{"paid", "paid", "unpaid"} {
		do(c, Send, timer(key))
	}
	cancels("paid", Cancelled, 2)
	cancels("paid", Cancelled, 0)
	cancels("unknown", NotFound, 0)

	b.skip(time.Hour)
	c = b.connect()
	assert.Equal(t, []string{"timer"}, bodiesOf(t, do(c, Pull, pullFrom(orders, 0))))
	cancels("unpaid", TooLate, 0)
	assert.EqualValues(t, 1, do(c, ReportTopic, orders.Topic).Total)
}

func TestSendKeysThatCannotWorkAreRefused(t *testing.T) {
	c := startBroker(t).connect()
	for cause, send := range map[string]SendRequest{
		"the limit is 64":     message("a", record.PropertyIdempotencyKey, strings.Repeat("k", 65)),
		"must have the same":  batchOf(message("a", record.PropertyIdempotencyKey, "k"), message("b")),
		"neither be a batch":  batchOf(message("a"), message("b", record.PropertyCancelKey, "k")),
		"nor replace":         timer("k", record.PropertyCancelKey, "k", record.PropertyReplaceKey, "k"),
		"with no space":       message("a", record.PropertyCancelKey, "two keys"),
		"a transactional":     message("a", record.PropertyCancelKey, "k", record.PropertyTransaction, "true", record.PropertyProducerGroup, "shop"),
		"not one of the mess": timer("k", record.PropertyReplaceKey, "other"),
	} {
		refused(c, Send, send, transport.ReplyIllegalMessage, cause)
	}
}
