package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/compose"
)

// messagePrinter is the handler of "tminus consume". It runs once at a time.
type messagePrinter struct {
	out  io.Writer
	json bool
	stop context.CancelFunc

	limit, printed int
	idleLimit      time.Duration
	idle           *time.Timer // nil without --idle
	err            error       // why printing failed
}

func (p *messagePrinter) handle(_ context.Context, m *client.Message) error {
	if p.idle != nil {
		p.idle.Stop() // a slow reader of the output does not make the topic idle
		defer p.idle.Reset(p.idleLimit)
	}
	if p.json {
		p.err = writeJSON(p.out, receivedOf(m))
	} else {
		_, p.err = fmt.Fprintln(p.out, describeMessage(m))
	}
	if p.err != nil {
		p.stop()
		return context.Canceled // which leaves the message for the next consumer
	}
	p.printed++
	if p.printed == p.limit {
		p.stop()
	}
	return nil
}

func describeMessage(m *client.Message) string {
	parts := append([]string{m.Stored.Format(timeLayout)}, labels(m.Tag, m.Keys)...)
	return printable(strings.Join(append(parts, string(m.Body)), "  "))
}

// labels returns whichever of a tag and keys a message has, as NAME=VALUE.
func labels(tag string, keys []string) (parts []string) {
	if tag != "" {
		parts = append(parts, "tag="+tag)
	}
	if len(keys) > 0 {
		parts = append(parts, "keys="+strings.Join(keys, ","))
	}
	return parts
}

// received is one line of the output of "tminus consume --json".
type received struct {
	compose.BrokerFields
	Tag  string   `json:"tag,omitempty"`
	Keys []string `json:"keys,omitempty"`
	content
}

// content is a message's properties and body, for JSON.
type content struct {
	Properties map[string]string `json:"properties,omitempty"`
	Body       *string           `json:"body,omitempty"`
	BodyBase64 []byte            `json:"bodyBase64,omitempty"` // if it is not UTF-8
}

func contentOf(m *client.Message) content {
	if utf8.Valid(m.Body) {
		return content{Properties: m.Properties, Body: new(string(m.Body))}
	}
	return content{Properties: m.Properties, BodyBase64: m.Body}
}

func receivedOf(m *client.Message) received {
	return received{Tag: m.Tag, Keys: m.Keys, content: contentOf(m), BrokerFields: compose.BrokerFields{
		ID: m.ID, OffsetID: m.OffsetID, Topic: m.Topic, Queue: m.Queue, Offset: m.Offset,
		Born: m.Born, Stored: m.Stored, Due: m.Due, Retries: m.Retries, OriginTopic: m.OriginTopic,
	}}
}
