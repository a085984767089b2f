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

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// retentionStep has the steps of a script that concern retention.
func (s *script) retentionStep(d *datadriven.TestData, queue QueueID, group string, quota Quota) string {
	a := s.args
	pressure := map[string]Pressure{"consumed": RemoveConsumed, "unread": RemoveUnread}[a.text("pressure", "")]
	scope, offset := Scope{pressure, s.View().Progress().LogEnd}, int64(a.number("offset", 0))
	switch d.Cmd {
	case "sweep":
		return withDrops(s.do(s.now, &Sweep{scope, quota}))
	case "expire":
		can, err := s.View().CanExpire(queue.Topic, scope, epoch.Add(s.now))
		require.NoError(s.t, err)
		result := s.do(s.now, &Expire{queue.Topic, scope, quota})
		require.Equal(s.t, can, result.Count > 0)
		return withDrops(result)
	case "compact":
		return counted(s.do(s.now, &Compact{0, math.MaxInt64, quota}))
	case "max-age":
		return outcome(s.do(s.now, &SetMaxAge{queue.Topic, a.duration("age", 0)}).Err, "ok")
	case "resend":
		retry := Send{Queue: QueueID{transport.RetryPrefix + group, 0}, CreateQueues: 1, Messages: []Message{{Body: []byte("again")}}}
		return counted(s.do(s.now, &Resend{queue, offset, retry}))
	case "delete-letters":
		return counted(s.do(s.now, &DeleteDeadLetters{queue, offset, int64(a.number("until", int(offset+1))), quota}))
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
			require.ErrorIs(s.t, err, ErrNotFound)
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
	return "unknown step " + d.Cmd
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

func withDrops(r Result) string {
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
		r.do(0, &Configure{Settings: []Setting{{"mappedFileSizeCommitLog", "65536"}, {"fileReservedTime", "2s"}}})
		r.do(0, &PutTopic{NewTopic(orders.Topic, 1)})
		r.do(0, &Join{"g", Member{ClientID: "c", Subscriptions: []Subscription{{Topic: orders.Topic}}}})

		var stored []record.Record
		var next int64
		for step := range 60 {
			now, quota := time.Duration(step)*time.Second, Quota{pick(t, "quota", 2, 100), 1 << 20}
			scope := Scope{pick(t, "pressure", NoPressure, RemoveConsumed, RemoveUnread), r.store.logEnd} // force is not enabled
			message := Message{Body: bytes.Repeat([]byte{byte(step)}, pick(t, "size", 10, 40_000)), Properties: "KEYS\x01k", Delay: pick(t, "delay", Delay{}, Delay{After: time.Second})}
			send := &Send{Queue: QueueID{pick(t, "topic", orders.Topic, "other"), 0}, CreateQueues: 1, Messages: []Message{message, message}}
			consumed := min(next+pick[int64](t, "consumed", 1, 5), int64(len(stored)))
			command := pick[Command](t, "command", send, send, &Fire{orders.Topic, quota}, &Sweep{scope, quota}, &Sweep{scope, quota},
				&Expire{orders.Topic, scope, quota}, &Compact{0, math.MaxInt64, quota}, &CommitOffset{"g", orders, consumed, false})
			require.NoError(t, r.do(now, command).Err)
			if _, commits := command.(*CommitOffset); commits {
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

func withKeys(count int, delay Delay) Message {
	return Message{Body: []byte("x"), Delay: delay, Properties: record.Properties("").With(record.PropertyKeys, "shared"+strings.Repeat(" k", count-1))}
}

func TestKeysCountTowardsEveryStepsQuota(t *testing.T) {
	const messages, keys = 20, 100 * OrdinaryKeys
	quota := Quota{300, 1 << 30}
	for name, c := range map[string]struct {
		delay Delay
		step  Command
	}{
		"fire":         {Delay{After: time.Second}, &Fire{orders.Topic, quota}},
		"deliver":      {Delay{Level: 1}, &Deliver{1, 0, quota}},
		"delete topic": {Delay{Level: 1}, &DeleteTopic{Name: orders.Topic, Quota: quota}},
		"sweep":        {Delay{}, &Sweep{Scope{Until: math.MaxInt64}, quota}},
	} {
		r := openReplica(t)
		for range messages {
			r.send(0, withKeys(keys, c.delay))
		}
		assert.Equal(t, 3, r.do(MaxDelay, c.step).Count, name)
	}
}

func TestOneCommandCancelsABoundedNumberOfKeys(t *testing.T) {
	r := openReplica(t)
	for range 33 {
		r.send(0, withKeys(1024, Delay{After: time.Hour}))
	}
	replacing := withKeys(1, Delay{After: time.Hour})
	replacing.ReplaceKey = "shared"
	for _, command := range []Command{&Amend{Topic: orders.Topic, Selector: Selector{Key: "shared"}, Cancel: true}, &Send{Queue: orders, Messages: []Message{replacing}}} {
		assert.ErrorContains(t, r.do(0, command).Err, "more than 32768 keys in all")
	}
	assert.Equal(t, 33, r.do(0, &Amend{Topic: orders.Topic, Selector: Selector{Key: "shared"}}).AmendResult.Changed, "a move writes no key")
}

func TestTheLimitOnTopicsHoldsWithinOneEntry(t *testing.T) {
	r := openReplica(t)
	var fill []Command
	for i := r.View().Progress().Topics; i < maxTopics-1; i++ {
		fill = append(fill, &PutTopic{NewTopic(fmt.Sprint("t", i), 1)})
	}
	r.commit(encodeEntry(epoch, fill...))
	results := r.commit(encodeEntry(epoch,
		&PutTopic{NewTopic("last", 1)},
		&PutTopic{NewTopic("last", 2)},
		&Adopt{[]SharedTopic{{Topic: NewTopic("adopted", 1)}}},
		&PutTopic{NewTopic("put", 1)},
		&Send{Queue: QueueID{"sent", 0}, CreateQueues: 1, Messages: repeated(1, Delay{})},
		&PutGroup{Name: "put"},
		&Join{"joined", Member{ClientID: "c"}},
	))[0]
	for i, result := range results {
		if i < 3 {
			assert.NoError(t, result.Err)
		} else {
			assert.ErrorContains(t, result.Err, "the limit is 100000 topics")
		}
	}
	assert.Equal(t, maxTopics, r.View().Progress().Topics)
}
