package compose

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/internal/duration"
)

// Envelope is all of a message but its body, from flags or from JSON.
type Envelope struct {
	Tag            string            `json:"tag"`
	Keys           []string          `json:"keys"`
	Properties     map[string]Scalar `json:"properties"`
	Level          *int              `json:"level"`
	After          NonEmpty          `json:"after"`
	At             NonEmpty          `json:"at"`
	Replace        NonEmpty          `json:"replace"`
	OrderKey       NonEmpty          `json:"orderKey"`
	IdempotencyKey NonEmpty          `json:"idempotencyKey"`
}

// NonEmpty is a string that a line may leave out or give as null, but not as "".
// That is what an unset variable leaves in a template, and to ignore it would
// deliver a message early, twice or out of order.
type NonEmpty string

// emptyString is what a [json.UnmarshalTypeError] calls the value "". Only that
// type of error is given the name of its field by the decoder.
const emptyString = "empty string"

func (s *NonEmpty) UnmarshalJSON(text []byte) error {
	if string(text) == `""` {
		return &json.UnmarshalTypeError{Value: emptyString, Type: reflect.TypeFor[NonEmpty]()}
	}
	return json.Unmarshal(text, (*string)(s))
}

// Scalar is a property's value: a JSON string, or a number or boolean as it is
// written. Null leaves it empty.
type Scalar string

func (s *Scalar) UnmarshalJSON(text []byte) error {
	switch text[0] {
	case '{', '[':
		return errors.New("a property's value must be a string, a number or a boolean")
	case '"', 'n':
		return json.Unmarshal(text, (*string)(s))
	default:
		*s = Scalar(text)
		return nil
	}
}

// delays counts the ways in which e asks for a delay.
func (e Envelope) delays() (count int) {
	for _, given := range []bool{e.Level != nil, e.After != "", e.At != ""} {
		if given {
			count++
		}
	}
	return count
}

// over returns e, completed from defaults.
func (e Envelope) over(defaults Envelope) Envelope {
	if e.delays() == 0 {
		e.Level, e.After, e.At = defaults.Level, defaults.After, defaults.At
	}
	if e.Keys == nil {
		e.Keys = defaults.Keys
	}
	e.Tag, e.OrderKey = cmp.Or(e.Tag, defaults.Tag), cmp.Or(e.OrderKey, defaults.OrderKey)
	properties := map[string]Scalar{}
	maps.Copy(properties, defaults.Properties)
	maps.Copy(properties, e.Properties)
	for name, value := range e.Properties {
		if value == "" {
			delete(properties, name) // the protocol's only way to say null
		}
	}
	e.Properties = properties
	return e
}

// Message returns the message that has e and a body. parseTime reads a due time,
// since only the caller knows what one without a zone would mean.
func (e Envelope) Message(body []byte, parseTime func(string) (time.Time, error)) (Message, error) {
	m := Message{
		Body: body, Tag: e.Tag, Keys: e.Keys, Level: e.Level, Properties: make(map[string]string, len(e.Properties)),
		OrderKey: string(e.OrderKey), IdempotencyKey: string(e.IdempotencyKey),
	}
	for name, value := range e.Properties {
		m.Properties[name] = string(value)
	}
	if e.Replace != "" {
		m.Replace = new(string(e.Replace))
	}
	var err error
	switch {
	case e.delays() > 1:
		err = errors.New(`give only one of "level", "after" and "at"`)
	case e.Level != nil && *e.Level < 0:
		err = fmt.Errorf("the level is %d; levels start at 1, and 0 is no delay", *e.Level)
	case e.After != "":
		m.After = new(time.Duration)
		*m.After, err = duration.Parse(string(e.After))
	case e.At != "":
		m.At = new(time.Time)
		*m.At, err = parseTime(string(e.At))
	}
	return m, err
}

// jsonMessage is one line of the input of "tminus send --json", or one message of the HTTP API.
type jsonMessage struct {
	Envelope
	Body       json.RawMessage `json:"body"`
	BodyBase64 []byte          `json:"bodyBase64"`

	// A line that "tminus consume" wrote has these too. They say where the
	// message was, and are ignored.
	BrokerFields
}

// ParseJSON returns a message's body, and its envelope completed from defaults. It refuses a
// field that it does not know: to ignore a misspelt "after" would deliver a message early.
func ParseJSON(line []byte, defaults Envelope) ([]byte, Envelope, error) {
	var m jsonMessage
	if !utf8.Valid(line) {
		return nil, defaults, errors.New(`it is not UTF-8; convert the input, or put binary bodies in "bodyBase64"`)
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil || bytes.TrimSpace(line)[0] != '{' {
		return nil, defaults, fmt.Errorf(`it is not one whole JSON object (%w); write one on each line, as "jq -c" does`,
			cmp.Or(err, errors.New("it does not start with a brace")))
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return nil, defaults, explainJSON(err)
	}
	if m.OffsetID == "" && m.BrokerFields != (BrokerFields{}) {
		return nil, defaults, errors.New(`a message cannot choose its "topic", "id", "queue", "due" or the like; leave them out, and give a time as "at"`)
	}
	body, err := m.body()
	return body, m.over(defaults), err
}

// body returns a string's text, or any other JSON value as it is written.
func (m *jsonMessage) body() ([]byte, error) {
	hasText := len(m.Body) > 0 && string(m.Body) != "null"
	switch {
	case hasText == (m.BodyBase64 != nil):
		return nil, errors.New(`it must have either "body" or "bodyBase64"`)
	case !hasText:
		return m.BodyBase64, nil
	case m.Body[0] != '"':
		return m.Body, nil
	}
	var text string
	err := json.Unmarshal(m.Body, &text)
	return []byte(text), err
}

// explainJSON words a decoder's error in terms of the input, not of Go's types.
func explainJSON(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		if wrong.Value == emptyString {
			return fmt.Errorf("%q is empty; give it a value, or leave it out", field)
		}
		return fmt.Errorf(`%q cannot be this JSON %s; write it as in {"body":"hi","tag":"a","keys":["k"],"level":2,"after":"30s"}`, field, wrong.Value)
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return fmt.Errorf(`the field %.40s is unknown; "tminus send --help" lists the fields, and your own go in "body" or "properties"`, field)
	}
	return err
}

// BrokerFields is what the broker says of a message, and a sender cannot.
type BrokerFields struct {
	ID          string    `json:"id"`
	OffsetID    string    `json:"offsetId"`
	Topic       string    `json:"topic"`
	Queue       int       `json:"queue"`
	Offset      int64     `json:"offset"`
	Born        time.Time `json:"born"`
	Stored      time.Time `json:"stored"`
	Due         time.Time `json:"due,omitzero"`
	Retries     int       `json:"retries,omitempty"`
	OriginTopic string    `json:"originTopic,omitempty"`
}
