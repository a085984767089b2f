package core

import (
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// storedProperties returns what is kept of a sent message's properties. Every
// send passes through here, so it reads them once and allocates once.
//
// The region is the one thing that it adds. Java's consumers drop the trace of a
// message that has none, and a pull is a plain copy of what is stored.
func storedProperties(sent record.Properties, delay command.Delay, isRetry bool) record.Properties {
	return sent.Rewrite(func(name string) bool {
		switch name {
		// A consumer that sends the message on must not delay, replace or be taken for a repeat by accident.
		case record.PropertyDelayLevel, record.PropertyDelaySeconds, record.PropertyDelayMillis,
			record.PropertyReplaceKey, record.PropertyIdempotencyKey, record.PropertyRealTopic, record.PropertyRealQueue:
			return false

		// Apply writes the time at which a timer was due in the end. A retry is
		// the same message again, and keeps the time of its first delivery.
		case record.PropertyDueMillis:
			return isRetry
		case record.PropertyStartMillis:
			return isRetry || delay.AtMillis > 0

		// Only a half message has these, and it gets them anew.
		case record.PropertyTransaction, record.PropertyProducerGroup, record.PropertyCheckTimes:
			return false

		// Not worth their bytes: clients take the first two for true if they are
		// absent, and consumers write the others anew at each delivery.
		case record.PropertyWait, record.PropertyTraceOn,
			record.PropertyMinOffset, record.PropertyMaxOffset, record.PropertyConsumeStart:
			return false
		}
		return true
	}, record.PropertyRegion, record.Region)
}

func isRetryTopic(topic string) bool { return strings.HasPrefix(topic, transport.RetryPrefix) }
