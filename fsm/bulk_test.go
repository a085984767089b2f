package fsm

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func (s *script) bulkStep(d *datadriven.TestData, topic string, quota command.Quota) string {
	a, id := s.args, s.args.text("name", "first")
	var cmd command.Command = &command.StepBulkChange{Topic: topic, ID: id, Quota: quota}
	if d.Cmd != "bulk-step" {
		filter := command.Filter{
			Key: a.text("key", ""), KeyPrefix: a.text("prefix", ""), Tag: a.text("tag", ""), FromMillis: a.millis("from"), UntilMillis: a.millis("until"),
		}
		cmd = &command.StartBulkChange{Topic: topic, ID: id, Filter: filter, Cancel: d.Cmd == "bulk-cancel", Shift: a.duration("by", 0), To: a.delay()}
	}
	if err := s.do(s.now, cmd).Err; err != nil {
		return outcome(err, "")
	}
	running, err := s.View().RunningBulkChanges(topic)
	change, changeErr := s.View().BulkChange(topic, id)
	if err = cmp.Or(changeErr, err); err == nil && slices.Contains(running, id) == change.Done {
		return fmt.Sprintf("done: %t, but those that run are %q", change.Done, running)
	}
	return outcome(err, fmt.Sprintf("%d changed, %d too late, done: %t", change.Changed, change.TooLate, change.Done))
}

func drawPaceOrBulkCommand(t *rapid.T, quota command.Quota) command.Command {
	topic, id := drawQueue(t).Topic, pick(t, "change", "k1", "k1", "k2")
	filter := pick(t, "filter", command.Filter{}, command.Filter{Key: "l"}, command.Filter{KeyPrefix: "k", Tag: "x"}, command.Filter{FromMillis: epoch.UnixMilli() + 3000})
	step := &command.StepBulkChange{Topic: topic, ID: id, Quota: quota}
	return pick[command.Command](t, "of pace or bulk", step, step,
		&command.StartBulkChange{Topic: topic, ID: id, Filter: filter, Cancel: rapid.Bool().Draw(t, "cancel"), Shift: pick(t, "shift", 0, time.Second, -time.Second)},
		&command.PauseReleases{Topic: topic, Paused: rapid.Bool().Draw(t, "paused")},
		&command.LimitReleases{Topic: topic, PerSecond: pick[int64](t, "rate", 0, 1, 100, -1)})
}

// endPacesAndBulkChanges leaves nothing that keeps a pending message from its release.
func (r *replica) endPacesAndBulkChanges(everything command.Quota) {
	for topic := range r.View().PacedTopics() {
		r.do(0, &command.PauseReleases{Topic: topic})
		r.do(0, &command.LimitReleases{Topic: topic})
	}
	steps, err := r.View().BulkSteps(everything)
	require.NoError(r.t, err)
	for _, step := range steps {
		r.do(0, step)
	}
	require.Zero(r.t, r.countKeys(store.SpaceBulkChange)+r.countKeys(store.SpaceBulkMoved))
}

// TestABulkShiftAccountsForEachMessageOnce mixes the steps of a shift with releases, pauses
// and other moves. The shift is so long that a due time shows how often it was applied.
func TestABulkShiftAccountsForEachMessageOnce(t *testing.T) {
	const topic, shift, count = "orders", 1000 * time.Hour, 12
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		r := newReplica(t, dir)
		defer r.close()
		send := &command.Send{Queue: command.QueueID{Topic: topic}, CreateQueues: 1}
		for range count {
			delay := pick(t, "delay", command.Delay{Level: 2}, command.Delay{After: 2 * time.Second}, command.Delay{After: time.Minute})
			send.Messages = append(send.Messages, command.Message{Properties: record.Properties("").With(record.PropertyKeys, "k"), Delay: delay})
		}
		positions := r.do(0, send).Receipt.Positions
		filter := pick(t, "filter", command.Filter{KeyPrefix: "k"}, command.Filter{Key: "k"})
		require.NoError(t, r.do(0, &command.StartBulkChange{Topic: topic, ID: "shift", Filter: filter, Shift: shift}).Err)

		var now time.Duration
		var change transport.BulkChange
		for quota := (command.Quota{Messages: 2, Bytes: 1 << 20}); !change.Done; now += time.Second {
			r.do(now, pick[command.Command](t, "meanwhile", &command.Fire{Topic: topic, Quota: quota},
				&command.Deliver{Level: 2, From: r.store.Bounds.Get(messages.LevelRef(2)).Min, Quota: quota},
				&command.PauseReleases{Topic: topic, Paused: rapid.Bool().Draw(t, "paused")}))
			other := command.Selector{ID: record.MessageID(leaderHost, pick(t, "other", positions...))}
			page, _, err := r.View().ListPending(PendingQuery{Topic: topic, Selector: other}, 1)
			require.NoError(t, err)
			if page[0].Due.Sub(epoch) < shift {
				r.do(now, &command.Amend{Topic: topic, Selector: other, To: command.Delay{After: pick(t, "to", 0, time.Hour)}})
			}
			r.do(now, &command.StepBulkChange{Topic: topic, ID: "shift", Quota: quota})
			change, err = r.View().BulkChange(topic, "shift")
			require.NoError(t, err)
		}

		pending, _, err := r.View().ListPending(PendingQuery{Topic: topic}, count)
		require.NoError(t, err)
		for _, m := range pending {
			require.EqualValues(t, 1, m.Due.Sub(epoch)/shift)
		}
		require.Len(t, pending, int(change.Changed))
		require.Len(t, r.records(send.Queue), int(change.TooLate))
		require.EqualValues(t, count, change.Changed+change.TooLate)
	})
}

func TestATopicRunsOnlySoManyBulkChanges(t *testing.T) {
	r := newReplica(t, t.TempDir())
	defer r.close()
	require.NoError(t, r.do(0, &command.PutTopic{Topic: command.NewTopic("orders", 1)}).Err)
	for i := range command.MaxBulkChanges {
		require.NoError(t, r.do(0, &command.StartBulkChange{Topic: "orders", ID: fmt.Sprint(i)}).Err)
	}
	require.ErrorContains(t, r.do(0, &command.StartBulkChange{Topic: "orders", ID: "one more"}).Err, "wait for one to end")
}
