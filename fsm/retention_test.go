package fsm

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/meta"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// retentionStep has the steps of a script that concern retention.
func (s *script) retentionStep(d *datadriven.TestData, queue command.QueueID, group string, quota command.Quota) string {
	a := s.args
	pressure := map[string]command.Pressure{"consumed": command.RemoveConsumed, "unread": command.RemoveUnread}[a.text("pressure", "")]
	scope, offset := command.Scope{Pressure: pressure, Until: s.View().Progress().LogEnd}, int64(a.number("offset", 0))
	switch d.Cmd {
	case "sweep":
		return withDrops(s.do(s.now, &command.Sweep{Scope: scope, Quota: quota}))
	case "expire":
		can, err := s.View().CanExpire(queue.Topic, scope, epoch.Add(s.now))
		require.NoError(s.t, err)
		result := s.do(s.now, &command.Expire{Topic: queue.Topic, Scope: scope, Quota: quota})
		require.Equal(s.t, can, result.Count > 0)
		return withDrops(result)
	case "compact":
		return counted(s.do(s.now, &command.Compact{From: 0, Until: math.MaxInt64, Quota: quota}))
	case "max-age":
		return outcome(s.do(s.now, &command.SetMaxAge{Topic: queue.Topic, MaxAge: a.duration("age", 0)}).Err, "ok")
	case "resend":
		retry := command.Send{Queue: command.QueueID{Topic: transport.RetryPrefix + group, ID: 0}, CreateQueues: 1, Messages: []command.Message{{Body: []byte("again")}}}
		return counted(s.do(s.now, &command.Resend{Queue: queue, Offset: offset, Copy: retry}))
	case "delete-letters":
		return counted(s.do(s.now, &command.DeleteDeadLetters{Queue: queue, From: offset, Until: int64(a.number("until", int(offset+1))), Quota: quota}))
	case "unread":
		all, err := s.View().Unread(queue.Topic)
		out := fmt.Sprintf("the topic holds %d\n", s.View().Messages(queue.Topic))
		for _, u := range all {
			out += fmt.Sprintf("%s: %d messages, %d bytes, from %s\n", u.Group, u.Messages, u.Bytes, u.Oldest.Sub(epoch))
		}
		return outcome(err, out)
	case "view":
		raw, err := s.View().RecordAt(s.positions[a.text("id", "")])
		if err != nil {
			require.ErrorIs(s.t, err, command.ErrNotFound)
			return "not found"
		}
		r, _, err := record.Decode(raw)
		return outcome(err, string(r.Body))
	case "trace":
		return s.trace(queue.Topic)
	case "dropped":
		count, err := s.View().Dropped(group)
		return outcome(err, count)
	}
	return s.leaseStep(d, queue, group, quota)
}

func (s *script) trace(topic string) string {
	selector := s.selector()
	traces, err := s.View().Traces(topic, selector.ID+selector.Key, 10)
	out := fmt.Sprintf("%d found\n", len(traces))
	for _, t := range traces {
		out += fmt.Sprintf("%s: %s at offset %d", t.Record.Properties.Get(record.PropertyUniqueKey), t.State, t.Record.QueueOffset)
		if t.Drop != nil {
			out += fmt.Sprintf("; lost to %v, as %s", t.Drop.Groups, t.Drop.Reason)
		}
		out += "\n"
	}
	return outcome(err, out)
}

func withDrops(r command.Result) string {
	out := counted(r)
	for _, drop := range r.Drops {
		out += fmt.Sprintf("\n%s lost %d of %s, as %s", drop.Group, drop.Messages, drop.Topic, drop.Reason)
	}
	return out
}

// TestNothingThatIsWaitedForIsLost runs retention at random beside a group that
// consumes now and then. Whatever it has yet to pass must read as it was stored.
func TestNothingThatIsWaitedForIsLost(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		r := newReplica(t, dir)
		defer func() { r.close() }()
		r.do(0, &command.Configure{Settings: []command.Setting{{Name: "mappedFileSizeCommitLog", Value: "65536"}, {Name: "fileReservedTime", Value: "2s"}}})
		r.do(0, &command.PutTopic{Topic: command.NewTopic(orders.Topic, 1)})
		r.do(0, &command.Join{Group: "g", Member: command.Member{ClientID: "c", Subscriptions: []command.Subscription{{Topic: orders.Topic}}}})

		var stored []record.Record
		var next int64
		for step := range 60 {
			now, quota := time.Duration(step)*time.Second, command.Quota{Messages: pick(t, "quota", 2, 100), Bytes: 1 << 20}
			scope := command.Scope{Pressure: pick(t, "pressure", command.NoPressure, command.RemoveConsumed, command.RemoveUnread), Until: r.store.LogEnd} // force is not enabled
			message := command.Message{Body: bytes.Repeat([]byte{byte(step)}, pick(t, "size", 10, 40_000)), Properties: "KEYS\x01k", Delay: pick(t, "delay", command.Delay{}, command.Delay{After: time.Second})}
			send := &command.Send{Queue: command.QueueID{Topic: pick(t, "topic", orders.Topic, "other"), ID: 0}, CreateQueues: 1, Messages: []command.Message{message, message}}
			consumed := min(next+pick[int64](t, "consumed", 1, 5), int64(len(stored)))
			cmd := pick[command.Command](t, "command", send, send, &command.Fire{Topic: orders.Topic, Quota: quota}, &command.Sweep{Scope: scope, Quota: quota}, &command.Sweep{Scope: scope, Quota: quota},
				&command.Expire{Topic: orders.Topic, Scope: scope, Quota: quota}, &command.Compact{From: 0, Until: math.MaxInt64, Quota: quota}, &command.CommitOffset{Group: "g", Queue: orders, Offset: consumed, ForwardOnly: false})
			require.NoError(t, r.do(now, cmd).Err)
			if _, commits := cmd.(*command.CommitOffset); commits {
				next = consumed
			}
			if step%8 == 7 {
				r.takeCheckpoint() // which removes files
				r.restart()
			}

			held := r.records(orders)
			for _, rec := range held {
				if rec.QueueOffset == int64(len(stored)) {
					stored = append(stored, rec)
				}
			}
			require.GreaterOrEqual(t, len(held), len(stored)-int(next))
			for _, rec := range held {
				require.Equal(t, stored[rec.QueueOffset], rec)
				raw, err := r.View().RecordAt(rec.Position)
				require.NoError(t, err)
				require.Equal(t, rec.Append(nil), raw)
			}
			byKey, err := r.View().RecordsByKey(KeyQuery{orders.Topic, "k", 0, math.MaxInt64, 1000, 1 << 30})
			require.NoError(t, err)
			found, err := record.DecodeAll(byKey)
			require.NoError(t, err)
			require.Len(t, found, len(held))
		}
	})
}

func withKeys(count int, delay command.Delay) command.Message {
	return command.Message{Body: []byte("x"), Delay: delay, Properties: record.Properties("").With(record.PropertyKeys, "shared"+strings.Repeat(" k", count-1))}
}

func TestKeysCountTowardsEveryStepsQuota(t *testing.T) {
	const messages, keys = 20, 100 * command.OrdinaryKeys
	quota := command.Quota{Messages: 300, Bytes: 1 << 30}
	for name, c := range map[string]struct {
		delay command.Delay
		step  command.Command
	}{
		"fire":         {command.Delay{After: time.Second}, &command.Fire{Topic: orders.Topic, Quota: quota}},
		"deliver":      {command.Delay{Level: 1}, &command.Deliver{Level: 1, From: 0, Quota: quota}},
		"delete topic": {command.Delay{Level: 1}, &command.DeleteTopic{Name: orders.Topic, Quota: quota}},
		"sweep":        {command.Delay{}, &command.Sweep{Scope: command.Scope{Until: math.MaxInt64}, Quota: quota}},
	} {
		r := openReplica(t)
		for range messages {
			r.send(0, withKeys(keys, c.delay))
		}
		assert.Equal(t, 3, r.do(command.MaxDelay, c.step).Count, name)
	}
}

func TestOneCommandCancelsABoundedNumberOfKeys(t *testing.T) {
	r := openReplica(t)
	for range 33 {
		r.send(0, withKeys(1024, command.Delay{After: time.Hour}))
	}
	replacing := withKeys(1, command.Delay{After: time.Hour})
	replacing.ReplaceKey = "shared"
	for _, cmd := range []command.Command{&command.Amend{Topic: orders.Topic, Selector: command.Selector{Key: "shared"}, Cancel: true}, &command.Send{Queue: orders, Messages: []command.Message{replacing}}} {
		assert.ErrorContains(t, r.do(0, cmd).Err, "more than 32768 keys in all")
	}
	assert.Equal(t, 33, r.do(0, &command.Amend{Topic: orders.Topic, Selector: command.Selector{Key: "shared"}}).AmendResult.Changed, "a move writes no key")
}

func TestTheLimitOnTopicsHoldsWithinOneEntry(t *testing.T) {
	r := openReplica(t)
	var fill []command.Command
	for i := r.View().Progress().Topics; i < meta.MaxTopics-1; i++ {
		fill = append(fill, &command.PutTopic{Topic: command.NewTopic(fmt.Sprint("t", i), 1)})
	}
	r.commit(encodeEntry(epoch, fill...))
	results := r.commit(encodeEntry(epoch,
		&command.PutTopic{Topic: command.NewTopic("last", 1)},
		&command.PutTopic{Topic: command.NewTopic("last", 2)},
		&command.Adopt{Topics: []command.SharedTopic{{Topic: command.NewTopic("adopted", 1)}}},
		&command.PutTopic{Topic: command.NewTopic("put", 1)},
		&command.Send{Queue: command.QueueID{Topic: "sent", ID: 0}, CreateQueues: 1, Messages: repeated(1, command.Delay{})},
		&command.PutGroup{Name: "put"},
		&command.Join{Group: "joined", Member: command.Member{ClientID: "c"}},
	))[0]
	for i, result := range results {
		if i < 3 {
			assert.NoError(t, result.Err)
		} else {
			assert.ErrorContains(t, result.Err, "the limit is 100000 topics")
		}
	}
	assert.Equal(t, meta.MaxTopics, r.View().Progress().Topics)
}
