package topics

import (
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/groups"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/retention"
	"github.com/tminusmq/tminus/fsm/internal/store"
)

// Delete applies a [command.DeleteTopic].
func Delete(b *messages.Batch, d *command.DeleteTopic) command.Result {
	if err := command.NewTopic(d.Name, 1).Check(); err != nil {
		return command.Result{Err: err}
	}
	t := b.Topics.Get(d.Name)
	if t == nil || d.Resume && !t.Deleting {
		return command.Result{}
	}
	t.Deleting = true
	for id := range max(t.ReadQueues, t.WriteQueues) {
		b.Wake(store.Subject{Topic: t.Name, ID: id})
	}

	remaining := store.Prefixed(store.NewKey(store.SpaceDue).Uint32(uint32(t.ID)))
	if t.Purged != "" {
		remaining.From = store.Key(t.Purged)
	}
	var pending []messages.Delayed
	quota, more := d.Quota, false
	b.OK(store.Scan(b.Writes, remaining, func(k store.Key, _ []byte) (bool, error) {
		message, err := messages.ListedDelayed(b.Writes, messages.IDOf(k))
		if err != nil {
			return false, err
		}
		t.Purged, more = string(k), !b.SpendOnParked(&quota, t.ID, message.At)
		if !more {
			pending = append(pending, message)
		}
		return !more, nil
	}))
	b.Each(pending, b.Cancel)
	if !more && t.Options.HasKept {
		_, finished := retention.ExpireTopic(b, t, command.Scope{}, quota)
		more = !finished
	}
	if more {
		b.SaveTopic(t)
	} else {
		remove(b, t)
	}
	return command.Result{Count: len(pending)}
}

// remove removes all that is filed under a topic's id. Its records stay in
// the commit log until the sweep comes to them, but nothing reads them.
func remove(b *messages.Batch, t *store.Topic) {
	groups.ForgetTopic(b.Batch, t)
	meta.KeepArrivals(b.Batch, t)
	b.CloseRuns()
	for _, space := range []byte{
		store.SpaceBounds, store.SpaceOffset, store.SpaceSlot, store.SpaceKey, store.SpaceUnique,
		store.SpaceLastEnded, store.SpaceTopicOptions, store.SpaceResent, store.SpaceDropped, store.SpaceOffsetTime, store.SpaceCancelled,
	} {
		b.DeleteAll(store.Prefixed(store.TopicPrefix(space, t.ID)))
	}
	if b.Version >= command.Version2 {
		b.ForgetReceiptsOf(t.Name)
		b.ForgetImportsOf(t)
	}
	b.ForgetBulkChangesOf(t)
	groups.DropTopicLocks(b.Batch, t.ID)
	b.RemoveTopic(t)
}
