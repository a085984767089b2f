package record

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// systemProperties steer brokers and stock clients, or are added by them.
var systemProperties = []string{
	PropertyTags, PropertyKeys, PropertyUniqueKey, PropertyDelayLevel,
	PropertyRealTopic, PropertyRealQueue, PropertyRetryTopic, PropertyOriginID,
	PropertyTransaction, PropertyProducerGroup, PropertyReplaceKey, PropertyIdempotencyKey, PropertyCancelKey, PropertyResent,
	PropertyWait, PropertyRegion, PropertyTraceOn, PropertyCheckTimes,
	PropertyMinOffset, PropertyMaxOffset, PropertyConsumeStart,
	"CLUSTER", "RECONSUME_TIME", "MAX_RECONSUME_TIMES", "DLQ_ORIGIN_TOPIC", "DLQ_ORIGIN_MESSAGE_ID",
}

// IsSystemProperty reports whether a name belongs to the protocol and not to
// the application.
func IsSystemProperty(name string) bool {
	return slices.Contains(systemProperties, name) || IsTimerProperty(name)
}

// IsTimerProperty reports whether a name belongs to a delay that is not a level.
func IsTimerProperty(name string) bool {
	return strings.HasPrefix(name, "TIMER_") || name == PropertyStartMillis
}

// ParseDue reads a [PropertyDueMillis], and returns zero for what is not a due time.
// RocketMQ passes on any text that a producer sets beside a level.
func ParseDue(text string) time.Time {
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil || millis <= 0 || time.UnixMilli(millis).Year() > 9999 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
