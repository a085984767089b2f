package consume

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tminusmq/tminus/client/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Bounds on settings for which memory is set aside in advance.
const (
	maxConcurrency      = 1 << 16
	maxPrefetchMessages = 1 << 16
)

// ErrGiveUp in a handler's error says that a retry would not help.
var ErrGiveUp = errors.New("give up on this message")

// Delivery is one try at handling a message.
type Delivery struct {
	Record  *record.Record
	Broker  string
	Body    []byte // decompressed, and the handler's to keep
	Retries int
}

// Subscription is a topic and the filter on it.
type Subscription struct {
	Topic string
	Tags  []string // nil matches every tag
	SQL   *string
}

// Config describes a consumer.
type Config struct {
	Group         string
	Subscriptions []Subscription
	Handler       func(context.Context, Delivery) error
	Logger        *slog.Logger

	From     string    // one of transport's From constants
	FromTime time.Time // for [transport.FromTimestamp]

	Orderly    bool
	Broadcast  bool
	OffsetFile string // for Broadcast; empty keeps offsets in memory

	StopIfDenied bool

	Concurrency      int
	MaxRetries       int32
	PrefetchMessages int // per queue
	PrefetchBytes    int // per queue
}

func (c *Config) check() error {
	switch {
	case c.Handler == nil:
		return errors.New("the handler is nil")
	case c.Concurrency < 1 || c.Concurrency > maxConcurrency:
		return fmt.Errorf("the concurrency is %d; give 1 to %d", c.Concurrency, maxConcurrency)
	case c.MaxRetries < 0:
		return fmt.Errorf("the limit of retries is %d; give 0 or more", c.MaxRetries)
	case c.PrefetchMessages < 1 || c.PrefetchMessages > maxPrefetchMessages || c.PrefetchBytes < 1:
		return fmt.Errorf("the prefetch is %d messages and %d bytes; give 1 to %d messages and at least 1 byte",
			c.PrefetchMessages, c.PrefetchBytes, maxPrefetchMessages)
	}
	topics := map[string]bool{}
	for _, s := range c.Subscriptions {
		if err := s.check(); err != nil {
			return err
		}
		if s.Topic == c.retryTopic() {
			return fmt.Errorf("%q is the group's own retry topic, which it reads anyway; leave it out", s.Topic)
		}
		if topics[s.Topic] {
			return fmt.Errorf("the topic %q is named twice; give it one filter that covers both", s.Topic)
		}
		topics[s.Topic] = true
	}
	return transport.CheckGroup(c.Group)
}

func (c *Config) retryTopic() string { return transport.RetryPrefix + c.Group }

func (s Subscription) check() error {
	if s.SQL != nil && strings.TrimSpace(*s.SQL) == "" {
		return errors.New("the SQL filter is empty; leave it out to get every message")
	}
	if s.Tags != nil && len(s.Tags) == 0 {
		return errors.New("the tag filter names no tag; leave it out to get every message")
	}
	for _, tag := range s.Tags {
		if tag == "" || tag == "*" || tag != strings.TrimSpace(tag) || strings.Contains(tag, "||") {
			return fmt.Errorf(`%.40q is not a tag; give each tag by itself, without "||", "*" or spaces at its ends`, tag)
		}
	}
	return transport.CheckTopic(s.Topic)
}

// wire returns s as a heartbeat carries it.
func (s Subscription) wire(version int64) remoting.Subscription {
	w := remoting.Subscription{Topic: s.Topic, FilterKind: transport.FilterTag, Filter: "*", Version: version}
	if s.SQL != nil {
		w.FilterKind, w.Filter = transport.FilterSQL, *s.SQL
	} else if s.Tags != nil {
		w.Filter, w.Tags = strings.Join(s.Tags, " || "), s.Tags
		for _, tag := range s.Tags {
			w.TagHashes = append(w.TagHashes, json.Number(strconv.Itoa(int(codec.JavaHash(tag)))))
		}
	}
	return w
}

// matchesTag repeats the broker's work, because RocketMQ compares only hashes.
func matchesTag(s remoting.Subscription, r *record.Record) bool {
	return len(s.Tags) == 0 || slices.Contains(s.Tags, r.Properties.Get(record.PropertyTags))
}
