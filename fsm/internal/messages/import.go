package messages

import (
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// Import applies a [command.Import].
func Import(b *Batch, i *command.Import) command.Result {
	t, err := b.LiveTopic(i.Queue.Topic)
	if err != nil {
		return command.Result{Err: err}
	}
	ref := store.QueueRef{Topic: t.ID, ID: i.Queue.ID}
	var mark importMark
	if !b.Get(importMarkKey(t.ID, i.Log), mark.Code) {
		mark.ImportMark = transport.ImportMark{Log: i.Log, Queue: i.Queue.ID, First: i.From, Next: i.From}
		mark.base = b.Bounds.Get(ref).Min
	}
	if err := checkImport(b, t, i, &mark); err != nil {
		return command.Result{Err: err}
	}

	var result transport.ImportResult
	for _, e := range i.Entries {
		switch {
		case e.Offset < mark.Next:
		case e.Kind == transport.ImportOmitted:
			mark.omit(e.Offset)
		case e.Kind == transport.ImportRecall:
			b.recall(t, e.Recall, &result)
		case b.isFirstArrival(t, &e):
			result.Stored++
			if i.Queue.ID >= 0 {
				mark.align(e.Offset, b.Bounds.Get(ref).Max)
			}
			b.storeImported(e.Send)
		}
	}
	if i.Until > mark.Next {
		mark.Next, mark.LastStoredMillis = i.Until, i.LastStoredMillis
	}
	for _, g := range i.Groups {
		b.moveGroup(i.Queue, &mark, g)
	}
	b.Put(importMarkKey(t.ID, i.Log), mark.Code)
	return command.Result{Imported: result}
}

func checkImport(b *Batch, t *store.Topic, i *command.Import, mark *importMark) error {
	if mark.Queue != i.Queue.ID {
		return fmt.Errorf("%w import: %q goes to queue %d, not %d", command.ErrInvalid, i.Log, mark.Queue, i.Queue.ID)
	}
	for _, g := range i.Groups {
		if err := groups.CheckName(g.Group); err != nil {
			return err
		}
	}
	for _, e := range i.Entries {
		if e.Kind == transport.ImportRecall || e.Kind == transport.ImportOmitted {
			continue
		}
		if err := checkSend(b, &e.Send); err != nil {
			return err
		}
	}
	return t.CheckQueue(max(i.Queue.ID, 0))
}

// arrivals counts the records of one fingerprint. A count and not a flag, since
// a producer may send the same message twice within a millisecond.
type arrivals struct {
	parked, released int
}

func (a *arrivals) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.IntField(f, 1, &a.parked)
		codec.IntField(f, 2, &a.released)
	})
}

// isFirstArrival notes a record, and reports whether its message is new. The other
// broker goes on releasing what has been imported as pending, and what it has
// released may still look pending.
func (b *Batch) isFirstArrival(t *store.Topic, e *command.ImportEntry) bool {
	if e.Kind == transport.ImportPlain {
		return true
	}
	var seen arrivals
	k := store.WordKey(store.SpaceImportArrivals, t.ID, e.Fingerprint)
	b.Get(k, seen.Code)
	messages := max(seen.parked, seen.released)
	switch e.Kind {
	case transport.ImportReleased:
		seen.released++
	case transport.ImportRolled:
		seen.parked = max(seen.parked, 1)
	default:
		seen.parked++
	}
	b.Put(k, seen.Code)
	return max(seen.parked, seen.released) > messages
}

// storeImported parks even an overdue message, which must not pass an earlier
// one that has yet to be released.
func (b *Batch) storeImported(s command.Send) {
	if s.Messages[0].Delay.AtMillis > 0 {
		s.Messages = slices.Clone(s.Messages)
		s.Messages[0].Delay.AtMillis = max(s.Messages[0].Delay.AtMillis, nanos.Millis(b.Now)+1)
	}
	Send(b, &s) // checkImport has seen that it will not be refused
}

func (b *Batch) recall(t *store.Topic, r command.Recall, result *transport.ImportResult) {
	b.Each(b.matching(t, command.Selector{ID: r.UniqueKey}, MaxMatches), func(d *Delayed) {
		switch {
		case d.dueMillis() <= r.AfterMillis || d.dueMillis() > r.UntilMillis: // it was sent again, for another time
		case d.Pending():
			b.Cancel(d)
			result.Recalled++
		case d.Stage == StageDelivered:
			result.TooLate++
		}
	})
}

// moveGroup follows a group only when it has moved in the other broker, so a
// repeat undoes nothing that it or an operator has done here.
func (b *Batch) moveGroup(queue command.QueueID, mark *importMark, g transport.GroupOffset) {
	g.Offset = min(g.Offset, mark.Next)
	before, known := mark.noteGroup(g)
	if known && before == g.Offset {
		return
	}
	rewound := known && g.Offset < before
	// This is refused only for a group that holds leases or was reset, and so has moved in.
	groups.CommitOffset(b.Batch, &command.CommitOffset{Group: g.Group, Queue: queue, Offset: mark.translate(g.Offset), ForwardOnly: !rewound})
}
