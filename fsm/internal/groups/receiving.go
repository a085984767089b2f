package groups

import (
	"cmp"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/fsm/internal/leases"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// A group either pulls a topic or receives it. Both keep the same offsets, so it can change over.

// StartReceiving applies a [command.StartReceiving].
func StartReceiving(b *store.Batch, s *command.StartReceiving) command.Result {
	t, err := b.LiveTopic(s.Topic)
	if err := cmp.Or(err, checkNewGroup(b, s.Group)); err != nil {
		return command.Result{Err: err}
	}
	if s.Topic == transport.RetryPrefix+s.Group {
		return command.Result{Err: fmt.Errorf("%w topic %q: a group receives its retries with the topics that they came from", command.ErrInvalid, s.Topic)}
	}
	ensureRetryTopic(b, s.Group)
	fixStart(b, s.Group, s.Topic)
	subscriber := command.Member{
		Type: transport.ConsumePop, Model: transport.ModelClustering, From: transport.FromFirstOffset,
		Subscriptions: []command.Subscription{{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter}},
	}
	var start int64
	if !s.FromFirst {
		subscriber.From = transport.FromLastOffset
		b.Get(startKey(s.Group, s.Topic), codec.IntValue(&start))
	}
	editHistory(b, s.Group, s.Topic, func(h *historyEdit) {
		filter := Filter{s.FilterKind, s.Filter}
		h.noteStarter(subscriber)
		if !s.BesideOthers {
			h.replaceAllBut([]Filter{filter}, func(Filter) offsets { return h.places() })
		}
		h.use(filter)
	})
	subscribe(b, command.Join{Group: s.Group, Member: subscriber})
	AddCursors(b, s.Group, t, start)
	b.Wake(store.MetadataSubject) // other Raft groups are told of subscriptions
	return command.Result{}
}

// AddCursors gives a group a cursor in each readable queue of a topic in which it has
// none: at its offset, or else at the first message from a position on.
func AddCursors(b *store.Batch, group string, t *store.Topic, start int64) {
	if !b.Receives(group, t.ID) {
		noteConsumer(b, group, t.ID)
	}
	for id := range t.ReadQueues {
		q := store.GroupQueue{Group: group, QueueRef: store.QueueRef{Topic: t.ID, ID: id}}
		if _, found := b.Cursors.Lookup(q); found {
			continue
		}
		var offset int64
		if !b.Get(q.OffsetKey(), codec.IntValue(&offset)) {
			b.Slots(q.QueueRef) // writes those of this entry
			var err error
			offset, err = store.SearchSlots(b.Writes, q.QueueRef, b.Bounds.Get(q.QueueRef), func(s store.Slot) bool { return s.Position >= start })
			b.OK(err)
		}
		startCursor(b, q, offset)
		b.Delete(resetKey(group, q.QueueRef)) // a cursor needs no mark to follow a reset
	}
}

func startCursor(b *store.Batch, q store.GroupQueue, offset int64) {
	bounds := b.Bounds.Get(q.QueueRef)
	leases.Start(b, q, min(max(offset, bounds.Min), bounds.Max))
}

// StopReceiving applies a [command.StopReceiving].
func StopReceiving(b *store.Batch, s *command.StopReceiving) command.Result {
	t, err := b.LiveTopic(s.Topic)
	if err != nil {
		return command.Result{Err: err}
	}
	queues := leases.OfGroup(b, s.Group, t.ID)
	for _, q := range queues {
		// A consumer whose pulls were refused may have chosen its offset long ago.
		b.Put(resetKey(s.Group, q.QueueRef), (&resetMark{offset: b.Cursors.Get(q).First}).Code)
	}
	leases.Drop(b, queues)
	if len(queues) > 0 {
		editHistory(b, s.Group, s.Topic, func(h *historyEdit) { h.followMembers(command.Member{}) })
	}
	return command.Result{}
}

// ReceivedQueues lists the queues that a group receives, of all topics.
func ReceivedQueues(b *store.Batch, group string) (queues []store.GroupQueue) {
	b.OK(store.Scan(b.Writes, store.Prefixed(store.GroupKey(store.SpaceGroupTopic, group)), func(k store.Key, _ []byte) (bool, error) {
		queues = append(queues, leases.OfGroup(b, group, store.TopicID(k.Uint32At(len(k)-4)))...)
		return true, nil
	}))
	return queues
}
