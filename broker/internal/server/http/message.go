package http

import (
	"cmp"
	"net/http"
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
	found, body, err := r.namedMessage()
	if err != nil {
		return content{}, err
	}
	return contentOf(&found, body), nil
}

// downloadBody sends all of a body, as a file that no browser will display.
func (s *Server) downloadBody(w http.ResponseWriter, r *http.Request) {
	request, cancel := s.newRequest(w, r, callTimeout)
	defer cancel()
	found, body, err := request.namedMessage()
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="`+found.ID()+`.bin"`) // an offset id is hexadecimal
	_, _ = w.Write(body)                                                               // if the caller has gone, nobody is left to tell
}

// namedMessage returns the record that the path names, and its body as the producer gave it.
func (r *request) namedMessage() (found record.Record, body []byte, _ error) {
	topic, err := r.topicName()
	if err != nil {
		return found, nil, err
	}
	id := r.PathValue("id")
	if found, err = r.lookUp(topic, id); err != nil {
		return found, nil, describe(err, "look up %.60q in %q", id, topic)
	}
	body, err = compression.Body(&found, compression.MaxBodyBytes)
	return found, body, err
}

func contentOf(r *record.Record, body []byte) content {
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
	return c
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
