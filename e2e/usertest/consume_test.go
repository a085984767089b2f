package usertest

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
)

func TestFilters(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	send(t, c, topic, "small", client.Tag("BB"), client.Property("total", "5"))
	send(t, c, topic, "bare")
	send(t, c, topic, "large", client.Tag("Aa"), client.Property("total", "500"))
	for _, filter := range []client.Filter{client.MatchTags("Aa", "other"), client.MatchSQL("total > 100")} {
		group := newName()
		assert.Equal(t, []string{"large"}, receive(t, c, topic, group, 1, filter, client.Concurrency(1)).bodies())
		assert.EqualValues(t, 3, committed(t, group, topic))
	}
	err := c.Consume(t.Context(), topic, newName(), new(inbox).accept, client.MatchSQL("total >"))
	require.ErrorIs(t, err, client.ErrInvalid)
	require.ErrorIs(t, err, client.ErrRefused)
}

func TestOneConsumerTakesSeveralTopics(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	later, group, in := newName(), newName(), new(inbox)
	consume(t, c, topic, group, in.accept, client.AndTopic(later, client.MatchTags("yes")))
	send(t, c, topic, "first")
	in.await(t, 1)
	require.ErrorContains(t, c.Consume(t.Context(), later, group, in.accept), "AndTopic")

	send(t, c, later, "filtered", client.OrderKey("k"))
	send(t, c, later, "second", client.OrderKey("k"), client.Tag("yes"))
	in.await(t, 2)
	assert.Equal(t, []string{"first", "second"}, in.bodies())
}

func TestWhereANewGroupStarts(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	old, err := c.Lookup(t.Context(), topic, send(t, c, topic, "old").ID)
	require.NoError(t, err)
	send(t, c, topic, "recent", client.At(old.Stored.Add(time.Millisecond)))
	in := receive(t, c, topic, newName(), 1, client.FromTime(old.Stored.Add(time.Millisecond)), client.Concurrency(1))
	assert.Equal(t, []string{"recent"}, in.bodies())

	// A group that wants only new messages may have been started a while before it is seen.
	assert.Equal(t, []string{"old", "recent"}, receive(t, c, topic, newName(), 2, client.FromLast(), client.Concurrency(1)).bodies())
}

func TestACommitNeverPassesAnUnfinishedMessage(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendAll(t, c, topic, numbers(0, 10), client.OrderKey("k"))
	group, in, slow := newName(), new(inbox), newGate(t)
	consume(t, c, topic, group, in.then(func(_ context.Context, m *client.Message) error {
		if m.Offset == 3 {
			<-slow.opened
		}
		return nil
	}))
	in.await(t, 10)
	eventually(t, "the finished ones are committed", func() bool { return committed(t, group, topic) >= 3 })
	assert.EqualValues(t, 3, committed(t, group, topic))
	slow.open()
	eventually(t, "the rest is committed", func() bool { return committed(t, group, topic) == 10 })
}

func TestCloseDrainsAndCommits(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendAll(t, c, topic, numbers(0, 10), client.OrderKey("k"))
	group, replies, in, busy := newName(), newName(), new(inbox), newGate(t)
	stop := consume(t, c, topic, group, in.then(func(ctx context.Context, m *client.Message) error {
		<-busy.opened
		_, err := c.Send(ctx, replies, m.Body)
		return err
	}), client.Concurrency(3))
	in.await(t, 3)
	go c.Close()
	eventually(t, "the client is closing", func() bool {
		return errors.Is(c.Consume(t.Context(), topic, group, in.accept), client.ErrClosed)
	})
	busy.open()
	c.Close()
	stop()

	assert.ElementsMatch(t, numbers(0, 3), in.bodies(), "nothing starts after Close")
	assert.ElementsMatch(t, numbers(0, 3), stored(t, shared, replies), "a running handler can still send")
	assert.EqualValues(t, 3, committed(t, group, topic))
}

func TestAnInterruptedMessageIsLeftForTheNextConsumer(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendAll(t, c, topic, numbers(0, 3), client.OrderKey("k"))
	group := newName()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	require.NoError(t, c.Consume(ctx, topic, group, func(_ context.Context, m *client.Message) error {
		if m.Offset == 1 {
			stop()
		}
		return ctx.Err()
	}, client.Concurrency(1), client.MaxRetries(0)))
	assert.Equal(t, numbers(1, 3), receive(t, c, topic, group, 2, client.Concurrency(1)).bodies())
}

func TestMembersDivideTheQueuesAndTakeOver(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	group, a, b := newName(), new(inbox), new(inbox)
	consume(t, c, topic, group, a.accept)
	leave := consume(t, connect(t, shared.Addrs()...), topic, group, b.accept)

	// Each round puts one message in each queue, until both have two of them.
	sent := 0
	round := func() (toA, toB int) {
		bodies := numbers(sent, sent+4)
		sent += 4
		sendAll(t, c, topic, bodies)
		count := func(in *inbox) int {
			got := in.bodies()
			return len(slices.DeleteFunc(slices.Clone(bodies), func(body string) bool { return !slices.Contains(got, body) }))
		}
		eventually(t, "the round arrives", func() bool { return count(a)+count(b) >= 4 })
		return count(a), count(b)
	}
	for deadline := time.Now().Add(time.Minute); ; {
		if toA, toB := round(); toA == 2 && toB == 2 {
			break
		}
		require.True(t, time.Now().Before(deadline), "the queues were never divided")
	}
	leave()
	toA, _ := round()
	assert.Equal(t, 4, toA)
	eventually(t, "nothing is skipped", func() bool {
		return len(slices.Compact(slices.Sorted(slices.Values(append(a.bodies(), b.bodies()...))))) == sent
	})
}

func TestBroadcastReachesEveryMemberAndResumesFromItsFile(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 2)
	group, file := newName(), filepath.Join(t.TempDir(), "new", "offsets.json")
	other := new(inbox)
	consume(t, connect(t, shared.Addrs()...), topic, group, other.accept, client.Broadcast(""))

	sendAll(t, c, topic, numbers(0, 4))
	assert.ElementsMatch(t, numbers(0, 4), receive(t, c, topic, group, 4, client.Broadcast(file)).bodies())
	sendAll(t, c, topic, numbers(4, 8))
	assert.ElementsMatch(t, numbers(4, 8), receive(t, c, topic, group, 4, client.Broadcast(file)).bodies())
	other.await(t, 8)
	assert.ElementsMatch(t, numbers(0, 8), other.bodies())
	assert.EqualValues(t, -1, committed(t, group, topic))
}
