package remoting

import (
	"encoding/json"
	"fmt"
	"regexp"
)

var bareIntegerKey = regexp.MustCompile(`([{,])\s*(-?\d+)\s*:`)

// DecodeReply reads a reply's JSON body, or the near-JSON in which RocketMQ
// writes a map with integer keys: {0:"address"}.
func DecodeReply[T any](reply *Frame, body *T) error {
	text := reply.Body
	if !json.Valid(text) {
		text = bareIntegerKey.ReplaceAll(text, []byte(`$1"$2":`))
	}
	if err := json.Unmarshal(text, body); err != nil {
		return fmt.Errorf("the server's reply is not the JSON that was expected: %w", err)
	}
	return nil
}
