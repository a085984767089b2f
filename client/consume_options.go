package client

import (
	"math"
	"time"

	"github.com/tminusmq/tminus/client/internal/consume"
	"github.com/tminusmq/tminus/transport"
)

// ConsumeOption configures [Client.Consume]. Of two that set the same thing,
// the later one counts.
type ConsumeOption interface{ applyToConsumer(*consumeSettings) }

type consumeSettings struct {
	consume.Config
	limitsRetries bool
}

type consumeOption func(*consumeSettings)

func (o consumeOption) applyToConsumer(s *consumeSettings) { o(s) }

// Filter selects messages, in the broker. As a [ConsumeOption] it applies to
// the topic that Consume names. The zero Filter selects all.
type Filter struct {
	tags []string
	sql  *string
}

// MatchTags selects the messages whose [Tag] is exactly one of tags.
func MatchTags(tags ...string) Filter { return Filter{tags: append([]string{}, tags...)} }

// MatchSQL selects the messages whose properties satisfy an expression in
// RocketMQ's SQL92 dialect, such as "region = 'eu' AND total > 100".
func MatchSQL(expression string) Filter { return Filter{sql: &expression} }

func (f Filter) on(topic string) consume.Subscription {
	return consume.Subscription{Topic: topic, Tags: f.tags, SQL: f.sql}
}

func (f Filter) applyToConsumer(s *consumeSettings) {
	s.Subscriptions[0] = f.on(s.Subscriptions[0].Topic)
}

// AndTopic passes one more topic's messages to the same handler.
func AndTopic(topic string, filter Filter) ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.Subscriptions = append(s.Subscriptions, filter.on(topic)) })
}

// FromLast starts a new group at what has arrived from two minutes before it
// joined. A broadcast starts at what arrives from now on.
// A group that has committed an offset always goes on from there.
func FromLast() ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.From = transport.FromLastOffset })
}

// FromTime starts a new group at the first message stored at or after t.
// A group that has committed an offset always goes on from there.
func FromTime(t time.Time) ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.From, s.FromTime = transport.FromTimestamp, t })
}

// Orderly handles each queue's messages one at a time and in order, under a
// lock that keeps the group's other members off that queue. A message that
// fails is retried in place and holds up its queue, for ever unless
// [MaxRetries] is given. See [OrderKey].
func Orderly() ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.Orderly = true })
}

// Broadcast passes every message to this consumer, whatever others there are.
// Its offsets are kept in offsetFile, which no other consumer may use, or only
// in memory if that is empty. A message that fails is retried in place; when
// its retries are used up it is logged and passed over.
func Broadcast(offsetFile string) ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.Broadcast, s.OffsetFile = true, offsetFile })
}

// Concurrency limits the handlers that run at once. The default is 20.
func Concurrency(handlers int) ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.Concurrency = handlers })
}

// MaxRetries limits how often a message is retried before it goes to the
// dead-letter topic, which is "%DLQ%" and the group's name. The default is 16.
// The n-th retry waits for delay level n+2: by default 10s, 30s, 1m and so on.
//
// Attempts that [Client.ChangePolicy] has set take its place, except for [Orderly] and [Broadcast].
func MaxRetries(retries int) ConsumeOption {
	return consumeOption(func(s *consumeSettings) {
		s.MaxRetries, s.limitsRetries = int32(max(math.MinInt32, min(retries, math.MaxInt32))), true
	})
}

// Prefetch limits how far the consumer reads ahead in each queue: in messages
// from the oldest unfinished one, and in bytes of unfinished ones. The defaults
// are 1,024 and 8 MiB. A single message may exceed the bytes.
func Prefetch(messages, bytes int) ConsumeOption {
	return consumeOption(func(s *consumeSettings) { s.PrefetchMessages, s.PrefetchBytes = messages, bytes })
}
