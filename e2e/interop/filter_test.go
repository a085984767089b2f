package interop

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/transport/remoting"
)

var filterScenarios = []scenario{
	{name: "filter-tags", run: filterTags},
	{name: "filter-tags-sharing-a-hash", run: tagsSharingAHash},
	{name: "filter-matching-little", run: filterMatchingLittle},
	{name: "filter-sql", run: filterSQL(driver.Push)},
	{name: "filter-sql-lite-pull", run: filterSQL(driver.LitePull), only: plainJava},
	{name: "filter-sql-without-heartbeat", run: filterAheadOfHeartbeat, only: plainJava},
	{name: "filter-bad-sql", run: badSQL},
	{name: "filter-class", run: filterClass, only: plainJava},
}

// tagged returns a message for each tag, with the tag as its body.
func tagged(tags ...string) []driver.Outgoing {
	messages := plain(tags...)
	for i := range messages {
		messages[i].Tag = tags[i]
	}
	return messages
}

func filterTags(s *scene) {
	s.setQueues(s.topic, 1)
	s.produce(driver.Sync, slices.Concat(plain("untagged"), tagged("created", "paid", "shipped"))...)
	s.join("a", driver.Subscription{Tags: "paid || shipped"}).getsExactly("paid", "shipped")
}

// "Aa" and "BB" have one Java hash. Clients filter again by text, so only a raw
// pull under the client's subscription shows what the broker sends.
func tagsSharingAHash(s *scene) {
	s.setQueues(s.topic, 1)
	s.produce(driver.Sync, tagged("BB", "Aa")...)
	a := s.join("a", driver.Subscription{Tags: "Aa"})
	a.await(1)

	sent := s.pull(remoting.PullHeader{QueueHeader: remoting.QueueHeader{Topic: s.topic}, Group: s.group})
	assert.Equal(s.t, differs(s, []string{"Aa"}, []string{"BB", "Aa"}), storedBodies(sent))
	a.getsExactly("Aa")
}

// One pull examines only so much, and the consumer must still get to the needle.
func filterMatchingLittle(s *scene) {
	s.setQueues(s.topic, 1)
	hay := slices.Repeat(tagged("hay"), 500)
	for range 10 {
		s.produce(driver.Batch, hay...)
	}
	s.produce(driver.Sync, tagged("needle")...)
	s.join("a", driver.Subscription{Tags: "needle"}).getsExactly("needle")
}

// A comparison with a missing property is unknown, and so is its negation.
func filterSQL(style driver.Style) func(*scene) {
	return func(s *scene) {
		s.setQueues(s.topic, 1)
		order := func(body, tag string, properties map[string]string) driver.Outgoing {
			return driver.Outgoing{Body: body, Tag: tag, Properties: properties}
		}
		s.produce(driver.Sync,
			order("small", "paid", map[string]string{"amount": "5"}),
			order("no amount", "paid", nil),
			order("unpaid", "created", map[string]string{"amount": "500"}),
			order("vip", "paid", map[string]string{"tier": "gold"}),
			order("large", "paid", map[string]string{"amount": "500"}),
		)
		const filter = "TAGS = 'paid' AND (NOT (amount < 100) OR tier IN ('gold', 'silver'))"
		s.join("a", driver.Subscription{Style: style, SQL: filter}).getsExactly("vip", "large")
	}
}

// A consumer whose heartbeat is lost goes on, and with the filter that it has now.
func filterAheadOfHeartbeat(s *scene) {
	if s.target.isRocketMQ() {
		s.t.Skip("RocketMQ refuses the pulls until a heartbeat comes")
	}
	s.setQueues(s.topic, 1)
	sized := func(body, size string) driver.Outgoing {
		return driver.Outgoing{Body: body, Properties: map[string]string{"size": size}}
	}
	change := sized("change", "1")
	change.Properties[driver.Resubscribe] = "size >= 2"
	s.produce(driver.Sync, change)
	a := s.join("a", driver.Subscription{SQL: "size <= 2"})
	a.await(1)

	// This ends the pull that may have been held since before the change.
	s.produce(driver.Sync, sized("both", "2"))
	a.await(2)
	s.produce(driver.Sync, sized("old", "1"), sized("new", "3"))
	a.getsExactly("change", "both", "new")
}

// Java's client has the filter checked as it starts. The Go drivers log the refusal.
func badSQL(s *scene) {
	s.setQueues(s.topic, 1)
	position := differs(s, "position 10", "column 10")
	_, err := s.tryJoin(s.process, "a", driver.Subscription{SQL: "amount > AND tier = 'gold'"})
	if s.client.family != stockGo && s.client.family != tminusGo {
		require.ErrorContains(s.t, err, position)
		return
	}
	require.NoError(s.t, err)
	if s.client.family == stockGo && s.target.isRocketMQ() {
		// This client never asks for a check, and RocketMQ does not check a heartbeat.
		s.eventually("the member to be accepted", func() bool { return len(s.members(s.group)) == 1 })
		return
	}
	s.eventually("the refusal to be logged", func() bool { return strings.Contains(s.process.Log(), position) })
}

// The client starts whatever the broker says, and only logs the reply.
func filterClass(s *scene) {
	s.setQueues(s.topic, 1)
	s.join("a", driver.Subscription{FilterClass: "com.example.Filter"})
	if s.target.isRocketMQ() {
		s.eventually("the member to be accepted", func() bool { return len(s.members(s.group)) == 1 })
		return
	}
	s.eventually("a pointer to SQL92", func() bool {
		return strings.Contains(s.process.Log(), "filter classes; subscribe with an SQL92 expression")
	})
	assert.Empty(s.t, s.members(s.group))
}
