package core

import (
	"encoding/base64"
	"strings"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// recallHandle has RocketMQ's form, since the Java client reads the broker name
// from it. In the place of a time it has the offset id, which names one message
// even if the application reuses unique keys.
type recallHandle struct {
	topic, broker, offsetID, uniqueKey string
}

const recallHandleVersion = "v1"

func (h recallHandle) String() string {
	text := strings.Join([]string{recallHandleVersion, h.topic, h.broker, h.offsetID, h.uniqueKey}, " ")
	return base64.URLEncoding.EncodeToString([]byte(text))
}

func parseRecallHandle(text string) (_ recallHandle, ok bool) {
	decoded, err := base64.URLEncoding.DecodeString(text)
	parts := strings.SplitN(string(decoded), " ", 5)
	if err != nil || len(parts) != 5 || parts[0] != recallHandleVersion {
		return recallHandle{}, false
	}
	return recallHandle{topic: parts[1], broker: parts[2], offsetID: parts[3], uniqueKey: parts[4]}, true
}

func errNoSuchHandle(topic string) error {
	return transport.Errorf(transport.ReplyNotFound,
		"not found: this broker did not issue that recall handle for the topic %.130q, or retention has removed its message", topic)
}

// RecallRequest names a delayed message by the handle that its send returned.
type RecallRequest struct {
	Topic, Handle string
}

// Broker returns the name of the Raft group that issued the handle.
func (r RecallRequest) Broker() (string, error) {
	handle, ok := parseRecallHandle(r.Handle)
	if !ok {
		return "", errNoSuchHandle(r.Topic)
	}
	return handle.broker, nil
}

// Recall is a cancel that can only succeed or fail, and returns the message's unique key.
// Unlike in RocketMQ, success means that the message will not be delivered.
var Recall = declare(Spec{Name: "recall", Class: Idempotent},
	func(u *auth.User, r RecallRequest) error { return u.MaySend(r.Topic) }, afterBarrier((*call).recall))

func (c *call) recall(r RecallRequest) (uniqueKey string, _ error) {
	handle, ok := parseRecallHandle(r.Handle)
	if !ok || handle.topic != r.Topic {
		return "", errNoSuchHandle(r.Topic)
	}
	handle, err := c.ownHandle(handle)
	if err != nil {
		return "", err
	}
	if handle.broker != c.config.BrokerName {
		return "", errNoSuchHandle(r.Topic)
	}
	if err := c.checkIssued(handle); err != nil {
		return "", err
	}
	result, err := c.log.Apply(&command.Amend{Topic: r.Topic, Selector: command.Selector{ID: handle.offsetID}, Cancel: true})
	switch state := result.AmendResult.State; {
	case err != nil, state == transport.StateCancelled:
		return handle.uniqueKey, err
	case state == transport.StateDelivered:
		return "", transport.Errorf(transport.ReplyIllegalOperation, "too late: the message has been delivered")
	}
	return "", errNoSuchHandle(r.Topic)
}

// checkIssued requires both of a handle's ids to name one delayed message. An
// offset id alone would not do: a cluster that was made again, or restored, gives
// the same ids to other messages.
func (l *leader) checkIssued(handle recallHandle) error {
	if _, exists := l.state.View().Topic(handle.topic); !exists {
		return errNoTopic(handle.topic)
	}
	traces, err := l.state.View().Traces(handle.topic, handle.offsetID, transport.DefaultLifePage)
	if err != nil {
		return err
	}
	for _, t := range traces {
		if t.ParkedID == handle.offsetID && t.Record.Properties.Get(record.PropertyUniqueKey) == handle.uniqueKey {
			return nil
		}
	}
	return errNoSuchHandle(handle.topic)
}
