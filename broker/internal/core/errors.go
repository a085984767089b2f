package core

import (
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/raftnode"
	"github.com/tminusmq/tminus/transport"
)

// An operation's error says what kind it is by [transport.CodeOf], on any node.

// ReplyNotLeader is the code of [ErrNotLeader]. No client sees it.
const ReplyNotLeader transport.Code = 9102

var (
	// ErrNotLeader says that nothing was done, and that the next leader should be asked.
	ErrNotLeader = transport.Errorf(ReplyNotLeader, "this node is not the leader")

	// ErrOutcomeUnknown says that the leader was lost on the way.
	ErrOutcomeUnknown = transport.Errorf(transport.ReplyOutcomeUnknown,
		"the leader was lost while this request was under way, so it may or may not have taken effect")
)

var replyCodes = []struct {
	cause error
	code  transport.Code
}{
	{raftnode.ErrNotLeader, ReplyNotLeader},
	{fsm.ErrClosed, ReplyNotLeader},
	{command.ErrInvalid, transport.ReplyInvalidParameter},
	{command.ErrNeedsUpgrade, transport.ReplyInvalidParameter},
	{command.ErrNoQueue, transport.ReplyInvalidParameter},
	{command.ErrNoTopic, transport.ReplyNoTopic},
	{command.ErrForbidden, transport.ReplyNoPermission},
	{command.ErrReset, transport.ReplyOffsetMoved},
	{command.ErrStaleLease, transport.ReplyStaleReceipt},
	{command.ErrNoGroup, transport.ReplyNoGroup},
	{command.ErrNotFound, transport.ReplyNotFound},
}

// withReplyCode gives the errors of the log and the state their codes.
func withReplyCode(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, raftnode.ErrOutcomeUnknown) {
		return ErrOutcomeUnknown
	}
	for _, known := range replyCodes {
		if errors.Is(err, known.cause) {
			return &transport.ReplyError{Code: known.code, Remark: err.Error()}
		}
	}
	return err
}

// invalidf refuses an argument.
func invalidf(format string, args ...any) error {
	return transport.Errorf(transport.ReplyInvalidParameter, format, args...)
}

// illegalf refuses a message.
func illegalf(format string, args ...any) error {
	return transport.Errorf(transport.ReplyIllegalMessage, format, args...)
}

func checkGroup(name string) error {
	if err := transport.CheckGroup(name); err != nil {
		return invalidf("%v", err)
	}
	return nil
}

// ErrNoTopic returns the error for a topic that does not exist.
func ErrNoTopic(name string) error {
	return withReplyCode(errNoTopic(name))
}

func errNoTopic(name string) error { return fmt.Errorf("%w: %.130q", command.ErrNoTopic, name) }

func errUnreadable(topic string) error {
	return transport.Errorf(transport.ReplyNoPermission, "the topic %q does not allow reading", topic)
}

// isGone reports whether err only says that a topic, queue, group or record is
// not there, as happens to one that is removed while a report is put together.
func isGone(err error) bool {
	return errors.Is(err, command.ErrNoTopic) || errors.Is(err, command.ErrNoQueue) || errors.Is(err, command.ErrNotFound)
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}
