package importer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/source"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// maxBufferedBytes bounds what one log's writers hold together, whatever the number of topics.
const maxBufferedBytes = 8 << 20

// parkedLog is the queue of one delay level, or that of the timers. It has messages of any topic.
type parkedLog struct {
	source.Stretch
	broker *broker
	level  *source.Level // nil for the timers

	state    *parkedState
	writers  map[parkedWriterKey]*writer
	checked  map[parkedWriterKey]bool // whose marks are known to be of this log
	buffered int
	homeless map[string]int // counts the messages for topics that are not imported
}

type parkedWriterKey struct {
	topic *topic
	to    *raftGroup
}

// parkedState is what an importer remembers of a log from one run to the next.
type parkedState struct {
	topics   []string // whose messages it has copied
	next     int64    // up to this offset
	recalled map[source.TimerID]bool
}

func (r *run) surveyParked(ctx context.Context, b *broker) error {
	for i := range b.progress.Levels {
		s, err := b.ParkedAtLevel(ctx, b.progress, i+1)
		if err != nil {
			return err
		}
		b.parked = append(b.parked, &parkedLog{Stretch: s, broker: b, level: &b.progress.Levels[i]})
	}
	if b.progress.Wheel == nil {
		return nil
	}
	if b.Settings["timerRocksDBEnable"] == "true" {
		r.omit("the timers on "+b.Name, "it keeps them in RocksDB (timerRocksDBEnable), and does not say which it has released; let them fall due in RocketMQ")
		return nil
	}
	s, err := b.Timers(ctx)
	b.parked = append(b.parked, &parkedLog{Stretch: s, broker: b})
	return err
}

func (r *run) copyParked(ctx context.Context) error {
	var topics []string
	for name, t := range r.topics {
		if t.takesParked() {
			topics = append(topics, name)
		}
	}
	slices.Sort(topics)
	var logs []*parkedLog
	for _, b := range r.brokers {
		r.consumers[b.Name] = slices.Sorted(maps.Keys(b.Consumers))
		for _, l := range b.parked {
			l.state = r.parked[b.logName(l.Stretch)]
			if l.state == nil || !slices.Equal(l.state.topics, topics) {
				l.state = &parkedState{topics: topics, recalled: map[source.TimerID]bool{}}
				r.parked[b.logName(l.Stretch)] = l.state
			}
			l.From = max(l.From, l.state.next)
			l.writers, l.checked, l.homeless = map[parkedWriterKey]*writer{}, map[parkedWriterKey]bool{}, map[string]int{}
			r.toRead.Add(l.Len())
			logs = append(logs, l)
		}
	}
	return each(ctx, logs, func(ctx context.Context, l *parkedLog) error {
		return r.tolerate(ctx, l.description(), r.copyParkedLog(ctx, l))
	})
}

func (l *parkedLog) description() string {
	if l.level == nil {
		return "the timers on " + l.broker.Name
	}
	return fmt.Sprintf("the delay level %d on %s", l.Queue+1, l.broker.Name)
}

func (r *run) copyParkedLog(ctx context.Context, l *parkedLog) error {
	scan := r.scanLevel
	if l.level == nil {
		scan = r.scanTimers
	}
	if err := scan(ctx, l); err != nil {
		return err
	}
	if err := l.flush(ctx); err != nil {
		return err
	}
	for name, count := range l.homeless {
		r.omit(l.description(), "%d of its messages are for %s, which RocketMQ no longer has, or which was not imported", count, name)
	}
	l.state.next = l.Until
	return nil
}

func (r *run) scanLevel(ctx context.Context, l *parkedLog) error {
	return l.broker.Scan(ctx, l.Stretch, func(parked *record.Record) error {
		r.read.Add(1)
		return r.copyPending(ctx, l, parked, transport.ImportEntry{Kind: transport.ImportParked, DueMillis: l.level.DueMillis(parked)}, true)
	})
}

// copyPending copies a parked record, if its topic takes it. Of a message's several records, one is counted.
func (r *run) copyPending(ctx context.Context, l *parkedLog, parked *record.Record, entry transport.ImportEntry, counted bool) error {
	name, id := source.Destination(parked)
	queues := l.broker.queues[name]
	if len(queues) == 0 {
		if counted && !r.excludes(name) {
			l.homeless[name]++
		}
		return nil
	}
	q := queues[int(id)%len(queues)] // the topic may have lost queues since
	if counted {
		q.topic.pending.inRocketMQ.Add(1)
	}
	entry.Fingerprint = l.broker.Fingerprint(parked, id)
	what := fmt.Sprintf("the pending message %s of %s", parked.Properties.Get(record.PropertyUniqueKey), name)
	switch {
	case !q.address(parked):
		r.omit(what, "%s", oversized)
	case time.Until(time.UnixMilli(entry.DueMillis)) > command.MaxDelay:
		r.omit(what, "it is due in more than ten years")
	case q.topic.takesParked():
		return r.writeParked(ctx, l, parkedWriterKey{q.topic, q.place.raftGroup}, entry, parked)
	}
	if counted {
		q.topic.pending.left.Add(1)
	}
	return nil
}

func (r *run) writeParked(ctx context.Context, l *parkedLog, key parkedWriterKey, entry transport.ImportEntry, parked *record.Record) error {
	log := l.broker.logName(l.Stretch)
	if mark := key.topic.marks[markKey{key.to, log}]; parked.QueueOffset < mark.Next {
		if l.checked[key] {
			return nil
		}
		l.checked[key] = true
		return l.broker.checkIdentity(ctx, l.Stretch, mark)
	}
	if l.writers[key] == nil {
		l.writers[key] = r.newWriter(key.topic, &key.topic.pending, key.to, transport.ImportBatch{Log: log, Queue: -1, From: parked.QueueOffset})
	}
	if entry.Kind == transport.ImportParked {
		key.topic.pending.left.Add(1) // until it is flushed
	}
	if err := l.writers[key].add(ctx, entry, parked); err != nil {
		return err
	}
	l.buffered += len(parked.Body) + len(parked.Properties)
	if l.buffered > maxBufferedBytes {
		return l.flush(ctx)
	}
	return nil
}

func (l *parkedLog) flush(ctx context.Context) error {
	l.buffered = 0
	return each(ctx, slices.Collect(maps.Values(l.writers)), func(ctx context.Context, w *writer) error {
		if len(w.batch.Entries) == 0 {
			return nil
		}
		return w.flush(ctx)
	})
}
