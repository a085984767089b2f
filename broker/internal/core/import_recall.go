package core

import (
	"strconv"
	"time"

	"github.com/tminusmq/tminus/transport/record"
)

// longestSlot is the coarsest precision that RocketMQ's timers can have.
const longestSlot = time.Second

// maxNamesakes bounds the search among messages that share a unique key, as resends do.
const maxNamesakes = 64

// ownHandle returns the handle of an imported timer, given the one that RocketMQ issued
// for it, and any other handle as it is. In the place of the offset id, RocketMQ's has
// the first millisecond of the slot in which the timer is due.
func (l *leader) ownHandle(handle recallHandle) (recallHandle, error) {
	millis, err := strconv.ParseInt(handle.offsetID, 10, 64)
	if _, isOwn := record.PositionOf(handle.offsetID); isOwn || err != nil {
		return handle, nil
	}
	traces, err := l.state.View().Traces(handle.topic, handle.uniqueKey, maxNamesakes)
	for _, t := range traces {
		if into := t.Due.Sub(time.UnixMilli(millis)); t.ParkedID != "" && into >= 0 && into < longestSlot {
			handle.broker, handle.offsetID = l.config.BrokerName, t.ParkedID
		}
	}
	return handle, err
}
