package compose

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tminusmq/tminus/internal/millis"
	"github.com/tminusmq/tminus/transport/record"
)

// The limits of every broker. Its maxMessageSize may set a lower one for bodies.
const (
	MaxBodyBytes           = record.MaxBodyBytes
	maxPropertiesBytes     = 31_743 // it keeps the rest for what it adds
	maxIdempotencyKeyBytes = 64
)

// Message is a message as the application describes it, not yet checked.
type Message struct {
	Body       []byte
	Tag        string
	Keys       []string
	Properties map[string]string
	Replace    *string // the key whose pending messages it takes the place of

	// At most one of these may be set.
	Level *int
	After *time.Duration
	At    *time.Time

	OrderKey       string
	IdempotencyKey string
}

// delayed reports whether m asks for any delay. A time in the past counts:
// only the broker's clock can tell.
func (m *Message) delayed() bool { return m.timed() || m.Level != nil && *m.Level > 0 }

// timed reports whether m needs a broker that has timers.
func (m *Message) timed() bool { return m.At != nil || m.After != nil && *m.After > 0 }

// encode checks m and returns its properties.
func (m *Message) encode(uniqueKey string) (record.Properties, error) {
	switch {
	case len(m.Body) == 0:
		return "", errors.New("the body is empty; give it at least one byte")
	case len(m.Body) > MaxBodyBytes:
		return "", fmt.Errorf("the body has %d bytes; the limit is %d", len(m.Body), MaxBodyBytes)
	case strings.Contains(m.Tag, "||") || m.Tag != strings.TrimSpace(m.Tag):
		return "", fmt.Errorf(`no filter could match the tag %.40q; leave out "||" and spaces at its ends`, m.Tag)
	}
	keys, pairs := m.Keys, [][2]string{{record.PropertyUniqueKey, uniqueKey}}
	if m.Replace != nil {
		pairs = append(pairs, [2]string{record.PropertyReplaceKey, *m.Replace})
		if !slices.Contains(keys, *m.Replace) {
			keys = append(slices.Clip(keys), *m.Replace)
		}
	}
	for _, key := range keys {
		if err := CheckKey(key); err != nil {
			return "", err
		}
	}
	if m.Tag != "" {
		pairs = append(pairs, [2]string{record.PropertyTags, m.Tag})
	}
	if len(keys) > 0 {
		pairs = append(pairs, [2]string{record.PropertyKeys, strings.Join(keys, " ")})
	}
	if name, value, err := m.delay(); err != nil {
		return "", err
	} else if m.delayed() {
		pairs = append(pairs, [2]string{name, strconv.FormatInt(value, 10)})
	}
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		if record.IsTimerProperty(name) {
			return "", fmt.Errorf("the property name %q belongs to the protocol; give the message a delay or a due time instead", name)
		}
		if record.IsSystemProperty(name) {
			return "", fmt.Errorf("the property name %q belongs to the protocol; choose another", name)
		}
		pairs = append(pairs, [2]string{name, m.Properties[name]})
	}
	return joinProperties(pairs)
}

// CheckKey returns an error unless a message can have key as a business key.
func CheckKey(key string) error {
	if key == "" || strings.Contains(key, " ") {
		return fmt.Errorf("the key %.40q is not one word; give each key by itself, with no space in it", key)
	}
	return nil
}

// delay returns the property that holds m's delay.
func (m *Message) delay() (name string, value int64, err error) {
	switch {
	case m.Level != nil && (m.After != nil || m.At != nil) || m.After != nil && m.At != nil:
		return "", 0, errors.New("it has more than one of a level, a delay and a due time; keep one")
	case m.Level != nil:
		if *m.Level < 0 {
			return "", 0, fmt.Errorf("the delay level is %d; levels start at 1, and 0 is no delay", *m.Level)
		}
		return record.PropertyDelayLevel, min(int64(*m.Level), math.MaxInt32), nil
	case m.After != nil:
		return record.PropertyDelayMillis, millis.Delay(*m.After), nil
	case m.At != nil:
		value, err = millis.Due(*m.At)
		return record.PropertyDueMillis, value, err
	default:
		return "", 0, nil
	}
}

func joinProperties(pairs [][2]string) (record.Properties, error) {
	var joined strings.Builder
	for _, pair := range pairs {
		name, value := pair[0], pair[1]
		if name == "" || value == "" {
			return "", fmt.Errorf("the property %.40q=%.40q lacks a name or a value, and would be dropped; leave it out", name, value)
		}
		if strings.ContainsAny(name, "\x01\x02") || strings.ContainsAny(value, "\x01\x02") || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return "", fmt.Errorf("the property %.40q=%.40q is not UTF-8 free of the bytes 1 and 2; encode it, or put it in the body", name, value)
		}
		joined.WriteString(string(record.Properties("").With(name, value)))
		if joined.Len() > maxPropertiesBytes {
			return "", fmt.Errorf("the tag, keys and properties take more than %d bytes; move some into the body", maxPropertiesBytes)
		}
	}
	return record.Properties(joined.String()), nil
}
