package messages

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// receiptPeriod counts from 1, so that every period has a previous one.
func receiptPeriod(now int64) int64 { return 1 + now/int64(command.IdempotencyWindow) }

// The kinds of receipt, as their keys have them. They are the commands' numbers in the Raft log.
const (
	receiptOfSend  = 1
	receiptOfAmend = 13
	receiptOfLease = 92

	receiptOfBulkChange = 122
)

// Attempt names a command that a client may repeat. An empty key names none.
type Attempt struct {
	kind       byte
	topic, key string
}

// LeaseAttempt names a [command.Lease].
func LeaseAttempt(group, topic, id string) Attempt {
	if id == "" {
		return Attempt{}
	}
	return Attempt{receiptOfLease, topic, group + " " + id}
}

func (a Attempt) topicReceipts(period int64) store.Key {
	return append(store.NewKey(store.SpaceReceipt).Int64(period), a.kind).Text(a.topic)
}

func (a Attempt) receiptKey(period int64) store.Key { return a.topicReceipts(period).Text(a.key) }

// Find reads the answer that was kept for the command, if there is one at the log's time.
func (a Attempt) Find(index store.Reader, now int64, answer codec.Func) (bool, error) {
	if a.key == "" {
		return false, nil
	}
	if found, err := store.Get(index, a.receiptKey(receiptPeriod(now)), answer); found || err != nil {
		return found, err
	}
	return store.Get(index, a.receiptKey(receiptPeriod(now)-1), answer)
}

func (b *Batch) findReceipt(a Attempt, answer codec.Func) bool {
	found, err := a.Find(b.Writes, b.Now, answer)
	return b.OK(err) && found
}

// KeepReceipt keeps a command's answer for at least [command.IdempotencyWindow].
func (b *Batch) KeepReceipt(a Attempt, answer codec.Func) {
	if a.key != "" {
		b.Put(a.receiptKey(receiptPeriod(b.Now)), answer)
	}
}

// forgetReceipts forgets those that have become too old with the current entry's time.
func (b *Batch) forgetReceipts() {
	if period := receiptPeriod(b.Now); period != receiptPeriod(b.TimeBefore) {
		all := store.NewKey(store.SpaceReceipt)
		b.DeleteAll(store.Span{From: all, Until: all.Int64(period - 1)})
	}
}

// ForgetReceiptsOf keeps a deleted topic's receipts from answering for a new one of its name.
// That of a lease needs no such care, since it answers only with leases that are open.
func (b *Batch) ForgetReceiptsOf(topic string) {
	period := receiptPeriod(b.Now)
	for _, kind := range []byte{receiptOfSend, receiptOfAmend} {
		b.DeleteAll(store.Prefixed(Attempt{kind: kind, topic: topic}.topicReceipts(period - 1)))
		b.DeleteAll(store.Prefixed(Attempt{kind: kind, topic: topic}.topicReceipts(period)))
	}
}
