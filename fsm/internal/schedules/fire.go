package schedules

import (
	"hash/crc32"
	"strconv"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/transport/record"
)

// Fire applies a [command.FireSchedules].
func Fire(b *messages.Batch, f *command.FireSchedules) (result command.Result) {
	if b.ReleasesHeld {
		return result
	}
	for _, firing := range f.Firings {
		s, found := find(b.Batch, firing.Name)
		if !found || !s.admits(firing, nanos.Millis(b.Now)) {
			continue
		}
		if CheckTopic(&b.Tables, s.Topic) != nil {
			update(b.Batch, s, func(s *Schedule) { s.Blocked = true })
			continue
		}
		update(b.Batch, s, func(s *Schedule) { fire(b, s, firing) })
		result.Count += len(firing.Times)
		result.Skipped += firing.Skipped
	}
	b.Schedules.Sent += int64(result.Count)
	b.Schedules.Skipped += result.Skipped
	finish(b.Batch)
	return result
}

// admits holds whatever a leader proposes to "once, and never early".
func (s Schedule) admits(f command.Firing, nowMillis int64) bool {
	if s.Revision != f.Revision || !s.waits() || s.Blocked || s.Next > nowMillis {
		return false
	}
	earliest := s.Next
	for _, at := range f.Times {
		if at < earliest || at > nowMillis {
			return false
		}
		earliest = at + 1
	}
	return f.Next == 0 || f.Next >= earliest
}

func fire(b *messages.Batch, s *Schedule, f command.Firing) {
	template, err := TemplateOf(b.Writes, s.Name)
	if !b.OK(err) {
		return
	}
	s.Next = f.Next
	s.Skipped += f.Skipped
	s.SkippedSince += f.Skipped
	for _, at := range f.Times {
		send := Occurrence(*s, template, b.Topics.Get(s.Topic).Topic, at)
		send.BornHost = b.Host
		if s.SkippedSince > 0 {
			m := &send.Messages[0]
			m.Properties = m.Properties.With(record.PropertySkipped, strconv.FormatInt(s.SkippedSince, 10))
		}
		b.OK(messages.Send(b, send).Err) // Put and Fire have ruled out each refusal
		s.Last, s.Sent, s.SkippedSince = at, s.Sent+1, 0
	}
}

// Occurrence returns the send of a schedule's message for a time. All of one
// schedule go to one queue, and so stay in order.
func Occurrence(s Schedule, template command.Template, topic command.Topic, atMillis int64) *command.Send {
	queue := crc32.ChecksumIEEE([]byte(s.Name)) % uint32(min(topic.ReadQueues, topic.WriteQueues))
	return &command.Send{
		Queue:      command.QueueID{Topic: s.Topic, ID: int32(queue)},
		BornMillis: atMillis,
		Messages: []command.Message{{
			Properties: template.Properties.With(record.PropertySchedule, s.Name),
			Body:       []byte(template.Body),
			Delay:      command.Delay{AtMillis: atMillis},
		}},
	}
}
