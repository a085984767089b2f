package console

import (
	"net/http"
	"time"
	"unicode/utf8"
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

func (a api) message(r *http.Request) (content, error) {
	m, err := a.client.Lookup(r.Context(), r.PathValue("topic"), r.PathValue("id"))
	if err != nil {
		return content{}, err
	}
	c := content{ID: m.ID, Tag: m.Tag, Keys: m.Keys, Properties: m.Properties, Due: m.Due}
	c.setBody(m.Body)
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
