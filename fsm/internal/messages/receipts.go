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
)

// attempt names a command that a client may repeat. An empty key names none.
type attempt struct {
	kind       byte
	topic, key string
}

func (a attempt) topicReceipts(period int64) store.Key {
	return append(store.NewKey(store.SpaceReceipt).Int64(period), a.kind).Text(a.topic)
}

func (a attempt) receiptKey(period int64) store.Key { return a.topicReceipts(period).Text(a.key) }

func (b *Batch) findReceipt(a attempt, answer codec.Func) bool {
	period := receiptPeriod(b.Now)
	return a.key != "" && (b.Get(a.receiptKey(period), answer) || b.Get(a.receiptKey(period-1), answer))
}

func (b *Batch) keepReceipt(a attempt, answer codec.Func) {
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
func (b *Batch) ForgetReceiptsOf(topic string) {
	period := receiptPeriod(b.Now)
	for _, kind := range []byte{receiptOfSend, receiptOfAmend} {
		b.DeleteAll(store.Prefixed(attempt{kind: kind, topic: topic}.topicReceipts(period - 1)))
		b.DeleteAll(store.Prefixed(attempt{kind: kind, topic: topic}.topicReceipts(period)))
	}
}
