package fsm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/fsm/internal/messages"
	"github.com/tminusmq/tminus/fsm/internal/store"
	"github.com/tminusmq/tminus/transport/record"
)

// unlimited is a quota that no test uses up.
var unlimited = command.Quota{Messages: 1 << 20, Bytes: 1 << 30}

func smallSegments() *command.Configure {
	return &command.Configure{Settings: []command.Setting{{Name: "mappedFileSizeCommitLog", Value: "65536"}, {Name: "cleanFileForciblyEnable", Value: "true"}}}
}

func TestReadersAnswerWhileApplyIsInMidBatch(t *testing.T) {
	r := openReplica(t)
	r.send(0, command.Message{Body: []byte("stored")}, command.Message{Body: []byte("timer"), Delay: command.Delay{After: time.Second}})
	before := r.View().Progress()

	blocked, proceed, applied := make(chan struct{}), make(chan struct{}), make(chan error)
	r.ObserveReleases(func(int, time.Time) {
		close(blocked)
		<-proceed
	})
	entry := encodeEntry(epoch.Add(time.Minute), &command.PutTopic{Topic: command.NewTopic("orders", 2)}, &command.Join{Group: "billing", Member: command.Member{ClientID: "c"}},
		&command.Send{Queue: orders, Messages: []command.Message{{Body: []byte("unseen")}}}, &command.Fire{Topic: "orders", Quota: unlimited})
	go func() {
		_, err := r.Apply([]Committed{{2, entry}})
		applied <- err
	}()
	<-blocked

	grown, view := r.WatchQueue(orders), r.View()
	assertTablesOfFirstBatch := func() {
		topic, _ := view.Topic("orders")
		assert.Equal(t, command.NewTopic("orders", 1), topic)
		assert.Empty(t, view.Members("billing"))
		assert.EqualValues(t, 1, view.TimerBacklog().Pending)
		assert.EqualValues(t, 1, view.Messages("orders"))
		assert.Equal(t, before, view.Progress())
	}
	assertTablesOfFirstBatch()
	assert.Len(t, r.records(orders), 1)
	pending, err := view.CountPending(PendingQuery{Topic: "orders"})
	assert.NoError(t, err)
	assert.EqualValues(t, 1, pending)
	_, err = view.Group("billing")
	assert.ErrorIs(t, err, command.ErrNoGroup)

	close(proceed)
	require.NoError(t, <-applied)
	<-grown
	assert.EqualValues(t, 3, r.View().Messages("orders"))
	assertTablesOfFirstBatch()
	page, err := view.Read(ReadRequest{Queue: orders, MaxMessages: 9, MaxBytes: 1 << 20})
	require.NoError(t, err)
	assert.Equal(t, []string{"stored", "unseen", "timer"}, bodies(t, page.Records), "a read of messages is of the newest batch")
}

func TestAReadKeepsWhatRetentionRemovesMeanwhile(t *testing.T) {
	r := openReplica(t)
	r.do(0, smallSegments())
	const messages = 4 // one to a segment
	for range messages {
		r.send(0, command.Message{Body: make([]byte, 40_000)})
	}
	checkpointed := make(chan error)
	removeAll := sync.OnceFunc(func() {
		require.Equal(t, messages, r.do(0, &command.Sweep{Scope: command.Scope{Pressure: command.RemoveUnread, Until: math.MaxInt64}, Quota: unlimited}).Count)
		dir := t.TempDir()
		go func() {
			_, err := r.Checkpoint(dir)
			checkpointed <- err
		}()
		// The commit log's directory is made just before segments are removed.
		require.Eventually(t, func() bool {
			_, err := os.Stat(filepath.Join(dir, store.LogDir))
			return err == nil
		}, time.Minute, time.Millisecond)
	})
	page, err := r.View().Read(ReadRequest{Queue: orders, MaxMessages: 9, MaxBytes: 1 << 20, Match: func(record.Properties) bool {
		removeAll()
		return true
	}})
	require.NoError(t, err)
	assert.Len(t, bodies(t, page.Records), messages)

	require.NoError(t, <-checkpointed)
	assert.False(t, r.View().Progress().Droppable, "the files go once the read has ended")
	assert.Empty(t, r.records(orders))
}

// followQueue reads a queue up to an offset, as a held pull does. A wake-up that is
// missed leaves it waiting.
func followQueue(ctx context.Context, state *State, until int64) error {
	for next := int64(0); next < until; {
		grown := state.WatchQueue(orders)
		page, err := state.View().Read(ReadRequest{Queue: orders, From: next, MaxMessages: 5, MaxBytes: 1 << 20})
		if err != nil && !errors.Is(err, command.ErrNoTopic) {
			return err
		}
		records, err := record.DecodeAll(page.Records)
		if err != nil {
			return err
		}
		for _, r := range records {
			if r.QueueOffset != next {
				return fmt.Errorf("got offset %d in place of %d", r.QueueOffset, next)
			}
			next++
		}
		if page.Next != next {
			return fmt.Errorf("told to go on at %d, having read up to %d", page.Next, next)
		}
		next = max(next, page.Min)
		if next == page.Max && next < until {
			select {
			case <-grown:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

// inspect makes the reads that combine the tables, the index and the commit log.
func inspect(view *View) error {
	_, retentionErr := view.Retention()
	_, oldestErr := view.OldestStored()
	_, lagsErr := view.GroupLags("billing")
	_, unreadErr := view.Unread("orders")
	_, _, pendingErr := view.ListPending(PendingQuery{Topic: "orders"}, 10)
	_, tracesErr := view.Traces("orders", "key", 10)
	_, keyErr := view.RecordsByKey(KeyQuery{Topic: "orders", Key: "key", UntilMillis: math.MaxInt64, MaxMessages: 50, MaxBytes: 1 << 20})
	backlog, backlogErr := view.LevelBacklog(1)
	if (backlog.Pending == 0) != backlog.NextDue.IsZero() {
		return fmt.Errorf("a level's count and its queue disagree: %+v", backlog)
	}
	return errors.Join(retentionErr, oldestErr, lagsErr, unreadErr, pendingErr, tracesErr, keyErr, backlogErr)
}

func TestReadersBesideApplyAndRetention(t *testing.T) {
	const total = 400
	random := rand.New(rand.NewPCG(1, 1))
	r := openReplica(t)
	r.options.Fail = func(err error) { t.Errorf("taken for damage: %v", err) }
	r.do(0, smallSegments())

	followers, ctx := errgroup.WithContext(t.Context())
	for range 2 {
		followers.Go(func() error { return followQueue(ctx, r.State, total) })
	}
	r.do(0, &command.PutTopic{Topic: command.NewTopic("orders", 1)})
	r.do(0, &command.Join{Group: "billing", Member: command.Member{ClientID: "c", Subscriptions: []command.Subscription{{Topic: "orders"}}}})

	var background errgroup.Group
	var done atomic.Bool
	repeat := func(step func() error) {
		background.Go(func() (err error) {
			for err == nil && !done.Load() {
				err = step()
			}
			return err
		})
	}
	repeat(func() error { return inspect(r.View()) })
	repeat(func() error {
		_, err := r.Checkpoint(t.TempDir())
		return err
	})

	release := func(now time.Duration) {
		r.do(now, &command.Deliver{Level: 1, From: r.store.Bounds.Get(messages.LevelRef(1)).Min, Quota: unlimited})
		r.do(now, &command.Fire{Topic: "orders", Quota: unlimited})
	}
	for sent := range total {
		now := time.Duration(sent) * 100 * time.Millisecond
		message := with("KEYS", "key", strings.Repeat("x", random.IntN(20_000)))
		message.Delay = []command.Delay{{}, {Level: 1}, {After: time.Second}}[random.IntN(3)]
		r.send(now, message)
		end, quota := r.View().Progress().LogEnd, command.Quota{Messages: 1 + random.IntN(20), Bytes: 1 << 30}
		switch random.IntN(8) {
		case 0, 1:
			release(now)
		case 2:
			r.do(now, &command.Sweep{Scope: command.Scope{Pressure: command.RemoveConsumed, Until: end}, Quota: quota})
		case 3:
			r.do(now, &command.Sweep{Scope: command.Scope{Pressure: command.RemoveUnread, Until: end}, Quota: quota})
		case 4:
			r.do(now, &command.Expire{Topic: "orders", Scope: command.Scope{Pressure: command.RemoveUnread, Until: end}, Quota: quota})
		case 5:
			r.do(now, &command.Compact{From: 0, Until: end, Quota: quota})
		}
	}
	release(time.Hour)

	assert.NoError(t, followers.Wait())
	done.Store(true)
	assert.NoError(t, background.Wait())
	assert.Positive(t, r.View().Storage().Start, "retention has removed segments")
}
