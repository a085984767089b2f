package leaseload

import (
	"context"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// ReadFinal returns what is in the topics and the dead-letter topics now. It
// pulls through Remoting, so the answer does not depend on the leases.
func (w *Workload) ReadFinal(ctx context.Context) (*history.FinalLeases, error) {
	final := &history.FinalLeases{At: w.recorder.Now()}
	for _, sub := range subscriptions {
		messages, err := w.read(ctx, sub.topic)
		if err != nil {
			return nil, err
		}
		letters, err := w.read(ctx, transport.DeadLetterPrefix+sub.group)
		if err != nil {
			return nil, err
		}
		final.Messages = append(final.Messages, messages...)
		final.DeadLetters = append(final.DeadLetters, letters...)
	}
	return final, nil
}

func (w *Workload) read(ctx context.Context, topic string) (messages []history.StoredMessage, _ error) {
	for _, cluster := range w.clusters {
		records, err := cluster.ReadTopic(ctx, topic)
		if transport.CodeOf(err) == transport.ReplyNoTopic {
			continue // a dead-letter topic is created with its first letter
		}
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			messages = append(messages, history.StoredMessage{
				ID: r.Properties.Get(record.PropertyUniqueKey), Digest: digest(r.Body), Attempts: r.ReconsumeTimes,
				Position: history.Position{Broker: cluster.BrokerName, Queue: r.QueueID, Offset: r.QueueOffset},
				Stored:   w.recorder.At(time.UnixMilli(r.StoreMillis)),
			})
		}
	}
	return messages, nil
}
