package core

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// Each business key costs up to three writes to the index, which every replica
// makes while all other sends and timers wait.
const (
	maxMessageKeys = 1024
	maxBatchKeys   = 64 << 10

	// maxWaitingKeys bounds the keys of all the sends that wait for the log, beyond
	// an ordinary number for each message. Counting bytes alone would let one
	// client line up many seconds of work.
	maxWaitingKeys = maxBatchKeys
)

var errTooManyKeysWaiting = transport.Errorf(transport.ReplyBusy,
	"sends with more than %d keys in all are waiting, so nothing was done; try again in a moment", maxWaitingKeys)

// extraKeys counts the keys of some messages beyond the ordinary, and refuses too many.
func extraKeys(messages []command.Message) (int64, error) {
	total := 0
	for _, m := range messages {
		keys := m.Properties.CountKeys()
		if keys > maxMessageKeys {
			return 0, illegalf("the message has %d keys; the limit is %d", keys, maxMessageKeys)
		}
		total += keys
	}
	if total > maxBatchKeys {
		return 0, illegalf("the batch has %d keys; the limit is %d, so split it", total, maxBatchKeys)
	}
	return int64(max(total-command.OrdinaryKeys*len(messages), 0)), nil
}

// admitKeys counts a producer's send against the limits on keys, until its reply.
func (c *call) admitKeys(send *command.Send) error {
	extra, err := extraKeys(send.Messages)
	if err != nil || extra == 0 {
		return err
	}
	if !c.waitingKeys.TryAcquire(extra) {
		return errTooManyKeysWaiting
	}
	done := c.done
	c.done = func(err error) {
		c.waitingKeys.Release(extra)
		done(err)
	}
	return nil
}
