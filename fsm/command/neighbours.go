package command

import (
	"slices"
	"strings"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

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

func (s *BrokerState) Code(c *codec.Codec) {
	codec.Text(c, &s.Mode)
	codec.Time(c, &s.ClosesAt)
	codec.List(c, &s.Neighbours, codeNeighbour)
	codec.List(c, &s.DeletedTopics, codec.Text)
}

// Neighbour returns the neighbour that has a name, and whether there is one.
func (s BrokerState) Neighbour(name string) (Neighbour, bool) {
	if i, found := slices.BinarySearchFunc(s.Neighbours, name, Neighbour.CompareName); found {
		return s.Neighbours[i], true
	}
	return Neighbour{}, false
}

// CompareName orders a neighbour against a name, as [BrokerState.Neighbours] is sorted.
func (n Neighbour) CompareName(name string) int { return strings.Compare(n.Name, name) }

// SetMode changes the group's mode. Nothing follows [transport.ModeRemoved].
type SetMode struct {
	Mode transport.BrokerMode
	// Grace is how long a group that was writable goes on accepting sends. A
	// repeat can shorten that, but not extend it.
	Grace time.Duration
}

func (*SetMode) kind() kind { return kindSetMode }

func (m *SetMode) Code(c *codec.Codec) {
	codec.Text(c, &m.Mode)
	codec.Int(c, &m.Grace)
}

// PutNeighbour records a neighbour, in place of any that has its name. Only a group
// with another cluster id can take the name of one that was removed.
type PutNeighbour struct {
	Neighbour Neighbour
}

func (*PutNeighbour) kind() kind            { return kindPutNeighbour }
func (m *PutNeighbour) Code(c *codec.Codec) { codeNeighbour(c, &m.Neighbour) }

// MarkTopicsDeleted adds topics to [BrokerState.DeletedTopics], or takes them off it. So does
// creating one here.
type MarkTopicsDeleted struct {
	Topics []string
	Undo   bool
}

func (*MarkTopicsDeleted) kind() kind { return kindMarkTopicsDeleted }

func (k *MarkTopicsDeleted) Code(c *codec.Codec) {
	codec.List(c, &k.Topics, codec.Text)
	codec.Bool(c, &k.Undo)
}

// SharedTopic is a topic as the cluster's other Raft groups learn of it. A retry
// topic also stands for its consumer group.
type SharedTopic struct {
	Topic
	Reads []string `json:",omitempty"` // the topics that the consumer group subscribes to
	Off   string   `json:",omitempty"` // why it is switched off

	// These are no part of an [Adopt]. They take a [SetMaxAge], a [PutPolicy], a [PutWebhook]
	// and a [SetConsumeMode] for each topic.
	MaxAge time.Duration `json:",omitempty"`
	Policy *Policy       `json:",omitempty"` // the consumer group's, if one was set
	Pops   []string      `json:",omitempty"` // the topics that it is to receive

	Webhook transport.Webhook `json:",omitzero"`

	// Nor are these, which take a [PauseReleases] and a [LimitReleases].
	Paused      bool  `json:",omitempty"`
	ReleaseRate int64 `json:",omitempty"`
}

// Settings returns the commands that must follow the topic's [Adopt].
func (t SharedTopic) Settings() (commands []Command) {
	if t.MaxAge != 0 {
		commands = append(commands, &SetMaxAge{Topic: t.Name, MaxAge: t.MaxAge})
	}
	if t.Paused {
		commands = append(commands, &PauseReleases{Topic: t.Name, Paused: true})
	}
	if t.ReleaseRate != 0 {
		commands = append(commands, &LimitReleases{Topic: t.Name, PerSecond: t.ReleaseRate})
	}
	group := strings.TrimPrefix(t.Name, transport.RetryPrefix)
	if t.Policy != nil {
		commands = append(commands, &PutPolicy{Group: group, Policy: *t.Policy})
	}
	if t.Webhook.URL != "" {
		commands = append(commands, &PutWebhook{Group: group, Webhook: t.Webhook})
	}
	for _, topic := range t.Pops {
		commands = append(commands, &SetConsumeMode{Group: group, Topic: topic, Pop: true})
	}
	return commands
}

// Adopt creates topics that a neighbour has. It leaves alone those that exist
// here or are among [BrokerState.DeletedTopics].
//
// With a retry topic comes its consumer group, as if that subscribed now.
// Producers may learn of this Raft group before its consumers do, and one that
// starts from the last offset would otherwise skip what they sent in between.
type Adopt struct {
	Topics []SharedTopic
}

func (*Adopt) kind() kind { return kindAdopt }

func (a *Adopt) Code(c *codec.Codec) {
	codec.List(c, &a.Topics, func(c *codec.Codec, t *SharedTopic) {
		t.Code(c)
		codec.List(c, &t.Reads, codec.Text)
		codec.Text(c, &t.Off)
	})
}
