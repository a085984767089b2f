package leader

import (
	"encoding/base64"
	"strings"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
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

// recall is a cancel that can only succeed or fail. Unlike in RocketMQ, success
// means that the message will not be delivered.
func (c *call) recall() error {
	var h remoting.RecallHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	handle, ok := parseRecallHandle(h.Handle)
	if !ok || handle.topic != h.Topic || handle.broker != c.conf.BrokerName {
		return errNoSuchHandle(h.Topic)
	}
	return c.afterBarrier(func() error {
		if err := c.checkIssued(handle); err != nil {
			return err
		}
		cancel := &command.Amend{Topic: h.Topic, Selector: command.Selector{ID: handle.offsetID}, Cancel: true}
		return c.propose(cancel, func(result command.Result) error {
			switch result.AmendResult.State {
			case transport.StateCancelled:
				return c.succeed(&remoting.RecallReply{UniqueKey: handle.uniqueKey}, nil)
			case transport.StateDelivered:
				return transport.Errorf(transport.ReplyIllegalOperation, "too late: the message has been delivered")
			default:
				return errNoSuchHandle(h.Topic)
			}
		})
	})
}

// checkIssued requires both of a handle's ids to name one delayed message. An
// offset id alone would not do: a cluster that was made again, or restored, gives
// the same ids to other messages.
func (l *Leader) checkIssued(handle recallHandle) error {
	traces, err := l.state.View().Traces(handle.topic, handle.offsetID, maxLives)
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
