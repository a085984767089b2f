package usertest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func lifeOf(t *testing.T, c *client.Client, topic, word string) transport.Life {
	t.Helper()
	lives, err := c.Life(t.Context(), topic, word)
	require.NoError(t, err)
	require.Len(t, lives, 1)
	return lives[0]
}

// awaitFate waits until a message has a fate in a group, and returns the details.
func awaitFate(t *testing.T, c *client.Client, id, group string, fate transport.Fate) (in transport.GroupLife) {
	t.Helper()
	require.EventuallyWithT(t, func(try *assert.CollectT) {
		lives, err := c.Life(t.Context(), "", id)
		require.NoError(try, err)
		require.Len(try, lives, 1)
		i := slices.IndexFunc(lives[0].Groups, func(g transport.GroupLife) bool { return g.Group == group })
		require.GreaterOrEqual(try, i, 0)
		in = lives[0].Groups[i]
		require.Equal(try, fate, in.Fate)
	}, rig.WaitLimit, 20*time.Millisecond)
	return in
}

// subscribe makes a group that has committed its start in queue 0, and stops it.
func subscribe(t *testing.T, c *client.Client, topic string, options ...client.ConsumeOption) (group string) {
	t.Helper()
	group = newName()
	defer consume(t, c, topic, group, new(inbox).accept, options...)()
	eventually(t, "the group starts", func() bool { return committed(t, group, topic) >= 0 })
	return group
}

func TestALifeFollowsADelayedMessageToItsEnd(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	key := "order-of-" + topic
	receipt := send(t, c, topic, "x", client.After(time.Hour), client.Keys(key), client.Tag("paid"))

	waiting := lifeOf(t, c, "", key)
	assert.Equal(t, transport.StatePending, waiting.State)
	assert.Equal(t, []string{receipt.ID, receipt.OffsetID, topic, "paid"}, []string{waiting.ID, waiting.OffsetID, waiting.Topic, waiting.Tag})
	assert.Equal(t, time.Hour, waiting.Due.Sub(waiting.Accepted))
	assert.Zero(t, waiting.LateMillis)

	moved, err := c.Move(t.Context(), topic, client.ByKey(key), client.After(0))
	require.NoError(t, err)
	awaitDelivery(t, c, topic, receipt.ID)
	delivered := lifeOf(t, c, topic, key)
	assert.Equal(t, transport.StateDelivered, delivered.State)
	assert.Equal(t, waiting.Accepted, delivered.Accepted)
	assert.WithinDuration(t, moved.Due, delivered.Due, 0)
	assert.Equal(t, delivered.Delivered.Sub(delivered.Due).Milliseconds(), delivered.LateMillis)
	for _, word := range []string{receipt.ID, receipt.OffsetID, delivered.OffsetID} {
		assert.Equal(t, delivered, lifeOf(t, c, "", word))
	}

	doomed := send(t, c, topic, "y", client.After(time.Hour), client.Keys(key))
	_, err = c.Cancel(t.Context(), topic, client.ByID(doomed.ID))
	require.NoError(t, err)
	lives, err := c.Life(t.Context(), "", key)
	require.NoError(t, err)
	require.Len(t, lives, 2)
	assert.Equal(t, transport.StateCancelled, lives[0].State)
	assert.False(t, lives[0].Cancelled.Before(lives[0].Accepted))
	assert.Equal(t, delivered, lives[1])

	_, other := withTopic(t, 1)
	lives, err = c.Life(t.Context(), other, delivered.OffsetID)
	require.NoError(t, err)
	assert.Empty(t, lives)
	_, err = c.Life(t.Context(), newName(), key)
	assert.ErrorIs(t, err, client.ErrNotFound)
	_, err = c.Life(t.Context(), "", "")
	assert.ErrorIs(t, err, client.ErrInvalid)
}

func TestALifeSaysWhyEachGroupHasNotConsumed(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	stopped, off, choosy := subscribe(t, c, topic), subscribe(t, c, topic), subscribe(t, c, topic, client.MatchTags("refund"))
	require.NoError(t, c.SwitchGroup(t.Context(), off, false))
	sendAll(t, c, topic, numbers(0, 3))
	id := send(t, c, topic, "mine").ID
	quick, slow, stuck := newName(), newName(), newGate(t)
	consume(t, c, topic, quick, new(inbox).accept)
	consume(t, c, topic, slow, func(context.Context, *client.Message) error { <-stuck.opened; return nil })
	defer stuck.open()

	awaitFate(t, c, id, quick, transport.FateConsumed)
	awaitFate(t, c, id, slow, transport.FateWaiting)
	assert.ElementsMatch(t, []transport.GroupLife{
		{Group: quick, Fate: transport.FateConsumed},
		{Group: slow, Fate: transport.FateWaiting, Obstacle: transport.ObstacleBehind, Ahead: 3},
		{Group: stopped, Fate: transport.FateWaiting, Obstacle: transport.ObstacleNoMembers, Ahead: 3},
		{Group: off, Fate: transport.FateWaiting, Obstacle: transport.ObstacleOff, Ahead: 3, Detail: "an operator asked for it"},
		{Group: choosy, Fate: transport.FateFiltered, Detail: "refund"},
	}, lifeOf(t, c, topic, id).Groups)
}

func TestALifeCountsFailuresAndNamesTheNextRetry(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group, id := newName(), send(t, c, topic, "x").ID
	var fixed atomic.Bool
	consume(t, c, topic, group, func(context.Context, *client.Message) error {
		if fixed.Load() {
			return nil
		}
		return errors.New("not yet")
	})
	// The fourth retry is at the level that lasts an hour.
	var in transport.GroupLife
	for in.Failures < 4 {
		in = awaitFate(t, c, id, group, transport.FateRetrying)
	}
	assert.Equal(t, 4, in.Failures)
	assert.WithinDuration(t, time.Now().Add(time.Hour), in.NextRetry, time.Minute)

	fixed.Store(true)
	_, err := c.Move(t.Context(), transport.RetryPrefix+group, client.ByID(id), client.After(0))
	require.NoError(t, err)
	assert.Equal(t, transport.GroupLife{Group: group, Fate: transport.FateConsumed, Failures: 4}, awaitFate(t, c, id, group, transport.FateConsumed))
}

func TestAForecastCountsLevelsAndTimers(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	sendAll(t, c, topic, numbers(0, 3), client.After(20*time.Minute))
	sendAll(t, c, topic, numbers(0, 2), client.Level(6))
	send(t, c, topic, "beyond", client.After(3*time.Hour))

	forecast, err := c.Forecast(t.Context(), topic, 25*time.Minute, 4)
	require.NoError(t, err)
	for i, want := range []int64{3, 0, 2, 0} {
		assert.Equal(t, transport.Bucket{From: forecast.Now.Add(time.Duration(i) * 25 * time.Minute), Count: want}, forecast.Buckets[i])
	}
	assert.Regexp(t, `\AIN +FROM +MESSAGES +SHARE\noverdue +- +0 +-\n0s +\S+ +5 +#{40}\n2h0m0s +\S+ +1 +#{8}\n\z`,
		tminus(t, "forecast", "--over", "4h", "--buckets", "2", topic).ends(0))
	assert.Regexp(t, `(?m)^6 +1h +[1-9]\d* `, tminus(t, "backlog").ends(0))

	for step, buckets := range map[time.Duration]int{time.Second: 121, 0: 1, 200 * 365 * 24 * time.Hour: 120} {
		_, err = c.Forecast(t.Context(), topic, step, buckets)
		assert.ErrorIs(t, err, client.ErrInvalid)
	}
}
