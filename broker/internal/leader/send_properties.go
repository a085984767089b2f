package leader

import (
	"strings"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
)

// storedProperties returns what is kept of a sent message's properties. Every
// send passes through here, so it reads them once and allocates once.
//
// The region is the one thing that it adds. Java's consumers drop the trace of a
// message that has none, and a pull is a plain copy of what is stored.
func storedProperties(sent transport.Properties, delay fsm.Delay, isRetry bool) transport.Properties {
	return sent.Rewrite(func(name string) bool {
		switch name {
		// A consumer that sends the message on must not delay or replace again by accident.
		case transport.PropertyDelayLevel, transport.PropertyDelaySeconds, transport.PropertyDelayMillis,
			transport.PropertyReplaceKey, transport.PropertyRealTopic, transport.PropertyRealQueue:
			return false

		// Apply writes the time at which a timer was due in the end. A retry is
		// the same message again, and keeps the time of its first delivery.
		case transport.PropertyDueMillis:
			return isRetry
		case transport.PropertyStartMillis:
			return isRetry || delay.AtMillis > 0

		// Only a half message has these, and it gets them anew.
		case transport.PropertyTransaction, transport.PropertyProducerGroup, transport.PropertyCheckTimes:
			return false

		// Not worth their bytes: clients take the first two for true if they are
		// absent, and consumers write the others anew at each delivery.
		case transport.PropertyWait, transport.PropertyTraceOn,
			transport.PropertyMinOffset, transport.PropertyMaxOffset, transport.PropertyConsumeStart:
			return false
		}
		return true
	}, transport.PropertyRegion, transport.Region)
}

func isRetryTopic(topic string) bool { return strings.HasPrefix(topic, transport.RetryPrefix) }
