package messages

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// BulkChange is the index's entry for a cancel or move that goes in steps. Once it
// is done it is kept as a receipt, and forgotten as those are.
type BulkChange struct {
	ID    string
	topic store.TopicID

	filter command.Filter
	before int64 // the commit log's end at its start; later messages are left alone
	cancel bool
	shift  int64
	Due    int64 // of a move that is no shift

	// Its scan goes on at the key next, in one of its spans.
	span int
	next string

	Changed, TooLate int64
	Done             bool
}

func (c *BulkChange) Code(coder *codec.Codec) {
	codec.Message(coder, func(f *codec.Fields) {
		codec.TextField(f, 1, &c.ID)
		codec.IntField(f, 2, &c.topic)
		codec.MessageField(f, 3, &c.filter, command.FilterFields)
		codec.IntField(f, 4, &c.before)
		codec.BoolField(f, 5, &c.cancel)
		codec.IntField(f, 6, &c.shift)
		codec.IntField(f, 7, &c.Due)
		codec.IntField(f, 8, &c.span)
		codec.TextField(f, 9, &c.next)
		codec.IntField(f, 10, &c.Changed)
		codec.IntField(f, 11, &c.TooLate)
		codec.BoolField(f, 12, &c.Done)
	})
}

func (c *BulkChange) key() store.Key { return store.WordKey(store.SpaceBulkChange, c.topic, c.ID) }

// moved is the prefix of the keys that mark the messages which it has moved.
func (c *BulkChange) moved() store.Key { return store.WordKey(store.SpaceBulkMoved, c.topic, c.ID) }

// receipt goes by the topic's id, so it does not answer for a later topic of that name.
func (c *BulkChange) receipt() Attempt {
	return Attempt{receiptOfBulkChange, strconv.Itoa(int(c.topic)), c.ID}
}

// scanOrder ends with the timers, since a message of another stage can become one.
var scanOrder = []stage{StageHalf, StageLevel, StageTimer}

// spans returns the parts of the index that list all that the filter may pick.
func (c *BulkChange) spans() (spans []store.Span) {
	if c.filter.Key != "" {
		return []store.Span{store.Prefixed(store.WordKey(store.SpacePendingKey, c.topic, c.filter.Key))}
	}
	from, until := c.filter.DueRange()
	for _, s := range scanOrder {
		spans = append(spans, store.Span{From: DueOrder(c.topic, s).Int64(from), Until: DueOrder(c.topic, s).Int64(until)})
	}
	return spans
}

// rewindTo takes the scan back to a pending message, and reports whether it had passed that.
func (c *BulkChange) rewindTo(d *Delayed) bool {
	span, k := slices.Index(scanOrder, d.Stage), d.dueKey()
	if c.filter.Key != "" {
		span, k = 0, store.WordKey(store.SpacePendingKey, c.topic, c.filter.Key).Add(d.ID)
	}
	passed := span < c.span || span == c.span && bytes.Compare(k, store.Key(c.next)) < 0
	if passed {
		c.span, c.next = span, string(k)
	}
	return passed
}

// FindBulkChange looks for one that runs, or that is still remembered at the log's time.
func FindBulkChange(index store.Reader, now int64, topic store.TopicID, id string) (c BulkChange, found bool, err error) {
	c = BulkChange{ID: id, topic: topic}
	if found, err = store.Get(index, c.key(), c.Code); !found && err == nil {
		found, err = c.receipt().Find(index, now, c.Code)
	}
	return c, found, err
}

// RunningBulkChanges returns those of a topic that are not done.
func RunningBulkChanges(index store.Reader, t *store.Topic) (running []BulkChange, err error) {
	if t.Options.BulkChanges == 0 {
		return nil, nil
	}
	err = store.Scan(index, store.Prefixed(store.TopicPrefix(store.SpaceBulkChange, t.ID)), func(_ store.Key, value []byte) (bool, error) {
		var c BulkChange
		err := codec.Decode(value, c.Code)
		running = append(running, c)
		return true, err
	})
	return running, err
}
