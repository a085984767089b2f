package source

import (
	"context"
	"fmt"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// toolsGroup is on every broker. A pull as any other would create that group.
	toolsGroup = "TOOLS_CONSUMER"

	// pullMessages is more than a broker returns by default, in case it allows more.
	pullMessages = 256
)

// Stretch is the offsets of one queue, from From and below Until.
type Stretch struct {
	Topic       string
	Queue       int32
	From, Until int64
}

// Len counts the offsets.
func (s Stretch) Len() int64 { return max(s.Until-s.From, 0) }

// Stretches returns what each of a topic's queues holds, by id.
func (b *Broker) Stretches(ctx context.Context, topic string) (stretches []Stretch, _ error) {
	var stats remoting.TopicStats
	reply, err := b.call(ctx, remoting.RequestTopicStats, &remoting.TopicHeader{Topic: topic})
	if err == nil {
		err = reply.DecodeBody(&stats)
	}
	for _, q := range stats.Queues.Queues() {
		stretches = append(stretches, Stretch{topic, q.ID, stats.Queues[q].Min, stats.Queues[q].Max})
	}
	return stretches, b.explain("read the offsets in "+topic, err)
}

// stretch is for a queue of the broker's own, which its topic's configuration may not list.
func (b *Broker) stretch(ctx context.Context, topic string, queue int32) (Stretch, error) {
	var bounds [2]remoting.OffsetReply
	for i, code := range []transport.Code{remoting.RequestMinOffset, remoting.RequestMaxOffset} {
		reply, err := b.call(ctx, code, &remoting.QueueHeader{Topic: topic, QueueID: queue})
		if err == nil {
			err = reply.Decode(&bounds[i])
		}
		if err != nil {
			return Stretch{}, b.explain("read the offsets in "+topic, err)
		}
	}
	return Stretch{topic, queue, max(bounds[0].Offset, 0), max(bounds[1].Offset, 0)}, nil
}

// Scan visits a stretch's records in order. A compacted queue has gaps.
func (b *Broker) Scan(ctx context.Context, s Stretch, visit func(*record.Record) error) error {
	for s.Len() > 0 {
		records, next, err := b.pull(ctx, s)
		if err != nil {
			return fmt.Errorf("read queue %d of %s on %q at offset %d: %w", s.Queue, s.Topic, b.Name, s.From, err)
		}
		for i := range records {
			// The offset in a record can be stale after a change of master. Its place is not.
			if int64(len(records)) == next-s.From {
				records[i].QueueOffset = s.From + int64(i)
			}
			if records[i].QueueOffset >= s.Until {
				return nil
			}
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
		s.From = next
	}
	return nil
}

func (b *Broker) pull(ctx context.Context, s Stretch) (records []record.Record, next int64, _ error) {
	reply, err := b.call(ctx, remoting.RequestPull, &remoting.PullHeader{
		QueueHeader: remoting.QueueHeader{Topic: s.Topic, QueueID: s.Queue}, Group: toolsGroup,
		Offset: s.From, MaxMessages: int32(min(s.Len(), pullMessages)),
		Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: "*",
	})
	switch transport.CodeOf(err) {
	case transport.ReplySuccess, transport.ReplyNothingMatched:
	case transport.ReplyOffsetMoved:
		return nil, 0, fmt.Errorf("%w; RocketMQ has deleted it meanwhile, so repeat the import", err)
	case transport.ReplyNoPermission, transport.ReplyNoTopic, transport.ReplyInvalidParameter, transport.ReplySystemError:
		return nil, 0, fmt.Errorf("%w; the user must be allowed to read it, and mqadmin updateTopic can give it perm 6 and enough read queues", err)
	default:
		return nil, 0, err
	}
	var header remoting.PullReply
	if err := reply.Decode(&header); err != nil {
		return nil, 0, err
	}
	if header.NextOffset <= s.From {
		return nil, 0, fmt.Errorf("the broker returned nothing (%s); repeat the import", reply.Remark)
	}
	records, err = record.DecodeAll(reply.Body)
	return records, header.NextOffset, err
}
