package meta

import (
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// maxDeletedTopics bounds [command.BrokerState.DeletedTopics]. Past it, the oldest name is dropped.
const maxDeletedTopics = 4096

// SetMode applies a [command.SetMode].
func SetMode(b *store.Batch, m *command.SetMode) command.Result {
	closes := nanos.Time(b.Now + int64(min(max(m.Grace, 0), command.MaxDelay)))
	switch {
	case !slices.Contains([]transport.BrokerMode{transport.ModeWritable, transport.ModeReadOnly, transport.ModeRemoved}, m.Mode):
		return command.Result{Err: fmt.Errorf("%w mode %.40q: give writable, read-only or removed", command.ErrInvalid, m.Mode)}
	case b.BrokerState.Mode == transport.ModeRemoved && m.Mode != transport.ModeRemoved:
		return command.Result{Err: fmt.Errorf("%w: this broker has been removed; empty its data directories to add it again", command.ErrForbidden)}
	case m.Mode == transport.ModeWritable:
		b.BrokerState.ClosesAt = time.Time{}
	case b.BrokerState.ClosesAt.IsZero() || closes.Before(b.BrokerState.ClosesAt):
		b.BrokerState.ClosesAt = closes
	}
	b.BrokerState.Mode = m.Mode
	saveControl(b)
	return command.Result{}
}

// PutNeighbour applies a [command.PutNeighbour].
func PutNeighbour(b *store.Batch, m *command.PutNeighbour) command.Result {
	all := slices.Clone(b.BrokerState.Neighbours)
	if i, known := slices.BinarySearchFunc(all, m.Neighbour.Name, command.Neighbour.CompareName); !known {
		all = slices.Insert(all, i, m.Neighbour)
	} else if !all[i].Removed || all[i].ClusterID != m.Neighbour.ClusterID {
		all[i] = m.Neighbour
	}
	b.BrokerState.Neighbours = all
	saveControl(b)
	return command.Result{}
}

// MarkTopicsDeleted applies a [command.MarkTopicsDeleted].
func MarkTopicsDeleted(b *store.Batch, k *command.MarkTopicsDeleted) command.Result {
	names := slices.DeleteFunc(slices.Clone(b.BrokerState.DeletedTopics), func(name string) bool { return slices.Contains(k.Topics, name) })
	if !k.Undo {
		names = append(names, k.Topics...)
	}
	b.BrokerState.DeletedTopics = names[max(0, len(names)-maxDeletedTopics):]
	saveControl(b)
	return command.Result{}
}
