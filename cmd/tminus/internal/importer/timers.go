package importer

import (
	"context"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// mayHaveStopped reports whether some group may have left RocketMQ since the last run,
// and so may have consumed timers that the last checkpoint shows as pending.
func (r *run) mayHaveStopped(b *broker) bool {
	before, surveyed := r.consumers[b.Name]
	return !surveyed || !slices.Equal(before, slices.Sorted(maps.Keys(b.Consumers)))
}

// scanTimers reads the log twice, since a recall comes after its timer. If the timer
// were copied first and cancelled later, it could fall due between the two.
func (r *run) scanTimers(ctx context.Context, l *parkedLog) error {
	wheel, rest := l.broker.progress.Wheel, l.Stretch
	rest.From = rest.Until
	lastRoll := map[string]int64{} // by fingerprint
	fingerprint := func(parked *record.Record) string {
		_, queue := source.Destination(parked)
		return l.broker.Fingerprint(parked, queue)
	}
	err := l.broker.Scan(ctx, l.Stretch, func(parked *record.Record) error {
		r.read.Add(1)
		t := wheel.Timer(parked)
		switch {
		case t.Pending && t.Recall:
			l.state.recalled[t.ID] = true
		case t.Pending && t.Rolled:
			lastRoll[fingerprint(parked)] = parked.QueueOffset
		}
		if t.Pending || t.Recall && len(l.holdersOf(t, parked)) > 0 {
			rest.From = min(rest.From, parked.QueueOffset)
		}
		return nil
	})
	if err != nil {
		return err
	}

	r.toRead.Add(rest.Len())
	return l.broker.Scan(ctx, rest, func(parked *record.Record) error {
		r.read.Add(1)
		t := wheel.Timer(parked)
		switch {
		case t.Recall:
			return r.copyRecall(ctx, l, t, parked)
		case !t.Pending || l.state.recalled[t.ID]:
			return nil
		}
		entry := transport.ImportEntry{Kind: transport.ImportParked, DueMillis: t.DueMillis}
		if t.Rolled {
			entry.Kind = transport.ImportRolled
		}
		counted := len(lastRoll) == 0 || parked.QueueOffset >= lastRoll[fingerprint(parked)]
		return r.copyPending(ctx, l, parked, entry, counted)
	})
}

// holdersOf returns where an earlier run may have put a timer, without its recall.
func (l *parkedLog) holdersOf(t source.Timer, recall *record.Record) (holders []parkedWriterKey) {
	for _, q := range l.broker.queues[t.ID.Topic] {
		key := parkedWriterKey{q.topic, q.place.raftGroup}
		mark, exists := q.topic.marks[markKey{key.to, l.broker.logName(l.Stretch)}]
		if exists && mark.Next <= recall.QueueOffset && q.topic.takesParked() && !slices.Contains(holders, key) {
			holders = append(holders, key)
		}
	}
	return holders
}

func (r *run) copyRecall(ctx context.Context, l *parkedLog, t source.Timer, recall *record.Record) error {
	if t.ID.UniqueKey == "" {
		return nil
	}
	entry := transport.ImportEntry{Kind: transport.ImportRecall, AfterMillis: t.ID.SlotMillis, DueMillis: t.DueMillis}
	keyOnly := record.Record{
		QueueOffset: recall.QueueOffset, StoreMillis: recall.StoreMillis,
		Properties: record.Properties("").With(record.PropertyUniqueKey, t.ID.UniqueKey),
	}
	for _, holder := range l.holdersOf(t, recall) {
		if err := r.writeParked(ctx, l, holder, entry, &keyOnly); err != nil {
			return err
		}
	}
	return nil
}
