package schedules

import (
	"cmp"
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// These leave room for the properties that an occurrence adds, so that its send is never refused.
const (
	maxNameBytes               = 255
	maxTemplatePropertiesBytes = record.MaxPropertiesBytes - 1024
)

// Put applies a [command.PutSchedule].
func Put(b *store.Batch, p *command.PutSchedule) command.Result {
	s, exists := find(b, p.Name)
	switch {
	case s.Revision != p.Revision || exists && s.Topic != p.Topic:
		return command.Result{Err: command.ErrStaleSchedule}
	case p.Next != 0 && p.Next <= s.Last:
		return command.Result{Err: fmt.Errorf("%w schedule: its next time is not after its last", command.ErrInvalid)}
	case len(p.Name) > maxNameBytes || len(p.Template.Properties) > maxTemplatePropertiesBytes:
		return command.Result{Err: fmt.Errorf("%w schedule: its name or its properties are too long", command.ErrInvalid)}
	}
	if !exists {
		if err := ensureTopic(b, p); err != nil {
			return command.Result{Err: err}
		}
		b.Schedules.Count++
	}
	b.Put(templateKey(p.Name), p.Template.Code)
	update(b, s, func(s *Schedule) {
		s.Topic, s.Timing, s.TemplateBytes = p.Topic, p.Timing, p.Template.Size()
		s.Next, s.Blocked = p.Next, false
	})
	finish(b)
	return command.Result{}
}

func ensureTopic(b *store.Batch, p *command.PutSchedule) error {
	topic := command.NewTopic(p.Topic, max(p.CreateQueues, 1))
	err := meta.CheckPutTopic(b, topic)
	if err == nil && p.CreateQueues > 0 && b.Topics.Get(p.Topic) == nil {
		meta.PutTopic(b, topic)
	}
	return cmp.Or(err, CheckTopic(&b.Tables, p.Topic))
}

// Pause applies a [command.PauseSchedule].
func Pause(b *store.Batch, p *command.PauseSchedule) command.Result {
	s, found := find(b, p.Name)
	if !found || s.Topic != p.Topic {
		return command.Result{Err: fmt.Errorf("%w: %.130q", command.ErrNoSchedule, p.Name)}
	}
	if s.Paused == p.Paused {
		return command.Result{}
	}
	update(b, s, func(s *Schedule) {
		s.Paused, s.Blocked = p.Paused, false
		if !p.Paused {
			s.Resumed = nanos.Millis(b.Now)
		}
	})
	finish(b)
	return command.Result{}
}

// Delete applies a [command.DeleteSchedule].
func Delete(b *store.Batch, d *command.DeleteSchedule) command.Result {
	s, found := find(b, d.Name)
	if !found || s.Topic != d.Topic {
		return command.Result{}
	}
	unlist(b, s)
	b.Delete(entryKey(s.Name))
	b.Delete(templateKey(s.Name))
	b.Schedules.Count--
	finish(b)
	return command.Result{}
}
