package command

import (
	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// Policy says in what order a group gets its messages, and how they are retried.
type Policy struct {
	// FIFO keeps a queue from giving out anything while one of its messages is hidden.
	FIFO bool
	// MaxRetries is how often a message comes again before it is a dead letter.
	MaxRetries int32
	// LimitsPulls puts MaxRetries in the place of a pull consumer's own limit too.
	LimitsPulls bool `json:",omitempty"`
	// Delays are those before the retries. Without them, each kind of consumer has its own.
	Delays transport.Backoff `json:",omitempty"`
	// Pinned says that it was set by a tool that sends only what it is given.
	Pinned bool `json:",omitempty"`
}

// DefaultPolicy returns that of a group for which none was set.
func DefaultPolicy() Policy { return Policy{MaxRetries: DefaultRetries} }

// The default of [Policy.MaxRetries], and its limit.
const (
	DefaultRetries = 16
	MaxRetries     = 1<<31 - 2
)

func policyFields(f *codec.Fields, p *Policy) {
	codec.BoolField(f, 1, &p.FIFO)
	codec.IntField(f, 2, &p.MaxRetries)
	codec.BoolField(f, 3, &p.LimitsPulls)
	codec.IntsField(f, 4, &p.Delays)
	codec.BoolField(f, 5, &p.Pinned)
}

func (p *Policy) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { policyFields(f, p) })
}

// PutPolicy sets a group's policy. It creates the group and its retry topic.
type PutPolicy struct {
	Group  string
	Policy Policy
}

func (*PutPolicy) kind() kind     { return kindPutPolicy }
func (*PutPolicy) since() Version { return Version2 }

func (p *PutPolicy) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &p.Group)
		codec.MessageField(f, 2, &p.Policy, policyFields)
	})
}

// SetConsumeMode records whether those of a group's consumers that can do either should
// receive a topic, or pull it. It creates the group and its retry topic.
type SetConsumeMode struct {
	Group, Topic string
	Pop          bool
}

func (*SetConsumeMode) kind() kind     { return kindSetConsumeMode }
func (*SetConsumeMode) since() Version { return Version2 }

func (s *SetConsumeMode) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &s.Group)
		codec.TextField(f, 2, &s.Topic)
		codec.BoolField(f, 3, &s.Pop)
	})
}
