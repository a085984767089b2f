package fsm

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

// TestMain fixes the seed. Explore with -rapid.seed=0 -rapid.checks=N.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

const letters = transport.DeadLetterPrefix + "g"

func drawQueue(t *rapid.T) QueueID {
	return QueueID{pick(t, "topic", "a", "a", "a", "a", "b", letters, "no good", transport.ScheduleTopic), pick[int32](t, "queue", 0, 0, 1, -1, 5)}
}

func drawSend(t *rapid.T) *Send {
	send := &Send{Queue: drawQueue(t), CreateQueues: pick[int32](t, "create", 2, 2, 0), IdempotencyKey: pick(t, "key", "", "", "k1", "k2")}
	send.CheckAfter = pick(t, "half", 0, 0, time.Second)
	for range pick(t, "messages", 1, 1, 3, 0) {
		send.Messages = append(send.Messages, Message{
			Properties: pick[record.Properties](t, "properties", "", "TAGS\x01x\x02KEYS\x01k l k", "KEYS\x01l", "KEYS\x01k 1 2 3 4 5", "REAL_TOPIC\x01b\x02REAL_QID\x01x\x02\x01\x02"),
			Body:       bytes.Repeat([]byte{'x'}, pick(t, "size", 1, 100, 30_000)),
			ReplaceKey: pick(t, "replace", "", "", "", "k"),
			Delay:      pick(t, "delay", Delay{}, Delay{Level: 1}, Delay{Level: 1}, Delay{Level: 9}, Delay{After: time.Second}, Delay{AtMillis: epoch.UnixMilli() + 3000}),
		})
	}
	return send
}

// drawID returns the id of a delayed message that a replica knows, or else of none.
func drawID(t *rapid.T, r *replica) int64 {
	ids := []int64{-1}
	require.NoError(t, scan(r.store.index, prefixed(newKey(spaceDelayed)), func(k key, _ []byte) (bool, error) {
		ids = append(ids, idOf(k))
		return true, nil
	}))
	slices.Reverse(ids)
	return pick(t, "id", ids...)
}

// drawCommand looks at a replica only to make most commands count.
func drawCommand(t *rapid.T, r *replica) Command {
	group, client := pick(t, "group", "g", "g", "h", ""), pick(t, "client", "c1", "c2")
	quota := Quota{pick(t, "max", 1, 100), pick(t, "bytes", 1, 1<<20)}
	scope := Scope{pick(t, "pressure", NoPressure, NoPressure, RemoveConsumed, RemoveUnread), r.store.logEnd}
	switch pick(t, "command", "send", "send", "send", "deliver", "deliver", "fire", "topic", "commit", "join", "leave", "lock", "unlock", "levels", "control",
		"amend", "amend", "decide", "reschedule", "sweep", "sweep", "retention", "retention", "delete", "group") {
	case "send":
		return drawSend(t)
	case "deliver":
		level := pick(t, "level", 1, 1, 2)
		return &Deliver{level, r.store.bounds.Get(levelRef(level)).Min - pick[int64](t, "stale", 0, 0, 1), quota}
	case "fire":
		return &Fire{drawQueue(t).Topic, quota}
	case "amend":
		selector := pick(t, "selector", Selector{Key: "k"}, Selector{Key: "l"}, Selector{ID: record.MessageID(leaderHost, drawID(t, r))})
		return &Amend{drawQueue(t).Topic, selector, rapid.Bool().Draw(t, "cancel"), pick(t, "to", Delay{}, Delay{After: time.Second}), pick(t, "key", "", "k1")}
	case "decide":
		return &EndTransaction{Position: drawID(t, r), Decision: pick(t, "decision", Commit, Commit, Rollback, Abandon)}
	case "reschedule":
		return &RescheduleCheck{time.Second, []int64{drawID(t, r)}, []int64{drawID(t, r)}}
	case "sweep":
		if r.version == version1 {
			return &trimV1{r.store.logEnd, pick(t, "before", math.MaxInt64, epoch.UnixMilli()+3000), quota}
		}
		return &Sweep{scope, quota}
	case "retention":
		letter, offset := QueueID{letters, 0}, pick[int64](t, "letter", 0, 1, 2)
		return pick[Command](t, "of retention", &Compact{0, r.store.logEnd, quota}, &Compact{0, r.store.logEnd, quota},
			&Expire{drawQueue(t).Topic, scope, quota}, &Expire{letters, scope, quota}, &SetMaxAge{"b", pick(t, "age", 0, time.Second)},
			&Resend{letter, offset, *drawSend(t)}, &DeleteDeadLetters{letter, offset, offset + 1, quota})
	case "delete":
		return &DeleteTopic{pick(t, "topic", "b", "b", "a"), quota, rapid.Bool().Draw(t, "resume")}
	case "group":
		queue := drawQueue(t)
		return pick[Command](t, "of group", &PutGroup{Name: group}, &PutGroup{Name: group, Off: "why"}, &DeleteGroup{group, true}, &Unsubscribe{group, queue.Topic},
			&NoteStart{group, queue.Topic},
			&Reset{group, queue.Topic, []QueueOffset{{queue.ID, 1}}}, &TakeReset{group, queue, 1}, &CountTraffic{DayOf(epoch), 3}, &DropStaleLocks{})
	case "topic":
		return &PutTopic{NewTopic(drawQueue(t).Topic, pick[int32](t, "queues", 1, 6, 0))}
	case "commit":
		return &CommitOffset{group, drawQueue(t), pick[int64](t, "offset", 1, 7, -1), rapid.Bool().Draw(t, "forward")}
	case "join":
		return &Join{group, Member{ClientID: client, Subscriptions: []Subscription{{Topic: drawQueue(t).Topic}}}}
	case "leave":
		return &Leave{group, client}
	case "lock":
		return &Lock{group, client, []QueueID{drawQueue(t), drawQueue(t)}}
	case "unlock":
		return &Unlock{group, client, []QueueID{drawQueue(t)}}
	case "levels":
		return &Configure{Settings: []Setting{{"messageDelayLevel", pick(t, "table", "1s 2s", "1h", "0s 1ms", "x")}}, FromFile: rapid.Bool().Draw(t, "file")}
	}
	return pick[Command](t, "control", &Barrier{}, &Retire{client}, &Form{ClusterID: client})
}

// TestAnyHistoryGivesOneState applies a history entry by entry to one replica.
// Another gets it cut into batches, with checkpoints, restarts and restores.
func TestAnyHistoryGivesOneState(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(root, "")
		require.NoError(t, err)
		steady, shaken := newReplica(t, dir+"/steady"), newReplica(t, dir+"/shaken")
		defer steady.close()
		defer func() { shaken.close() }()

		steady.version = version1
		want := steady.commit(encodeEntryOf(version1, epoch, &Configure{Settings: []Setting{
			{"mappedFileSizeCommitLog", "65536"}, {"messageDelayLevel", "1s 2s"}, {"fileReservedTime", "2s"},
		}}))
		now, upgradeAt := epoch, rapid.IntRange(0, 19).Draw(t, "upgrade")
		for entry := range rapid.IntRange(20, 80).Draw(t, "entries") {
			if entry == upgradeAt {
				steady.version = version2
				want = append(want, steady.commit(encodeEntry(now, &Configure{Settings: []Setting{{"cleanFileForciblyEnable", "true"}}}))...)
			}
			now = now.Add(pick(t, "step", 0, time.Second, time.Second, -time.Second, IdempotencyWindow))
			commands := make([]Command, rapid.IntRange(0, 4).Draw(t, "commands"))
			for i := range commands {
				commands[i] = drawCommand(t, steady)
			}
			want = append(want, steady.commit(encodeEntryOf(steady.version, now, commands...))...)
			require.Equal(t, describeTables(&steady.store.tables), describeTables(&steady.View().own.tables))
		}

		var got [][]Result
		for rest := steady.log; len(rest) > 0; {
			var batch [][]byte
			for range rapid.IntRange(1, min(len(rest), 12)).Draw(t, "batch") {
				batch, rest = append(batch, rest[0].Data), rest[1:]
			}
			got = append(got, shaken.commit(batch...)...)
			switch pick(t, "between", "", "", "", "checkpoint", "restart", "restore") {
			case "checkpoint":
				shaken.takeCheckpoint()
			case "restart":
				shaken.restart()
			case "restore":
				require.NoError(t, shaken.Restore(shaken.checkpoint))
				shaken.replay()
			}
		}
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
		require.Equal(t, steady.contents(), shaken.contents())
		requireAllEndsCleanly(t, steady)
	})
}

// requireAllEndsCleanly releases all that is pending, which must then stand in a
// queue exactly once, and sweeps the whole log by force, which must leave no trace.
func requireAllEndsCleanly(t *rapid.T, r *replica) {
	everything := Quota{1 << 20, 1 << 30}
	for _, name := range r.View().DeletingTopics() {
		r.do(0, &DeleteTopic{name, everything, true})
	}
	waiting := make(map[string]bool)
	topics := []string{"a", "b", letters}
	for _, name := range topics {
		require.NoError(t, r.do(0, &PutTopic{NewTopic(name, 6)}).Err)
		page, _, err := r.View().ListPending(PendingQuery{Topic: name}, 1000)
		require.NoError(t, err)
		for _, m := range page {
			waiting[m.OffsetID] = true
			_, id, err := record.ParseMessageID(m.OffsetID)
			require.NoError(t, err)
			require.NoError(t, r.do(0, &EndTransaction{Position: id, Decision: Commit}).Err)
		}
	}

	for level := 1; level <= 2; level++ {
		r.do(MaxDelay, &Deliver{level, r.store.bounds.Get(levelRef(level)).Min, everything})
	}
	delivered := make(map[string]int)
	for _, name := range topics {
		r.do(MaxDelay, &Fire{name, everything})
		for id := range int32(6) {
			for _, rec := range r.records(QueueID{name, id}) {
				uniqueKey := rec.Properties.Get(record.PropertyUniqueKey)
				delivered[uniqueKey]++
				require.Equal(t, 1, delivered[uniqueKey])
			}
		}
	}
	for id := range waiting {
		require.Equal(t, 1, delivered[id], id)
	}
	require.Zero(t, r.View().Progress().PendingBytes)
	for _, tally := range r.store.tallies {
		require.Zero(t, tally.pending)
	}

	byForce := Scope{RemoveUnread, math.MaxInt64}
	for range 3 { // what one round drops leaves records for the next
		r.do(MaxDelay, &Sweep{byForce, everything})
		for _, name := range r.View().ExpiringTopics() {
			r.do(MaxDelay, &Expire{name, byForce, everything})
		}
	}
	require.Zero(t, r.store.kept.Len())
	for _, topic := range r.store.topics.All() {
		require.Zero(t, topic.options.gaps)
	}
	require.NoError(t, scan(r.store.index, span{from: newKey(spaceRecord)}, func(k key, _ []byte) (bool, error) {
		return false, fmt.Errorf("the index still has %q", []byte(k))
	}))
}
