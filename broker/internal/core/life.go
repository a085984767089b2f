package core

import (
	"slices"
	"time"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func keysOf(r *record.Record) []string { return slices.Collect(r.Properties.Keys()) }

// timeOf converts a Unix time in milliseconds, for which 0 means none.
func timeOf(millis int64) time.Time {
	if millis <= 0 || millis > lastJSONMillis {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// lastJSONMillis is in the year 9998. A sender can claim any time of birth, and
// JSON has no form for a year of five digits.
const lastJSONMillis = 253_370_000_000_000

func (c *call) lifeOf(s *fsm.Trace) (transport.Life, error) {
	r := &s.Record
	life := transport.Life{
		ID: r.Properties.Get(record.PropertyUniqueKey), OffsetID: s.ParkedID, Topic: s.Topic,
		Tag: r.Properties.Get(record.PropertyTags), Keys: keysOf(r),
		State: s.State, Born: timeOf(r.BornMillis), Accepted: s.Accepted, Due: s.Due.Truncate(time.Millisecond),
		Queue: -1, Offset: -1, Groups: []transport.GroupLife{},
	}
	lateAt := func(t time.Time) int64 {
		// A message that was sent with a time in the past could not have come then.
		return max(min(t.Sub(life.Due), t.Sub(life.Accepted)).Milliseconds(), 0)
	}
	switch s.State {
	case transport.StatePending:
		life.LateMillis = lateAt(c.cluster.Now())
		life.Hold = c.holdOn(s.Topic, life.LateMillis > 0)
	case transport.StateCancelled:
		life.Cancelled = s.Ended
	case transport.StateDelivered:
		life.OffsetID, life.Delivered, life.Queue, life.Offset = r.ID(), s.Ended, int(r.QueueID), r.QueueOffset
		if !life.Due.IsZero() {
			life.LateMillis = lateAt(s.Ended)
		}
		groups, err := c.state.View().TopicGroups(s.Topic)
		for _, group := range c.scope().groups(groups) {
			in, err := c.lifeInGroup(group, s)
			if err == nil {
				life.Groups = append(life.Groups, in)
			} else if !isGone(err) {
				return life, err
			}
		}
		life.Fate, life.Summary = summarize(life.Groups, c.scope())
		return life, unlessGone(err)
	}
	return life, nil
}
