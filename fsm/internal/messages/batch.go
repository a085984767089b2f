package messages

import (
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// Batch is a [store.Batch] in which messages can be sent, released and ended.
type Batch struct {
	*store.Batch
	hints    KeyHints
	released func(level int, due time.Time)

	parked     record.Record              // the one that is ending
	lastRun    releaseRun                 // the last that an entry was looked for in
	staleHeads map[store.TopicID]struct{} // until Commit, these heads of timers are too early at worst
}

// NewBatch begins a batch, which calls released for each delayed message that it
// releases. The caller must close it.
func NewBatch(s *store.Store, hints KeyHints, released func(level int, due time.Time)) *Batch {
	return &Batch{Batch: store.NewBatch(s), hints: hints, released: released, staleHeads: make(map[store.TopicID]struct{})}
}

// BeginEntry is [store.Batch.BeginEntry], and forgets the receipts that are too old by then.
func (b *Batch) BeginEntry(index uint64, head command.Stamp) {
	b.Batch.BeginEntry(index, head)
	b.forgetReceipts()
}

// Commit is [store.Batch.Commit], after finding the heads of timers again.
func (b *Batch) Commit() error {
	for topic := range b.staleHeads {
		b.OK(findTimerHead(&b.Tables, b.Writes, topic, timersOf(&b.Tables, topic)))
	}
	return b.Batch.Commit()
}

// Each acts on messages in order, unless the batch fails.
func (b *Batch) Each(messages []Delayed, act func(*Delayed)) {
	for i := 0; i < len(messages) && b.Err == nil; i++ {
		act(&messages[i])
	}
}
