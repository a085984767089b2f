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

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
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

func drawQueue(t *rapid.T) command.QueueID {
	return command.QueueID{Topic: pick(t, "topic", "a", "a", "a", "a", "b", letters, "no good", transport.ScheduleTopic), ID: pick[int32](t, "queue", 0, 0, 1, -1, 5)}
}

func drawSend(t *rapid.T) *command.Send {
	send := &command.Send{Queue: drawQueue(t), CreateQueues: pick[int32](t, "create", 2, 2, 0), IdempotencyKey: pick(t, "key", "", "", "k1", "k2")}
	send.CheckAfter = pick(t, "half", 0, 0, time.Second)
	for range pick(t, "messages", 1, 1, 3, 0) {
		send.Messages = append(send.Messages, command.Message{
			Properties: pick[record.Properties](t, "properties", "", "TAGS\x01x\x02KEYS\x01k l k", "KEYS\x01l", "KEYS\x01k 1 2 3 4 5", "REAL_TOPIC\x01b\x02REAL_QID\x01x\x02\x01\x02"),
			Body:       bytes.Repeat([]byte{'x'}, pick(t, "size", 1, 100, 30_000)),
			ReplaceKey: pick(t, "replace", "", "", "", "k"),
			Delay:      pick(t, "delay", command.Delay{}, command.Delay{Level: 1}, command.Delay{Level: 1}, command.Delay{Level: 9}, command.Delay{After: time.Second}, command.Delay{AtMillis: epoch.UnixMilli() + 3000}),
		})
	}
	return send
}

// drawID returns the id of a delayed message that a replica knows, or else of none.
func drawID(t *rapid.T, r *replica) int64 {
	ids := []int64{-1}
	require.NoError(t, store.Scan(r.store.Index, store.Prefixed(store.NewKey(store.SpaceDelayed)), func(k store.Key, _ []byte) (bool, error) {
		ids = append(ids, messages.IDOf(k))
		return true, nil
	}))
	slices.Reverse(ids)
	return pick(t, "id", ids...)
}

// drawCommand looks at a replica only to make most commands count.
func drawCommand(t *rapid.T, r *replica) command.Command {
	group, client := pick(t, "group", "g", "g", "h", ""), pick(t, "client", "c1", "c2")
	quota := command.Quota{Messages: pick(t, "max", 1, 100), Bytes: pick(t, "bytes", 1, 1<<20)}
	scope := command.Scope{Pressure: pick(t, "pressure", command.NoPressure, command.NoPressure, command.RemoveConsumed, command.RemoveUnread), Until: r.store.LogEnd}
	if r.version > command.Version1 && pick(t, "leases", false, false, true) {
		return drawLeaseCommand(t, r, quota)
	}
	if r.version > command.Version1 && pick(t, "pace or bulk", false, false, false, false, true) {
		return drawPaceOrBulkCommand(t, quota)
	}
	if r.version > command.Version1 && pick(t, "schedules", false, false, false, false, true) {
		return drawScheduleCommand(t, r)
	}
	switch pick(t, "command", "send", "send", "send", "deliver", "deliver", "fire", "topic", "commit", "join", "leave", "lock", "unlock", "levels", "control",
		"amend", "amend", "decide", "reschedule", "sweep", "sweep", "retention", "retention", "delete", "group") {
	case "send":
		return drawSend(t)
	case "deliver":
		level := pick(t, "level", 1, 1, 2)
		return &command.Deliver{Level: level, From: r.store.Bounds.Get(messages.LevelRef(level)).Min - pick[int64](t, "stale", 0, 0, 1), Quota: quota}
	case "fire":
		return &command.Fire{Topic: drawQueue(t).Topic, Quota: quota}
	case "amend":
		selector := pick(t, "selector", command.Selector{Key: "k"}, command.Selector{Key: "l"}, command.Selector{ID: record.MessageID(leaderHost, drawID(t, r))})
		return &command.Amend{Topic: drawQueue(t).Topic, Selector: selector, Cancel: rapid.Bool().Draw(t, "cancel"), To: pick(t, "to", command.Delay{}, command.Delay{After: time.Second}), IdempotencyKey: pick(t, "key", "", "k1")}
	case "decide":
		return &command.EndTransaction{Position: drawID(t, r), Decision: pick(t, "decision", command.Commit, command.Commit, command.Rollback, command.Abandon)}
	case "reschedule":
		return &command.RescheduleCheck{After: time.Second, Asked: []int64{drawID(t, r)}, Unasked: []int64{drawID(t, r)}}
	case "sweep":
		if r.version == command.Version1 {
			return &command.TrimV1{Until: r.store.LogEnd, BeforeMillis: pick(t, "before", math.MaxInt64, epoch.UnixMilli()+3000), Quota: quota}
		}
		return &command.Sweep{Scope: scope, Quota: quota}
	case "retention":
		letter, offset := command.QueueID{Topic: letters, ID: 0}, pick[int64](t, "letter", 0, 1, 2)
		return pick[command.Command](t, "of retention", &command.Compact{From: 0, Until: r.store.LogEnd, Quota: quota}, &command.Compact{From: 0, Until: r.store.LogEnd, Quota: quota},
			&command.Expire{Topic: drawQueue(t).Topic, Scope: scope, Quota: quota}, &command.Expire{Topic: letters, Scope: scope, Quota: quota}, &command.SetMaxAge{Topic: "b", MaxAge: pick(t, "age", 0, time.Second)},
			&command.Resend{Queue: letter, Offset: offset, Copy: *drawSend(t)}, &command.DeleteDeadLetters{Queue: letter, From: offset, Until: offset + 1, Quota: quota})
	case "delete":
		return &command.DeleteTopic{Name: pick(t, "topic", "b", "b", "a"), Quota: quota, Resume: rapid.Bool().Draw(t, "resume")}
	case "group":
		queue := drawQueue(t)
		return pick[command.Command](t, "of group", &command.PutGroup{Name: group}, &command.PutGroup{Name: group, Off: "why"}, &command.DeleteGroup{Name: group, WithOffsets: true}, &command.Unsubscribe{Group: group, Topic: queue.Topic},
			&command.NoteStart{Group: group, Topic: queue.Topic},
			&command.Reset{Group: group, Topic: queue.Topic, Offsets: []command.QueueOffset{{QueueID: queue.ID, Offset: 1}}}, &command.TakeReset{Group: group, Queue: queue, Offset: 1}, &command.CountTraffic{Day: command.DayOf(epoch), Out: 3}, &command.DropStaleLocks{})
	case "topic":
		return &command.PutTopic{Topic: command.NewTopic(drawQueue(t).Topic, pick[int32](t, "queues", 1, 6, 0))}
	case "commit":
		return &command.CommitOffset{Group: group, Queue: drawQueue(t), Offset: pick[int64](t, "offset", 1, 7, -1), ForwardOnly: rapid.Bool().Draw(t, "forward")}
	case "join":
		return &command.Join{Group: group, Member: command.Member{ClientID: client, Subscriptions: []command.Subscription{{Topic: drawQueue(t).Topic, Filter: pick(t, "filter", "*", "x")}}}}
	case "leave":
		return &command.Leave{Group: group, ClientID: client}
	case "lock":
		return &command.Lock{Group: group, ClientID: client, Queues: []command.QueueID{drawQueue(t), drawQueue(t)}}
	case "unlock":
		return &command.Unlock{Group: group, ClientID: client, Queues: []command.QueueID{drawQueue(t)}}
	case "levels":
		return &command.Configure{Settings: []command.Setting{{Name: "messageDelayLevel", Value: pick(t, "table", "1s 2s", "1h", "0s 1ms", "x")}}, FromFile: rapid.Bool().Draw(t, "file")}
	}
	return pick[command.Command](t, "control", &command.Barrier{}, &command.Retire{NodeID: client}, &command.Form{ClusterID: client})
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

		steady.version = command.Version1
		want := steady.commit(encodeEntryOf(command.Version1, epoch, &command.Configure{Settings: []command.Setting{
			{Name: "mappedFileSizeCommitLog", Value: "65536"}, {Name: "messageDelayLevel", Value: "1s 2s"}, {Name: "fileReservedTime", Value: "2s"},
		}}))
		now, upgradeAt := epoch, rapid.IntRange(0, 19).Draw(t, "upgrade")
		for entry := range rapid.IntRange(30, 120).Draw(t, "entries") {
			if entry == upgradeAt {
				steady.version = command.Version2
				want = append(want, steady.commit(encodeEntry(now, &command.Configure{Settings: []command.Setting{{Name: "cleanFileForciblyEnable", Value: "true"}}}))...)
			}
			now = now.Add(pick(t, "step", 0, time.Second, time.Second, -time.Second, command.IdempotencyWindow))
			commands := make([]command.Command, rapid.IntRange(0, 4).Draw(t, "commands"))
			for i := range commands {
				commands[i] = drawCommand(t, steady)
			}
			want = append(want, steady.commit(encodeEntryOf(steady.version, now, commands...))...)
			require.Equal(t, describeTables(&steady.store.Tables), describeTables(&steady.View().own.Tables))
			steady.requireSoundTallies()
			steady.requireSoundLeases()
			steady.requireSoundSchedules()
		}

		var got [][]command.Result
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

// requireAllEndsCleanly releases all that is pending, which must then be stored in a
// queue exactly once, and sweeps the whole log by force, which must leave no trace.
func requireAllEndsCleanly(t *rapid.T, r *replica) {
	everything := command.Quota{Messages: 1 << 20, Bytes: 1 << 30}
	r.deleteSchedules()
	for _, name := range r.View().DeletingTopics() {
		r.do(0, &command.DeleteTopic{Name: name, Quota: everything, Resume: true})
	}
	r.endPacesAndBulkChanges(everything)
	waiting := make(map[string]bool)
	topics := []string{"a", "b", letters}
	for _, name := range topics {
		require.NoError(t, r.do(0, &command.PutTopic{Topic: command.NewTopic(name, 6)}).Err)
		page, _, err := r.View().ListPending(PendingQuery{Topic: name}, 1000)
		require.NoError(t, err)
		for _, m := range page {
			waiting[m.OffsetID] = true
			_, id, err := record.ParseMessageID(m.OffsetID)
			require.NoError(t, err)
			require.NoError(t, r.do(0, &command.EndTransaction{Position: id, Decision: command.Commit}).Err)
		}
	}

	for level := 1; level <= 2; level++ {
		r.do(command.MaxDelay, &command.Deliver{Level: level, From: r.store.Bounds.Get(messages.LevelRef(level)).Min, Quota: everything})
	}
	delivered := make(map[string]int)
	for _, name := range topics {
		r.do(command.MaxDelay, &command.Fire{Topic: name, Quota: everything})
		for id := range int32(6) {
			for _, rec := range r.records(command.QueueID{Topic: name, ID: id}) {
				if rec.Properties.Get(record.PropertyRetryTopic) != "" {
					continue // the dead letter of a lease
				}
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
	for _, tally := range r.store.Tallies {
		require.Zero(t, tally.Pending)
	}

	byForce := command.Scope{Pressure: command.RemoveUnread, Until: math.MaxInt64}
	for range 3 { // what one round drops leaves records for the next
		r.do(command.MaxDelay, &command.Sweep{Scope: byForce, Quota: everything})
		for _, name := range r.View().ExpiringTopics() {
			r.do(command.MaxDelay, &command.Expire{Topic: name, Scope: byForce, Quota: everything})
		}
	}
	require.Zero(t, r.store.Kept.Len())
	r.do(command.MaxDelay, &command.ExpireLastAttempts{Quota: everything})
	require.Zero(t, r.countKeys(store.SpaceLease)+r.countKeys(store.SpaceDeadline)+r.countKeys(store.SpaceLastAttempt))
	for _, topic := range r.store.Topics.All() {
		require.Zero(t, topic.Options.Gaps)
		require.Zero(t, topic.Options.Resent)
	}
	require.NoError(t, store.Scan(r.store.Index, store.Span{From: store.NewKey(store.SpaceRecord)}, func(k store.Key, _ []byte) (bool, error) {
		return false, fmt.Errorf("the index still has %q", []byte(k))
	}))
}
