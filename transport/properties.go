package transport

import (
	"iter"
	"slices"
	"strings"
)

// Names of properties that have a meaning in the protocol.
const (
	PropertyTags          = "TAGS"
	PropertyKeys          = "KEYS" // business keys, separated by spaces
	PropertyUniqueKey     = "UNIQ_KEY"
	PropertyDelayLevel    = "DELAY"
	PropertyRealTopic     = "REAL_TOPIC" // where a parked message is going
	PropertyRealQueue     = "REAL_QID"
	PropertyRetryTopic    = "RETRY_TOPIC" // where a retry or dead letter came from
	PropertyOriginID      = "ORIGIN_MESSAGE_ID"
	PropertyTransaction   = "TRAN_MSG" // "true" on a half message
	PropertyProducerGroup = "PGROUP"   // whom to ask about a half message

	// PropertyReplaceKey is tminus's own. It names one of the message's business
	// keys: the topic's pending messages with that key are cancelled in the same step.
	PropertyReplaceKey = "TMINUS_REPLACE_KEY"
)

const (
	// MaxPropertiesBytes is the most that a record's length field can say.
	MaxPropertiesBytes = 1<<15 - 1

	nameEnd  = "\x01"
	valueEnd = "\x02"
)

// Properties is a message's properties in their wire form. That form has no
// escapes, so names and values must not contain the bytes 1 and 2.
type Properties string

// All yields the properties in order. Like the Java client, it skips those
// that lack a name or a value.
func (p Properties) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for pair := range strings.SplitSeq(string(p), valueEnd) {
			name, value, _ := strings.Cut(pair, nameEnd)
			if name != "" && value != "" && !yield(name, value) {
				return
			}
		}
	}
}

// Lookup returns a property's value. If the name repeats, the last one counts,
// as it does in the map that a client builds.
func (p Properties) Lookup(name string) (value string, ok bool) {
	// Most names that are asked for are absent, and a search is the quickest way to know.
	for from := 0; name != ""; from++ {
		found := strings.Index(string(p[from:]), name)
		if found < 0 {
			break
		}
		from += found
		if from > 0 && p[from-1] != valueEnd[0] {
			continue
		}
		pair, _, _ := strings.Cut(string(p[from:]), valueEnd)
		if n, v, _ := strings.Cut(pair, nameEnd); n == name && v != "" {
			value, ok = v, true
		}
	}
	return value, ok
}

// Get returns a property's value, or "" if it is absent.
func (p Properties) Get(name string) string {
	value, _ := p.Lookup(name)
	return value
}

// With returns p with one property set.
func (p Properties) With(name, value string) Properties {
	return p.Without(name) + Properties(name+nameEnd+value+valueEnd)
}

// Without returns p less the named properties.
func (p Properties) Without(names ...string) Properties {
	var kept strings.Builder
	kept.Grow(len(p) + len(valueEnd))
	for name, value := range p.All() {
		if !slices.Contains(names, name) {
			kept.WriteString(name)
			kept.WriteString(nameEnd)
			kept.WriteString(value)
			kept.WriteString(valueEnd)
		}
	}
	return Properties(kept.String())
}

// Keys yields the business keys.
func (p Properties) Keys() iter.Seq[string] {
	return strings.FieldsFuncSeq(p.Get(PropertyKeys), func(c rune) bool { return c == ' ' })
}

// CountKeys returns how many business keys there are.
func (p Properties) CountKeys() (count int) {
	for range p.Keys() {
		count++
	}
	return count
}
