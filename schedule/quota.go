package schedule

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
)

// A level, or the timers, have one or two batches under way, and then wait for the
// others and for sends. Large batches drain a burst faster, since each costs a round
// trip through Raft. Small ones hold the rest up less.
const (
	targetBatchTime = 30 * time.Millisecond

	// A slow disk makes every batch slow, and must not shrink them to nothing.
	minBatchMessages = 512
	maxBatchMessages = 8192

	bytesPerMessage = 2 << 10
)

// defaultQuota is that of a first batch, and of every batch of housekeeping.
var defaultQuota = quotaOf(1024)

func quotaOf(messages int) command.Quota {
	return command.Quota{Messages: messages, Bytes: messages * bytesPerMessage}
}

// nextQuota returns the quota that should take targetBatchTime, given how long the last
// took. What a message costs varies tenfold, with its keys and with the machine.
func nextQuota(last command.Quota, released int, took time.Duration) command.Quota {
	if released < last.Messages/2 { // there is no burst, or it is one of large messages
		return defaultQuota
	}
	fitting := int(int64(released) * int64(targetBatchTime) / int64(max(took, 1)))
	return quotaOf(max(min(fitting, 2*last.Messages, maxBatchMessages), minBatchMessages))
}
