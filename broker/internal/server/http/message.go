package http

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/internal/compression"
	"github.com/tminusmq/tminus/transport/record"
)

// maxBodyBytes is how much of a message's body is shown.
const maxBodyBytes = 64 << 10

// content is what a producer put in a message.
type content struct {
	ID         string            `json:"id"`
	Tag        string            `json:"tag,omitempty"`
	Keys       []string          `json:"keys,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`

	Due time.Time `json:"due,omitzero"` // of a delivered timer

	// The start of the body is in one of these: Text if the body is UTF-8.
	Text   string `json:"text,omitempty"`
	Base64 []byte `json:"base64,omitempty"`

	BodyBytes int  `json:"bodyBytes"`
	Truncated bool `json:"truncated"`
}

func (r *request) message() (content, error) {
	topic, err := r.topicName()
	if err != nil {
		return content{}, err
	}
	id := r.PathValue("id")
	found, err := r.lookUp(topic, id)
	if err != nil {
		return content{}, describe(err, "look up %.60q in %q", id, topic)
	}
	return contentOf(&found)
}

func contentOf(r *record.Record) (content, error) {
	body, err := compression.Body(r, compression.MaxBodyBytes)
	if err != nil {
		return content{}, err
	}
	p := r.Properties
	c := content{
		ID:  cmp.Or(p.Get(record.PropertyUniqueKey), p.Get(record.PropertyOriginID), r.ID()),
		Tag: p.Get(record.PropertyTags), Keys: slices.Collect(p.Keys()), Properties: map[string]string{},
		Due: record.ParseDue(p.Get(record.PropertyDueMillis)),
	}
	for name, value := range p.All() {
		if !record.IsSystemProperty(name) {
			c.Properties[name] = value
		}
	}
	c.setBody(body)
	return c, nil
}

func (c *content) setBody(body []byte) {
	end := min(len(body), maxBodyBytes)
	c.BodyBytes, c.Truncated = len(body), end < len(body)
	if !utf8.Valid(body) {
		c.Base64 = body[:end]
		return
	}
	for end < len(body) && !utf8.RuneStart(body[end]) {
		end--
	}
	c.Text = string(body[:end])
}
