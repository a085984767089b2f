package client

import (
	"time"

	"github.com/tminusmq/tminus/internal/compose"
	"github.com/tminusmq/tminus/internal/millis"
)

// SendOption describes a message beyond its body. A message takes at most one
// of [Level], [After] and [At].
type SendOption interface{ applyToMessage(*compose.Message) }

type sendOption func(*compose.Message)

func (o sendOption) applyToMessage(m *compose.Message) { o(m) }

func newMessage(body []byte, options []SendOption) compose.Message {
	m := compose.Message{Body: body}
	for _, option := range options {
		option.applyToMessage(&m)
	}
	return m
}

// Level delays a message by one of the broker's delay levels. By default
// levels 1 to 18 are 1s 5s 10s 30s 1m 2m 3m 4m 5m 6m 7m 8m 9m 10m 20m 30m 1h
// 2h. Level 0 is no delay, and a level above the table means the highest.
func Level(level int) SendOption {
	return sendOption(func(m *compose.Message) { m.Level = &level })
}

// When is a due time, for a send or for [Client.Move]: [After] or [At].
type When interface {
	SendOption
	// millis returns it as a delay or as a Unix time. The other is 0.
	millis() (after, at int64, err error)
}

type delay time.Duration

func (d delay) applyToMessage(m *compose.Message) { m.After = new(time.Duration(d)) }

func (d delay) millis() (after, at int64, err error) {
	return millis.Delay(time.Duration(d)), 0, nil
}

type instant time.Time

func (t instant) applyToMessage(m *compose.Message) { m.At = new(time.Time(t)) }

func (t instant) millis() (after, at int64, err error) {
	at, err = millis.Due(time.Time(t))
	return 0, at, err
}

// After delays a message by d, from when the broker accepts it and by the
// broker's clock. Zero or less is no delay.
func After(d time.Duration) When { return delay(d) }

// At delays a message until t by the broker's clock. A time in the past
// delivers it at once. The zero time is refused as a likely mistake, and so is
// one in the early 1970s, which is what seconds make if taken for milliseconds.
func At(t time.Time) When { return instant(t) }

// Tag gives a message the label that [MatchTags] selects by.
func Tag(tag string) SendOption {
	return sendOption(func(m *compose.Message) { m.Tag = tag })
}

// Keys adds business keys, such as an order's number, by which
// [Client.LookupKey] and [ByKey] find the message. A key has no spaces.
func Keys(keys ...string) SendOption {
	return sendOption(func(m *compose.Message) { m.Keys = append(m.Keys, keys...) })
}

// Replace adds key to the message's [Keys], and cancels the topic's pending
// messages that have it, in the same step as the send. The message is stored
// even if there are none; [Receipt.Replaced] tells. RocketMQ would cancel
// nothing, so there the send is refused with [ErrUnsupported].
//
// With several Raft groups, those that the message does not go to cancel theirs
// just before, so all must be up. If the send then fails, it is with [ErrUnknown].
func Replace(key string) SendOption {
	return sendOption(func(m *compose.Message) { m.Replace = &key })
}

// Property sets a property that consumers see and [MatchSQL] can test. Neither
// its name nor its value may be empty, and the protocol's own names are refused.
func Property(name, value string) SendOption {
	return sendOption(func(m *compose.Message) {
		if m.Properties == nil {
			m.Properties = map[string]string{}
		}
		m.Properties[name] = value
	})
}

// OrderKey keeps the messages that share key in order: they go to one queue,
// the one that Java's SelectMessageQueueByHash picks for that string, and each
// is sent only when the one before it is acknowledged. If one fails, those that
// wait behind it are refused. An [Orderly] consumer handles them in that order.
//
// A key changes its queue when the topic's number of queues changes, as it does
// when a Raft group is added or closed. While its Raft group is down, a send waits.
func OrderKey(key string) SendOption {
	return sendOption(func(m *compose.Message) { m.OrderKey = key })
}

// IdempotencyKey makes it safe for the application to repeat a send, even from
// another process. For 10 minutes, a send to the same topic with the same key
// stores nothing and returns the first one's receipt. A key has up to 64 bytes.
//
// The client's own retries need no such option. RocketMQ ignores the key.
func IdempotencyKey(key string) SendOption {
	return sendOption(func(m *compose.Message) { m.IdempotencyKey = key })
}
