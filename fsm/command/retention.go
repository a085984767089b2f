package command

import (
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
)

// Pressure says what may go before its time.
type Pressure int

// The degrees of pressure. Each includes those before it.
const (
	NoPressure Pressure = iota
	// RemoveConsumed lets messages go that all of their topic's groups have
	// consumed. It spares a topic that has no group, or a broadcasting one.
	RemoveConsumed
	// RemoveUnread lets all go but pending messages, if cleanFileForciblyEnable is set.
	RemoveUnread
)

// Scope is how far a command of retention may go.
type Scope struct {
	Pressure Pressure
	Until    int64 // the pressure is on the records before this position
}

func (s *Scope) fields(f *codec.Fields) {
	codec.IntField(f, 1, &s.Pressure)
	codec.IntField(f, 2, &s.Until)
}

// Sweep moves the start of the commit log on, up to Scope.Until. Without pressure
// it stops at the first record that is younger than fileReservedTime. Each record
// that it passes is either removed, with all that the index has of it, or kept.
//
// The files go later, at each replica's next checkpoint.
type Sweep struct {
	Scope Scope
	Quota Quota
}

func (*Sweep) kind() kind     { return kindSweep }
func (*Sweep) since() Version { return Version2 }

func (s *Sweep) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		s.Scope.fields(f)
		codec.PositionalField(f, 3, s.Quota.Code)
	})
}

// Expire removes those of a topic's messages that the sweep kept and that may go
// by now, and those that are past the topic's maximum age.
type Expire struct {
	Topic string
	Scope Scope
	Quota Quota
}

func (*Expire) kind() kind     { return kindExpire }
func (*Expire) since() Version { return Version2 }

func (e *Expire) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		e.Scope.fields(f)
		codec.PositionalField(f, 3, e.Quota.Code)
		codec.TextField(f, 4, &e.Topic)
	})
}

// Compact copies the kept records between two positions to the end of the log.
type Compact struct {
	From, Until int64
	Quota       Quota
}

func (*Compact) kind() kind     { return kindCompact }
func (*Compact) since() Version { return Version2 }

func (c *Compact) Code(to *codec.Codec) {
	codec.Message(to, func(f *codec.Fields) {
		codec.IntField(f, 1, &c.From)
		codec.IntField(f, 2, &c.Until)
		codec.PositionalField(f, 3, c.Quota.Code)
	})
}

// SetMaxAge has a topic's messages removed at an age, even those that a group has
// yet to consume. Zero undoes that.
type SetMaxAge struct {
	Topic  string
	MaxAge time.Duration
}

func (*SetMaxAge) kind() kind     { return kindSetMaxAge }
func (*SetMaxAge) since() Version { return Version2 }

func (m *SetMaxAge) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &m.Topic)
		codec.IntField(f, 2, &m.MaxAge)
	})
}

// TrimV1 is retention as version 1 had it, for the entries that it wrote. It
// removes the oldest records whether or not they were consumed, and copies those
// of pending messages to the end of the log.
type TrimV1 struct {
	Until        int64 // only records before this position
	BeforeMillis int64 // and only those stored before this Unix time
	Quota        Quota
}

func (*TrimV1) kind() kind { return kindTrim }

func (t *TrimV1) Code(c *codec.Codec) {
	codec.Int(c, &t.Until)
	codec.Int(c, &t.BeforeMillis)
	t.Quota.Code(c)
}
