package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// logName is the name by which tminus remembers a queue of RocketMQ's. It must not change.
func (b *broker) logName(s source.Stretch) string {
	return fmt.Sprintf("%s/%s/%s/%d", b.Cluster, b.Name, s.Topic, s.Queue)
}

var errOtherQueue = errors.New("it is not the queue that was imported under this name: it was made again or lost messages, " +
	"or this is another cluster with the same names; to start afresh, delete the topic in tminus")

// checkIdentity keeps the mark of one queue from hiding the messages of another.
func (b *broker) checkIdentity(ctx context.Context, held source.Stretch, mark transport.ImportMark) error {
	if mark.Next > held.Until {
		return errOtherQueue
	}
	if mark.LastStoredMillis == 0 || mark.Next <= held.From {
		return nil
	}
	last := source.Stretch{Topic: held.Topic, Queue: held.Queue, From: mark.Next - 1, Until: mark.Next}
	return b.Scan(ctx, last, func(r *record.Record) error {
		if r.StoreMillis != mark.LastStoredMillis {
			return errOtherQueue
		}
		return nil
	})
}
