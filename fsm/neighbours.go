package fsm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// The commands that concern the cluster's other Raft groups.
const (
	kindSetMode kind = 60 + iota
	kindPutNeighbour
	kindMarkTopicsDeleted
	kindAdopt
)

// maxDeletedTopics bounds [BrokerState.DeletedTopics]. Past it, the oldest name is dropped.
const maxDeletedTopics = 4096

// BrokerState is a Raft group's place among the cluster's others. Its lists are
// replaced, never changed, so a copy can be kept.
type BrokerState struct {
	Mode transport.BrokerMode
	// ClosesAt is when a group that is not writable begins to refuse sends.
	ClosesAt time.Time

	// Neighbours are the other groups, by name. Gossip forgets the dead, but an
	// answer about the whole cluster must know which groups it has not heard.
	Neighbours []Neighbour

	// DeletedTopics are topics that were deleted here, and that a neighbour may still
	// have. They are not adopted again.
	DeletedTopics []string
}

// Neighbour is another Raft group of the cluster.
type Neighbour struct {
	Name      string
	ClusterID string
	Peers     []string // where its nodes were last seen
	Removed   bool
}

func codeNeighbour(c *codec.Codec, n *Neighbour) {
	codec.Text(c, &n.Name)
	codec.Text(c, &n.ClusterID)
	codec.List(c, &n.Peers, codec.Text)
	codec.Bool(c, &n.Removed)
}

func (s *BrokerState) code(c *codec.Codec) {
	codec.Text(c, &s.Mode)
	codeTime(c, &s.ClosesAt)
	codec.List(c, &s.Neighbours, codeNeighbour)
	codec.List(c, &s.DeletedTopics, codec.Text)
}

// Neighbour returns the neighbour that has a name, and whether there is one.
func (s BrokerState) Neighbour(name string) (Neighbour, bool) {
	if i, found := slices.BinarySearchFunc(s.Neighbours, name, byName); found {
		return s.Neighbours[i], true
	}
	return Neighbour{}, false
}

func byName(n Neighbour, name string) int { return strings.Compare(n.Name, name) }

// BrokerState returns the group's place among the others.
func (v *View) BrokerState() BrokerState {
	brokerState := v.own.brokerState
	brokerState.Mode = cmp.Or(brokerState.Mode, transport.ModeWritable)
	return brokerState
}

// SetMode changes the group's mode. Nothing follows [transport.ModeRemoved].
type SetMode struct {
	Mode transport.BrokerMode
	// Grace is how long a group that was writable goes on accepting sends. A
	// repeat can shorten that, but not extend it.
	Grace time.Duration
}

func (*SetMode) kind() kind { return kindSetMode }

func (m *SetMode) code(c *codec.Codec) {
	codec.Text(c, &m.Mode)
	codec.Int(c, &m.Grace)
}

func (m *SetMode) apply(b *batch) Result {
	switch closes := fromNanos(b.now + int64(min(max(m.Grace, 0), MaxDelay))); {
	case !slices.Contains([]transport.BrokerMode{transport.ModeWritable, transport.ModeReadOnly, transport.ModeRemoved}, m.Mode):
		return Result{Err: fmt.Errorf("%w mode %.40q: give writable, read-only or removed", ErrInvalid, m.Mode)}
	case b.brokerState.Mode == transport.ModeRemoved && m.Mode != transport.ModeRemoved:
		return Result{Err: fmt.Errorf("%w: this broker has been removed; empty its data directories to add it again", ErrForbidden)}
	case m.Mode == transport.ModeWritable:
		b.brokerState.ClosesAt = time.Time{}
	case b.brokerState.ClosesAt.IsZero() || closes.Before(b.brokerState.ClosesAt):
		b.brokerState.ClosesAt = closes
	}
	b.brokerState.Mode = m.Mode
	b.saveControl()
	return Result{}
}

// PutNeighbour records a neighbour, in place of any that has its name. Only a group
// with another cluster id can take the name of one that was removed.
type PutNeighbour struct {
	Neighbour Neighbour
}

func (*PutNeighbour) kind() kind            { return kindPutNeighbour }
func (m *PutNeighbour) code(c *codec.Codec) { codeNeighbour(c, &m.Neighbour) }

func (m *PutNeighbour) apply(b *batch) Result {
	all := slices.Clone(b.brokerState.Neighbours)
	if i, known := slices.BinarySearchFunc(all, m.Neighbour.Name, byName); !known {
		all = slices.Insert(all, i, m.Neighbour)
	} else if !all[i].Removed || all[i].ClusterID != m.Neighbour.ClusterID {
		all[i] = m.Neighbour
	}
	b.brokerState.Neighbours = all
	b.saveControl()
	return Result{}
}

// MarkTopicsDeleted adds topics to [BrokerState.DeletedTopics], or takes them off it. So does
// creating one here.
type MarkTopicsDeleted struct {
	Topics []string
	Undo   bool
}

func (*MarkTopicsDeleted) kind() kind { return kindMarkTopicsDeleted }

func (k *MarkTopicsDeleted) code(c *codec.Codec) {
	codec.List(c, &k.Topics, codec.Text)
	codec.Bool(c, &k.Undo)
}

func (k *MarkTopicsDeleted) apply(b *batch) Result {
	names := slices.DeleteFunc(slices.Clone(b.brokerState.DeletedTopics), func(name string) bool { return slices.Contains(k.Topics, name) })
	if !k.Undo {
		names = append(names, k.Topics...)
	}
	b.brokerState.DeletedTopics = names[max(0, len(names)-maxDeletedTopics):]
	b.saveControl()
	return Result{}
}
