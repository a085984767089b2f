package access

import (
	"strings"

	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// RetryOrigin returns the topic that a send to a group's retries or dead letters
// must be stored as having come from, or "" if it names none.
//
// Consumers take such a message for one of that topic, so the user must be allowed
// to read it. A Java consumer names it without its namespace, which its group has.
func (u *User) RetryOrigin(h *remoting.SendHeader) (string, error) {
	group, isCopy := ownerOf(h.Topic)
	named := h.Properties.Get(record.PropertyRetryTopic)
	if !isCopy || named == "" {
		return "", nil
	}
	denial := u.mayRead(named)
	if denial == nil {
		return named, nil
	}
	namespace, _, hasNamespace := strings.Cut(group, "%")
	if qualified := namespace + "%" + named; hasNamespace && u.mayRead(qualified) == nil {
		return qualified, nil
	}
	return "", denial
}
