package core

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
)

func messageTo(topic string, properties ...string) SendRequest {
	r := message("x", properties...)
	r.Queue.Topic = topic
	return r
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

func TestAUserWithFewRightsSeesWhatIsTheirsAndNothingElse(t *testing.T) {
	b := startBroker(t)
	admin := b.lock()
	for _, topic := range []string{"payroll", "payroll", "orders"} {
		do(admin, Send, messageTo(topic, record.PropertyKeys, "k"))
		do(admin, Send, messageTo(topic, record.PropertyKeys, "k", "DELAY", "17"))
		do(admin, Send, messageTo(topic, record.PropertyKeys, "k", "TIMER_DELAY_SEC", "1800"))
		for _, group := range []string{"billing", "audit"} {
			do(admin, CommitOffset, CommitRequest{Group: group, Queue: Queue{Topic: topic}})
		}
	}
	rights := transport.Rights{Send: []string{"ord*"}, Groups: []string{"billing"}}
	grant(admin, "shop", rights)
	c := b.connectAs("shop")

	topics := do(c, ReportTopics, "")
	require.Equal(t, []string{"orders"}, namesOf(topics, func(t transport.TopicReport) string { return t.Name }))
	assert.Equal(t, []any{int64(2), []string{"billing"}}, []any{topics[0].Pending, topics[0].Groups})
	assert.Equal(t, []string{"orders"}, do(c, ListTopics, None{}))
	assert.Equal(t, []string{"billing"}, do(c, TopicGroups, "orders"))
	assert.Equal(t, []string{"billing"}, namesOf(do(c, ListGroups, None{}), func(g GroupConfig) string { return g.Name }))
	groups := do(c, ReportGroups, "")
	require.Len(t, groups, 1)
	assert.Equal(t, []string{"orders"}, namesOf(groups[0].Topics, func(t transport.TopicLag) string { return t.Topic }))
	assert.Len(t, do(c, Progress, GroupTopic{Group: "billing"}).Queues, 1)

	day := ForecastRequest{StepMillis: (24 * time.Hour).Milliseconds(), Buckets: 1}
	assert.EqualValues(t, 2, do(c, Forecast, day).Buckets[0].Count)
	assert.EqualValues(t, 6, do(admin, Forecast, day).Buckets[0].Count)

	lives := do(c, Life, LifeRequest{Word: "k"})
	require.Equal(t, []string{"orders", "orders", "orders"}, namesOf(lives, func(l transport.Life) string { return l.Topic }))
	assert.Equal(t, []string{"billing"}, namesOf(lives[2].Groups, func(g transport.GroupLife) string { return g.Group }))
	for _, other := range do(admin, Life, LifeRequest{Topic: "payroll", Word: "k"}) {
		assert.Empty(t, do(c, Life, LifeRequest{Word: other.OffsetID}), "anyone can guess an offset id")
		assert.Empty(t, do(c, Life, LifeRequest{Topic: "orders", Word: other.OffsetID}))
	}

	all := transport.Backlog{Pending: 3}
	status := transport.Status{
		CommitLogBytes: 1, Timers: all,
		Levels: []transport.LevelStatus{{Level: 17, Delay: "1h", Backlog: all}, {Level: 30, Backlog: all}},
		Unread: []transport.Unread{{Group: "audit", Topic: "orders"}, {Group: "billing", Topic: "orders"}, {Group: "billing", Topic: "payroll"}},
	}
	require.NoError(t, b.node.limitStatus(&status, scopeOf(b.node.guard.User("shop"))))
	assert.True(t, status.Limited)
	assert.Zero(t, status.CommitLogBytes)
	assert.Equal(t, []transport.Unread{{Group: "billing", Topic: "orders"}}, status.Unread)
	require.Len(t, status.Levels, 1)
	for i, backlog := range []transport.Backlog{status.Timers, status.Levels[0].Backlog} {
		assert.EqualValues(t, 1, backlog.Pending)
		assert.Equal(t, lives[i].Due.UnixMilli(), backlog.NextDue.UnixMilli())
	}
}
