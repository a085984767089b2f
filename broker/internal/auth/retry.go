package auth

import (
	"strings"

	"github.com/tminusmq/tminus/transport/record"
)

// RetryOrigin returns the topic that a send to a group's retries or dead letters
// must be stored as having come from, or "" if it names none.
//
// Consumers take such a message for one of that topic, so the user must be allowed
// to read it. A Java consumer names it without its namespace, which its group has.
func (u *User) RetryOrigin(topic string, properties record.Properties) (string, error) {
	group, isCopy := ownerOf(topic)
	named := properties.Get(record.PropertyRetryTopic)
	if !isCopy || named == "" {
		return "", nil
	}
	denial := u.MayRead(named)
	if denial == nil {
		return named, nil
	}
	namespace, _, hasNamespace := strings.Cut(group, "%")
	if qualified := namespace + "%" + named; hasNamespace && u.MayRead(qualified) == nil {
		return qualified, nil
	}
	return "", denial
}
