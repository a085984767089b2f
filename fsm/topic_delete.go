package fsm

import (
	"slices"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// DeleteTopic takes a topic out of use at once, and cancels as many of its
// pending messages as the quota allows, and then removes those that retention has
// kept. With the last of them, the topic goes.
// Until then [View.DeletingTopics] lists it, and the command must be repeated.
type DeleteTopic struct {
	Name  string
	Quota Quota

	// Resume only carries on with a deletion. A late repeat of that cannot hit a
	// new topic of the same name.
	Resume bool
}

func (*DeleteTopic) kind() kind { return kindDeleteTopic }

func (d *DeleteTopic) code(c *codec.Codec) {
	codec.Text(c, &d.Name)
	d.Quota.code(c)
	codec.Bool(c, &d.Resume)
}

func (d *DeleteTopic) apply(b *batch) Result {
	if err := NewTopic(d.Name, 1).Check(); err != nil {
		return Result{Err: err}
	}
	t := b.topics.Get(d.Name)
	if t == nil || d.Resume && !t.deleting {
		return Result{}
	}
	t.deleting = true
	for id := range max(t.ReadQueues, t.WriteQueues) {
		b.wake(subject{t.Name, id})
	}

	remaining := prefixed(newKey(spaceDue).uint32(uint32(t.id)))
	if t.purged != "" {
		remaining.from = key(t.purged)
	}
	var doomed []delayed
	quota, more := d.Quota, false
	b.ok(scan(b.writes, remaining, func(k key, _ []byte) (bool, error) {
		message, err := listedDelayed(b.writes, idOf(k))
		if err != nil {
			return false, err
		}
		t.purged, more = string(k), !b.spendOnParked(&quota, t.id, message.at)
		if !more {
			doomed = append(doomed, message)
		}
		return !more, nil
	}))
	b.each(doomed, b.cancel)
	if !more && t.options.hasKept {
		_, finished := b.expire(t, Scope{}, quota)
		more = !finished
	}
	if more {
		b.saveTopic(t)
	} else {
		b.removeTopic(t)
	}
	return Result{Count: len(doomed)}
}

// removeTopic removes all that is filed under a topic's id. Its records stay in
// the commit log until the sweep comes to them, but nothing reads them.
func (b *batch) removeTopic(t *topic) {
	b.forgetTopic(t)
	b.closeRuns()
	for _, space := range []byte{spaceBounds, spaceOffset, spaceSlot, spaceKey, spaceUnique, spaceLastEnded, spaceTopicOptions, spaceResent, spaceDropped} {
		b.deleteAll(prefixed(topicPrefix(space, t.id)))
	}
	if b.version >= version2 {
		b.forgetReceiptsOf(t.Name)
	}
	for id := range int32(MaxQueues) {
		b.bounds.Delete(queueRef{t.id, id})
	}
	b.ok(scan(b.writes, prefixed(newKey(spaceLock)), func(k key, _ []byte) (bool, error) {
		if topicID(k.uint32At(len(k)-8)) == t.id {
			b.delete(k)
		}
		return true, nil
	}))
	b.delete(topicKey(t.Name))
	b.topicTable.remove(t)
	b.noteTopicChanged(t)
	b.wake(metadataSubject)
}

// DeletingTopics returns the topics whose deletion is unfinished, sorted.
func (v *View) DeletingTopics() (names []string) {
	for name, t := range v.own.topics.All() {
		if t.deleting {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
