package transport

import (
	"fmt"
	"strings"
)

// Topics and prefixes that have a meaning in the protocol.
const (
	// TemplateTopic lends its route to a producer whose topic does not exist yet.
	TemplateTopic = "TBW102"
	// ScheduleTopic parks delayed messages: level L in queue L-1.
	ScheduleTopic = "SCHEDULE_TOPIC_XXXX"
	// TimerTopic parks the delayed messages that are not in a level's queue.
	TimerTopic = "rmq_sys_wheel_timer"
	// TraceTopic takes the records of clients that have tracing switched on.
	TraceTopic = "RMQ_SYS_TRACE_TOPIC"
	// RetryPrefix and a group's name make the topic of its retries.
	RetryPrefix = "%RETRY%"
	// DeadLetterPrefix and a group's name make the topic of what it gave up on.
	DeadLetterPrefix = "%DLQ%"
)

// WatchGroup is the group that a consumer names if it has none. Its pulls need only
// the right to read the topic, as long as they commit no offset.
const WatchGroup = "tminus-watch"

const (
	maxTopicBytes = 127
	maxGroupBytes = maxTopicBytes - len(RetryPrefix)
)

// CheckTopic says what is wrong with a topic's name, if anything.
func CheckTopic(name string) error { return checkName("topic", name, maxTopicBytes) }

// CheckGroup says what is wrong with a consumer group's name, if anything.
func CheckGroup(name string) error { return checkName("group", name, maxGroupBytes) }

func checkName(kind, name string, maxBytes int) error {
	switch {
	case name == "":
		return fmt.Errorf("the %s name is empty", kind)
	case len(name) > maxBytes:
		return fmt.Errorf("the %s name %.30q... has %d bytes; the limit is %d", kind, name, len(name), maxBytes)
	}
	for _, r := range name {
		alphanumeric := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
		if !alphanumeric && !strings.ContainsRune("%-_|", r) {
			return fmt.Errorf("the %s name %q contains %q; use only ASCII letters, digits and %% - _ |", kind, name, r)
		}
	}
	return nil
}
