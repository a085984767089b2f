package core

import (
	"cmp"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

const (
	maxLogNameBytes     = 1024
	maxFingerprintBytes = 64
	maxImportGroups     = 10_000
)

// Import stores records of another broker, with their ids, producers and counts of retries.
// It is for admins, since they could be anyone's.
var Import = declare(Spec{Name: "import", Class: Idempotent}, admins, (*call).importBatch)

func (c *call) importBatch(batch transport.ImportBatch, reply *transport.ImportResult) error {
	if err := checkImportBatch(&batch); err != nil {
		return err
	}
	cmd := &command.Import{
		Queue: command.QueueID{Topic: batch.Topic, ID: batch.Queue}, Log: batch.Log,
		From: batch.From, Until: batch.Until, LastStoredMillis: batch.LastStoredMillis, Groups: batch.Groups,
	}
	var all command.Send
	for _, e := range batch.Entries {
		entry, err := importEntry(&batch, e)
		if err != nil {
			return err
		}
		cmd.Entries, all.Messages = append(cmd.Entries, entry), append(all.Messages, entry.Send.Messages...)
	}
	if err := cmp.Or(c.checkWritable(batch.Topic), c.checkRoom(), c.admitKeys(&all)); err != nil {
		return err
	}
	return c.propose(cmd, func(result command.Result) error {
		c.meter.Accepted(int(result.Imported.Stored))
		*reply = result.Imported
		return nil
	})
}

func checkImportBatch(b *transport.ImportBatch) error {
	switch {
	case b.Log == "" || len(b.Log) > maxLogNameBytes:
		return invalidf("the log's name has %d bytes; it must have 1 to %d", len(b.Log), maxLogNameBytes)
	case len(b.Entries) > transport.MaxImportEntries || len(b.Groups) > maxImportGroups:
		return invalidf("the batch has %d entries and %d groups; the limits are %d and %d",
			len(b.Entries), len(b.Groups), transport.MaxImportEntries, maxImportGroups)
	case b.From < 0 || b.Until < b.From:
		return invalidf("the offsets from %d until %d are no stretch of a log", b.From, b.Until)
	case b.Queue < -1 || b.Queue == -1 && len(b.Groups) > 0:
		return invalidf("the queue is %d; give one of the topic's, or -1 for parked records, which no group consumes", b.Queue)
	}
	next := b.From
	for _, e := range b.Entries {
		if e.Offset < next || e.Offset >= b.Until {
			return invalidf("the entry at offset %d is out of order, or not from %d until %d", e.Offset, b.From, b.Until)
		}
		next = e.Offset + 1
	}
	return nil
}

func importEntry(batch *transport.ImportBatch, e transport.ImportEntry) (command.ImportEntry, error) {
	entry := command.ImportEntry{Offset: e.Offset, Kind: e.Kind, Fingerprint: e.Fingerprint}
	if e.Kind == transport.ImportOmitted {
		return entry, nil
	}
	r, _, err := record.Decode(e.Record)
	inQueue := e.Kind == transport.ImportPlain || e.Kind == transport.ImportReleased
	switch {
	case err != nil:
		return entry, invalidf("the entry at offset %d: %v", e.Offset, err)
	case e.Kind < transport.ImportPlain || e.Kind > transport.ImportOmitted:
		return entry, invalidf("the entry at offset %d is of the unknown kind %d", e.Offset, e.Kind)
	case inQueue && (r.QueueID != batch.Queue || e.DueMillis != 0), !inQueue && (batch.Queue >= 0 || e.DueMillis <= 0), r.QueueID < 0:
		return entry, invalidf("the entry at offset %d has a queue or a due time that does not fit its kind and its log", e.Offset)
	case len(r.Body) > transport.MaxImportBodyBytes || len(r.Properties) > transport.MaxImportPropertiesBytes:
		return entry, illegalf("the entry at offset %d has a body of %d bytes and properties of %d; the limits are %d and %d",
			e.Offset, len(r.Body), len(r.Properties), transport.MaxImportBodyBytes, transport.MaxImportPropertiesBytes)
	case e.Kind == transport.ImportRecall:
		entry.Recall = command.Recall{UniqueKey: r.Properties.Get(record.PropertyUniqueKey), AfterMillis: e.AfterMillis, UntilMillis: e.DueMillis}
		if entry.Recall.UniqueKey == "" {
			return entry, invalidf("the recall at offset %d has no unique key", e.Offset)
		}
		return entry, nil
	case e.Kind != transport.ImportPlain && (e.Fingerprint == "" || len(e.Fingerprint) > maxFingerprintBytes):
		return entry, invalidf("the entry at offset %d needs a fingerprint of 1 to %d bytes", e.Offset, maxFingerprintBytes)
	}
	// What has been delivered keeps the due time that it shows, as a retry does.
	delay := command.Delay{AtMillis: e.DueMillis}
	properties := storedProperties(r.Properties, delay, inQueue || isRetryTopic(batch.Topic))
	entry.Send = command.Send{
		Queue:   command.QueueID{Topic: batch.Topic, ID: r.QueueID},
		SysFlag: r.SysFlag & keptSysFlags, BornMillis: r.BornMillis, BornHost: r.BornHost, ReconsumeTimes: r.ReconsumeTimes,
		Messages: []command.Message{{Flag: r.Flag, Properties: properties, Body: r.Body, Delay: delay}},
	}
	return entry, nil
}

// ImportMarks says how much a topic has had of each log.
var ImportMarks = declare(Spec{Name: "import marks", Class: Repeatable}, admins, afterBarrier((*call).importMarks))

func (c *call) importMarks(topic string) ([]transport.ImportMark, error) {
	return c.state.View().ImportMarks(topic)
}
