package fsm

import (
	"fmt"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/nanos"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
)

// BulkChange says how far a bulk change has come, or fails with [command.ErrNotFound].
func (v *View) BulkChange(topic, id string) (report transport.BulkChange, err error) {
	err = v.withTopic(topic, func(in topicReader) error {
		c, found, err := messages.FindBulkChange(in.Index, in.Now, in.topic.ID, id)
		if err == nil && !found {
			return fmt.Errorf("%w: the topic %q has no bulk change %.60q, or it ended over %s ago", command.ErrNotFound, topic, id, command.IdempotencyWindow)
		}
		report = transport.BulkChange{ID: id, Done: c.Done, Changed: c.Changed, TooLate: c.TooLate, Due: nanos.Time(c.Due)}
		return err
	})
	return report, err
}

// RunningBulkChanges returns the ids of a topic's bulk changes that are not done.
func (v *View) RunningBulkChanges(topic string) (ids []string, err error) {
	err = v.withTopic(topic, func(in topicReader) error {
		running, err := messages.RunningBulkChanges(in.Index, in.topic)
		for _, c := range running {
			ids = append(ids, c.ID)
		}
		return err
	})
	return ids, err
}

// BulkSteps returns the next step of each bulk change that runs, in no order.
func (v *View) BulkSteps(quota command.Quota) (steps []*command.StepBulkChange, err error) {
	err = v.withFiles(func(st *store.ReadState) error {
		for _, t := range st.Topics.All() {
			if t.Deleting {
				continue
			}
			running, err := messages.RunningBulkChanges(st.Index, t)
			if err != nil {
				return err
			}
			for _, c := range running {
				steps = append(steps, &command.StepBulkChange{Topic: t.Name, ID: c.ID, Quota: quota})
			}
		}
		return nil
	})
	return steps, err
}
