package importer

import (
	"context"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func (q *queue) mark() (mark transport.ImportMark, exists bool) {
	mark, exists = q.topic.marks[markKey{q.place.raftGroup, q.logName()}]
	return mark, exists
}

// uncopied goes on where the last run ended, even if every group has passed that:
// a gap would cost the groups' offsets their counterparts.
func (q *queue) uncopied() source.Stretch {
	s := q.unconsumed()
	if mark, exists := q.mark(); exists {
		s.From = max(mark.Next, q.From)
	}
	return s
}

func (r *run) copyQueues(ctx context.Context) error {
	var queues []*queue
	for _, t := range r.topics {
		for _, q := range t.queues {
			t.queued.inRocketMQ.Add(q.unconsumed().Len())
			t.queued.left.Add(q.uncopied().Len())
			// Retries from several queues share one, where a group cannot be moved past those that it has had since.
			if !t.failed.Load() && (t.owner == "" || len(t.consumers) == 0) {
				queues = append(queues, q)
				r.toRead.Add(q.uncopied().Len())
			}
		}
	}
	return each(ctx, queues, func(ctx context.Context, q *queue) error {
		err := r.copyQueue(ctx, q)
		if err != nil {
			q.topic.failed.Store(true)
		}
		return r.tolerate(ctx, q.description(), err)
	})
}

func (q *queue) description() string {
	return fmt.Sprintf("queue %d of %s on %s", q.Queue, q.Topic, q.broker.Name)
}

func (r *run) copyQueue(ctx context.Context, q *queue) error {
	todo := q.uncopied()
	var groups []transport.GroupOffset
	for _, group := range q.topic.groups {
		groups = append(groups, transport.GroupOffset{Group: group, Offset: q.offsetOf(group)})
	}
	if mark, exists := q.mark(); exists {
		if err := q.broker.checkIdentity(ctx, q.Stretch, mark); err != nil {
			return err
		}
		r.reportGaps(q, mark, groups)
		moved := slices.ContainsFunc(groups, func(g transport.GroupOffset) bool { return !slices.Contains(mark.Groups, g) })
		if todo.Len() == 0 && !moved {
			return nil
		}
	}
	w := r.newWriter(q.topic, &q.topic.queued, q.place.raftGroup, transport.ImportBatch{
		Log: q.logName(), Queue: q.place.id, From: todo.From, Until: todo.From, Groups: groups,
	})
	err := q.broker.Scan(ctx, todo, func(message *record.Record) error {
		r.read.Add(1)
		entry := transport.ImportEntry{Kind: transport.ImportPlain}
		if source.WasDelayed(message) {
			entry = transport.ImportEntry{Kind: transport.ImportReleased, Fingerprint: q.broker.Fingerprint(message, q.Queue)}
		}
		if !q.address(message) {
			r.omitOversized(q, message.QueueOffset)
			entry = transport.ImportEntry{Kind: transport.ImportOmitted}
		}
		return w.add(ctx, entry, message)
	})
	if err != nil {
		return err
	}
	q.topic.queued.left.Add(w.batch.Until - todo.Until) // offsets without a record
	w.endAt(todo.Until)
	return w.flush(ctx)
}

// address readies a record of q, or one that is parked for it, for its place in
// tminus. It reports false for one that is beyond the limits there.
func (q *queue) address(r *record.Record) bool {
	r.Properties = source.WithoutTimerState(r.Properties)
	if r.Properties.Get(record.PropertyUniqueKey) == "" {
		r.Properties = r.Properties.With(record.PropertyUniqueKey, r.ID()) // the id that consumers have been shown
	}
	if q.route.origin != "" && r.Properties.Get(record.PropertyRetryTopic) == "" {
		r.Properties = r.Properties.With(record.PropertyRetryTopic, q.route.origin)
	}
	r.Topic, r.QueueID = q.topic.name, q.place.id
	return len(r.Body) <= transport.MaxImportBodyBytes && len(r.Properties) <= transport.MaxImportPropertiesBytes &&
		r.Properties.CountKeys() <= transport.MaxImportKeys
}

var oversized = fmt.Sprintf("it has a body over %d MiB, properties over %d bytes, or more than %d keys",
	transport.MaxImportBodyBytes>>20, transport.MaxImportPropertiesBytes, transport.MaxImportKeys)

func (r *run) omitOversized(q *queue, offset int64) {
	r.omit(fmt.Sprintf("the message at offset %d in %s", offset, q.description()), "%s", oversized)
}

// reportGaps names what earlier runs left out, and what has gone since.
func (r *run) reportGaps(q *queue, mark transport.ImportMark, groups []transport.GroupOffset) {
	for _, offset := range mark.Omitted {
		r.omitOversized(q, offset)
	}
	if mark.Next < q.From {
		r.omit(q.description(), "RocketMQ has deleted the offsets from %d until %d since the last import", mark.Next, q.From)
	}
	for _, g := range groups {
		if g.Offset < mark.First {
			r.omit(q.description(), "the group %s is at offset %d, and the import began at %d, where all groups were then; "+
				"to start afresh, delete the topic in tminus", g.Group, g.Offset, mark.First)
		}
	}
}
