package importer

import (
	"context"
	"maps"
	"slices"

	"github.com/tminusmq/tminus/transport"
)

// place is a queue of tminus.
type place struct {
	raftGroup *raftGroup
	id        int32
}

func (r *run) placeTopics(ctx context.Context) error {
	return each(ctx, slices.Collect(maps.Values(r.topics)), func(ctx context.Context, t *topic) error {
		err := r.placeTopic(ctx, t)
		t.failed.Store(err != nil)
		return r.tolerate(ctx, "the topic "+t.name, err)
	})
}

func (r *run) placeTopic(ctx context.Context, t *topic) error {
	t.marks = map[markKey]transport.ImportMark{}
	for _, g := range r.raftGroups {
		marks, err := g.marks(ctx, t.name)
		if err != nil {
			return err
		}
		for _, mark := range marks {
			t.marks[markKey{g, mark.Log}] = mark
		}
	}
	queues, isNew := t.place(r.writable())
	if !isNew || r.DryRun {
		return nil
	}
	for _, g := range r.writable() {
		if err := g.ensureTopic(ctx, t.name, queues); err != nil {
			return err
		}
	}
	return nil
}

// place gives each of RocketMQ's queues one of its own, and returns how many each Raft
// group needs, and whether any queue is new. They keep their order, so a selector that
// takes a hash modulo the number of queues finds a key's earlier messages in its queue.
// A queue that was imported before stays where it is, whatever has changed since.
func (t *topic) place(raftGroups []*raftGroup) (queues int32, isNew bool) {
	placeOf, taken := map[string]place{}, map[place]bool{}
	for key, mark := range t.marks {
		if mark.Queue >= 0 {
			placeOf[key.log] = place{key.raftGroup, mark.Queue}
			taken[placeOf[key.log]] = true
		}
	}
	queues = int32((len(t.queues) + len(raftGroups) - 1) / len(raftGroups))
	for i, q := range t.queues {
		known, wasImported := placeOf[q.logName()]
		isNew = isNew || !wasImported
		switch {
		case wasImported:
			q.place = known
		case t.hasOneQueue():
			q.place = place{raftGroups[i%len(raftGroups)], 0}
		default:
			q.place = place{raftGroups[int32(i)/queues], int32(i) % queues}
			for taken[q.place] {
				q.place.id++
			}
			taken[q.place] = true
		}
	}
	if t.hasOneQueue() {
		return 1, isNew
	}
	for _, q := range t.queues {
		queues = max(queues, q.place.id+1)
	}
	return queues, isNew
}
