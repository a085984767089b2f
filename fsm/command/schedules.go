package command

import (
	"errors"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// The times of a schedule are Unix milliseconds, and 0 is none. The leader works
// them all out, so that Apply needs no cron parser and no zone data.

var (
	// ErrNoSchedule says that a Raft group has no schedule of a name, for a topic.
	ErrNoSchedule = fmt.Errorf("schedule %w", ErrNotFound)

	// ErrStaleSchedule refuses a [PutSchedule] whose schedule has changed since it was read.
	ErrStaleSchedule = errors.New("the schedule has changed meanwhile")
)

// Timing says when a schedule's occurrences are. Apply only stores it.
type Timing struct {
	Every      time.Duration
	Cron, Zone string

	Created, Start, End int64
	Count               int64
	Missed              transport.MissedPolicy
}

// TimingFields describes a [Timing] that is part of a message.
func TimingFields(f *codec.Fields, t *Timing) {
	codec.IntField(f, 1, &t.Every)
	codec.TextField(f, 2, &t.Cron)
	codec.TextField(f, 3, &t.Zone)
	codec.IntField(f, 4, &t.Created)
	codec.IntField(f, 5, &t.Start)
	codec.IntField(f, 6, &t.End)
	codec.IntField(f, 7, &t.Count)
	codec.TextField(f, 8, &t.Missed)
}

// Template is the message that each of a schedule's occurrences is a copy of.
type Template struct {
	Properties record.Properties
	Body       string
}

// Size returns its bytes.
func (t Template) Size() int { return len(t.Properties) + len(t.Body) }

func (t *Template) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { templateFields(f, t) })
}

func templateFields(f *codec.Fields, t *Template) {
	codec.TextField(f, 1, &t.Properties)
	codec.TextField(f, 2, &t.Body)
}

// PutSchedule adds a schedule, or changes one and keeps its counts and its pause.
type PutSchedule struct {
	Name, Topic string
	Revision    int64 // that the schedule must have; 0 if it must not exist

	Timing   Timing
	Template Template
	Next     int64

	// CreateQueues, if positive, creates a new schedule's missing topic with so many queues.
	CreateQueues int32
}

func (*PutSchedule) kind() kind     { return kindPutSchedule }
func (*PutSchedule) since() Version { return Version2 }

func (p *PutSchedule) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &p.Name)
		codec.TextField(f, 2, &p.Topic)
		codec.IntField(f, 3, &p.Revision)
		codec.MessageField(f, 4, &p.Timing, TimingFields)
		codec.MessageField(f, 5, &p.Template, templateFields)
		codec.IntField(f, 6, &p.Next)
		codec.IntField(f, 7, &p.CreateQueues)
	})
}

// PauseSchedule pauses or resumes a schedule. What is due when it is resumed will be skipped.
type PauseSchedule struct {
	Name, Topic string
	Paused      bool
}

func (*PauseSchedule) kind() kind     { return kindPauseSchedule }
func (*PauseSchedule) since() Version { return Version2 }

func (p *PauseSchedule) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &p.Name)
		codec.TextField(f, 2, &p.Topic)
		codec.BoolField(f, 3, &p.Paused)
	})
}

// DeleteSchedule deletes a schedule, if there is one of that name for the topic.
type DeleteSchedule struct {
	Name, Topic string
}

func (*DeleteSchedule) kind() kind     { return kindDeleteSchedule }
func (*DeleteSchedule) since() Version { return Version2 }

func (d *DeleteSchedule) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.TextField(f, 1, &d.Name)
		codec.TextField(f, 2, &d.Topic)
	})
}

// FireSchedules puts occurrences in their topics, and moves their schedules past
// them. [Result.Count] is of the messages, and [Result.Skipped] of the rest.
// It does nothing while releases are held.
type FireSchedules struct {
	Firings []Firing
}

// Firing is one schedule's part of a [FireSchedules].
//
// It counts only if the schedule still has the revision, and none of the times is
// after the log's. So one that is repeated, or that a deposed leader proposed, changes
// nothing. If the topic takes no message, the schedule is blocked instead.
type Firing struct {
	Name     string
	Revision int64

	Skipped int64   // how many occurrences are left out, ahead of Times
	Times   []int64 // of those to send, rising
	Next    int64
}

func (*FireSchedules) kind() kind     { return kindFireSchedules }
func (*FireSchedules) since() Version { return Version2 }

func (s *FireSchedules) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) {
		codec.MessagesField(f, 1, &s.Firings, func(f *codec.Fields, firing *Firing) {
			codec.TextField(f, 1, &firing.Name)
			codec.IntField(f, 2, &firing.Revision)
			codec.IntField(f, 3, &firing.Skipped)
			codec.IntsField(f, 4, &firing.Times)
			codec.IntField(f, 5, &firing.Next)
		})
	})
}

// UnblockSchedules makes blocked schedules due again.
type UnblockSchedules struct {
	Names []string
}

func (*UnblockSchedules) kind() kind     { return kindUnblockSchedules }
func (*UnblockSchedules) since() Version { return Version2 }

func (u *UnblockSchedules) Code(c *codec.Codec) {
	codec.Message(c, func(f *codec.Fields) { codec.TextsField(f, 1, &u.Names) })
}
