package importer

import (
	"context"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A batch is one Raft entry, behind which the cluster's other sends and timers wait.
const (
	batchBytes = 512 << 10
	batchKeys  = 4096
)

// writer sends one log's records for one topic to one Raft group, in order.
type writer struct {
	to     *raftGroup
	topic  *topic
	counts *counter
	dryRun bool

	batch       transport.ImportBatch
	bytes, keys int
}

func (r *run) newWriter(t *topic, counts *counter, to *raftGroup, first transport.ImportBatch) *writer {
	first.Topic = t.name
	return &writer{to: to, topic: t, counts: counts, dryRun: r.DryRun, batch: first}
}

// add completes an entry with its record, which [queue.address] has readied.
func (w *writer) add(ctx context.Context, entry transport.ImportEntry, r *record.Record) error {
	entry.Offset = r.QueueOffset
	keys := 0
	if entry.Kind != transport.ImportOmitted {
		entry.Record, keys = r.Append(nil), r.Properties.CountKeys()
	}
	full := len(w.batch.Entries) == transport.MaxImportEntries || w.bytes+len(entry.Record) > batchBytes || w.keys+keys > batchKeys
	if full && len(w.batch.Entries) > 0 {
		if err := w.flush(ctx); err != nil {
			return err
		}
	}
	w.batch.Entries = append(w.batch.Entries, entry)
	w.bytes, w.keys = w.bytes+len(entry.Record), w.keys+keys
	w.batch.Until, w.batch.LastStoredMillis = entry.Offset+1, r.StoreMillis
	return nil
}

// endAt makes the batch reach an offset, although its last record may be before that.
func (w *writer) endAt(until int64) {
	if until > w.batch.Until {
		w.batch.Until, w.batch.LastStoredMillis = until, 0
	}
}

func (w *writer) flush(ctx context.Context) (err error) {
	var messages int64
	for _, e := range w.batch.Entries {
		if e.Kind != transport.ImportRecall && e.Kind != transport.ImportOmitted && e.Kind != transport.ImportRolled {
			messages++
		}
	}
	result := transport.ImportResult{Stored: messages}
	if !w.dryRun {
		result, err = askRaftGroup[transport.ImportResult](ctx, w.to, remoting.RequestImport, nil, remoting.EncodeBody(w.batch))
		if err != nil {
			return err
		}
	}
	w.counts.copied.Add(result.Stored)
	w.counts.left.Add(-messages)
	w.topic.recalled.Add(result.Recalled)
	w.topic.tooLate.Add(result.TooLate)
	w.batch.From, w.batch.Entries, w.bytes, w.keys = w.batch.Until, nil, 0, 0
	return nil
}
