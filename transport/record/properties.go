package record

import (
	"fmt"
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
	PropertyTransaction   = "TRAN_MSG"                // "true" in the send of a half message
	PropertyProducerGroup = "PGROUP"                  // whom to ask about a half message
	PropertyCheckTimes    = "TRANSACTION_CHECK_TIMES" // which check-back this is, from 1

	// PropertyCheckImmunity lets a producer put off the first check, in seconds.
	PropertyCheckImmunity = "CHECK_IMMUNITY_TIME_IN_SECONDS"

	PropertyDelaySeconds = "TIMER_DELAY_SEC"
	PropertyDelayMillis  = "TIMER_DELAY_MS"
	PropertyDueMillis    = "TIMER_DELIVER_MS"   // a Unix time
	PropertyStartMillis  = "__STARTDELIVERTIME" // the same, in code written for hosted RocketMQ

	PropertyWait    = "WAIT" // whether a send waits for the disk, as all do here
	PropertyRegion  = "MSG_REGION"
	PropertyTraceOn = "TRACE_ON"

	// Stock consumers add these to each message that they receive.
	PropertyMinOffset    = "MIN_OFFSET"
	PropertyMaxOffset    = "MAX_OFFSET"
	PropertyConsumeStart = "CONSUME_START_TIME"

	// PropertyReplaceKey is tminus's own. It names one of the message's business
	// keys: the topic's pending messages with that key are cancelled in the same step.
	PropertyReplaceKey = "TMINUS_REPLACE_KEY"
)

// These are tminus's own too, and like [PropertyReplaceKey] they are not stored.
const (
	PropertyIdempotencyKey = "TMINUS_IDEMPOTENCY_KEY" // makes a repeated send one message
	PropertyCancelKey      = "TMINUS_CANCEL_KEY"      // makes the send a cancel of that business key
)

// OwnPrefix begins the name of each property that is tminus's own.
const OwnPrefix = "TMINUS_"

// IsSendKey reports whether a name is one of the three by which a stock producer steers its send.
func IsSendKey(name string) bool {
	return name == PropertyReplaceKey || name == PropertyIdempotencyKey || name == PropertyCancelKey
}

// PropertyResent is tminus's own. It holds the Unix time, in milliseconds, at
// which a dead letter was sent again, and stays on through later retries.
const PropertyResent = "TMINUS_RESENT"

// These are tminus's own too, on the occurrences of a recurring schedule.
const (
	PropertySchedule = "TMINUS_SCHEDULE" // its name
	PropertySkipped  = "TMINUS_SKIPPED"  // how many it skipped just before this one, if any
)

// Region is RocketMQ's default value of [PropertyRegion]. Clients trace only what has one.
const Region = "DefaultRegion"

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
		for rest := string(p); rest != ""; {
			var pair string
			pair, rest = cutAt(rest, valueEnd[0])
			name, value := cutAt(pair, nameEnd[0])
			if name != "" && value != "" && !yield(name, value) {
				return
			}
		}
	}
}

// cutAt is [strings.Cut] for one byte, which is much quicker.
func cutAt(s string, separator byte) (before, after string) {
	if i := strings.IndexByte(s, separator); i >= 0 {
		return s[:i], s[i+1:]
	}
	return s, ""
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
		pair, _ := cutAt(string(p[from:]), valueEnd[0])
		if n, v := cutAt(pair, nameEnd[0]); n == name && v != "" {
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
	return p.Rewrite(func(string) bool { return true }, name, value)
}

// Without returns p less the named properties.
func (p Properties) Without(names ...string) Properties {
	var out strings.Builder
	out.Grow(len(p) + len(valueEnd))
	for name, value := range p.All() {
		if !slices.Contains(names, name) {
			writeProperty(&out, name, value)
		}
	}
	return Properties(out.String())
}

// Rewrite returns the properties whose names keep accepts, with one more set.
func (p Properties) Rewrite(keep func(name string) bool, setName, setValue string) Properties {
	var out strings.Builder
	out.Grow(len(p) + len(valueEnd) + len(setName) + len(nameEnd) + len(setValue) + len(valueEnd))
	for name, value := range p.All() {
		if name != setName && keep(name) {
			writeProperty(&out, name, value)
		}
	}
	writeProperty(&out, setName, setValue)
	return Properties(out.String())
}

func writeProperty(out *strings.Builder, name, value string) {
	out.WriteString(name)
	out.WriteString(nameEnd)
	out.WriteString(value)
	out.WriteString(valueEnd)
}

// PropertiesBuilder makes properties of text that has not been checked.
type PropertiesBuilder struct{ out strings.Builder }

// Add adds a property, unless its value is empty.
func (b *PropertiesBuilder) Add(name, value string) error {
	if name == "" || strings.ContainsAny(name, nameEnd+valueEnd) || strings.ContainsAny(value, nameEnd+valueEnd) {
		return fmt.Errorf("the property %.100q has no name, or contains the byte 1 or 2, which separate properties", name)
	}
	if value != "" {
		writeProperty(&b.out, name, value)
	}
	return nil
}

// Properties returns what has been added.
func (b *PropertiesBuilder) Properties() Properties { return Properties(b.out.String()) }

// Keys yields the business keys.
func (p Properties) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := p.Get(PropertyKeys); rest != ""; {
			var key string
			if key, rest = cutAt(rest, ' '); key != "" && !yield(key) {
				return
			}
		}
	}
}

// CountKeys returns how many business keys there are.
func (p Properties) CountKeys() (count int) {
	for range p.Keys() {
		count++
	}
	return count
}
