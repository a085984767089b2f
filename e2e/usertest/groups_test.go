package usertest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func TestARunningConsumerFollowsAReset(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]client.ConsumeOption{"concurrent": {client.Concurrency(1)}, "orderly": {client.Orderly()}} {
		t.Run(name+", backwards", func(t *testing.T) {
			t.Parallel()
			c, topic := withTopic(t, 1)
			group, in := newName(), new(inbox)
			consume(t, c, topic, group, in.accept, options...)
			send(t, c, topic, "old")
			// A delay gives it a later millisecond than the first has.
			send(t, c, topic, "again", client.After(5*time.Millisecond))
			second := in.await(t, 2)[1]

			require.NoError(t, c.ResetGroup(t.Context(), group, topic, second.Stored))
			in.await(t, 3)
			send(t, c, topic, "new")
			eventually(t, "it commits again", func() bool { return committed(t, group, topic) == 3 })
			assert.Equal(t, []string{"old", "again", "again", "new"}, in.bodies())
		})

		t.Run(name+", past what it has pulled", func(t *testing.T) {
			t.Parallel()
			c, topic := withTopic(t, 1)
			group, in, stuck := newName(), new(inbox), newGate(t)
			send(t, c, topic, "first")
			sendAll(t, c, topic, numbers(0, 200))
			consume(t, c, topic, group, in.then(func(context.Context, *client.Message) error {
				select {
				case <-stuck.opened:
				case <-time.After(time.Second): // so the 200 would outlast the test
				}
				return nil
			}), options...)
			defer stuck.open()
			in.await(t, 1)

			require.NoError(t, c.ResetGroup(t.Context(), group, topic, nextYear()))
			send(t, c, topic, "new")
			eventually(t, "it gets to the new message", func() bool { return slices.Contains(in.bodies(), "new") })
			stuck.open()
			eventually(t, "it commits again", func() bool { return committed(t, group, topic) == 202 })
		})
	}
}

func TestAGroupThatIsOffGetsNothingUntilItIsOn(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group, in := newName(), new(inbox)
	consume(t, c, topic, group, in.accept)
	eventually(t, "the group starts", func() bool { return committed(t, group, topic) == 0 })

	assert.Equal(t, "group "+group+" is off\n", tminus(t, "group", "off", group).ends(0))
	key := "key-of-" + topic
	send(t, c, topic, "held", client.Keys(key))
	receive(t, c, topic, newName(), 1) // by when the group would have it too
	assert.Regexp(t, `(?m)^`+group+` +waiting +0 +the group is switched off: an operator asked for it$`, tminus(t, "message", key).ends(0))
	assert.Regexp(t, `(?m)^`+group+` +1 +1 +0 +\S+s +0 +off: an operator asked for it$`, tminus(t, "group", "list").ends(0))
	assert.Empty(t, in.all())
	assert.Contains(t, tminus(t, "group", "delete", group).fails(1), "still has members")

	assert.JSONEq(t, `{"outcome":"on","name":"`+group+`"}`, tminus(t, "group", "on", "--json", group).ends(0))
	in.await(t, 1)

	mistyped := newName()
	tminus(t, "group", "off", mistyped).fails(5)
	_, err := c.Group(t.Context(), mistyped)
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestCommandsShowTopicsAndLag(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group := subscribe(t, c, topic, client.MatchTags("paid"))
	first := send(t, c, topic, "\x1b]0;owned\a", client.Tag("paid"))
	sendAll(t, c, topic, numbers(0, 2))
	require.NoError(t, c.CreateTopic(t.Context(), topic, 2))
	send(t, c, topic, "later", client.After(time.Hour))

	assert.Regexp(t, `(?m)^`+topic+` +2 +3 +3 +20\S+ +`+group+` +1$`, tminus(t, "topic", "list").ends(0))
	assert.Regexp(t, `QUEUE +MESSAGES.*\n0 +3 +0 +3 +20\S+\n1 +0 +0 +0 +-\n\z`, tminus(t, "topic", "show", topic).ends(0))
	assert.Regexp(t, `(?m)^body +\\x1b\]0;owned\\a$`, tminus(t, "message", first.ID).ends(0))

	var report transport.GroupReport
	require.NoError(t, json.Unmarshal([]byte(tminus(t, "group", "show", "--json", group).ends(0)), &report))
	lag := transport.Lag{Behind: 3, Oldest: report.Oldest}
	assert.WithinDuration(t, lifeOf(t, c, topic, first.ID).Delivered, report.Oldest, 0)
	assert.Equal(t, transport.GroupReport{Name: group, On: true, MaxRetries: 16, Members: []transport.MemberReport{}, Lag: lag, Topics: []transport.TopicLag{
		{Topic: topic, Filter: "paid", Lag: lag, Queues: []transport.QueueLag{{ID: 0, Max: 3, Lag: lag}, {ID: 1}}},
	}}, report)

	assert.Contains(t, tminus(t, "group", "reset", "--to", "last", group, topic).ends(0), "it was 3 messages behind, and is now 0")
	assert.Contains(t, tminus(t, "group", "reset", "--to", "1h", group, topic).ends(0), "and is now 3")
	assert.Contains(t, tminus(t, "group", "reset", group, topic).fails(2), "--to takes")
	for _, args := range [][]string{{"topic", "show"}, {"group", "show"}, {"message"}, {"forecast"}, {"group", "reset", "--to", "first", group}} {
		tminus(t, append(args, "no-such-name")...).fails(5)
	}

	// This is how the scripts of "tminus completion" ask.
	assert.Contains(t, tminus(t, "__complete", "group", "reset", group, "").ends(0), topic+"\n")
	assert.Contains(t, tminus(t, "__complete", "consume", "--group", "name").ends(0), group+"\n")
}

func TestListsGoOnPastTheirFirstPage(t *testing.T) {
	t.Parallel()
	c, prefix := connect(t, proxied.Nodes[0].Addr()), newName()+"-"
	var futures []*client.Future
	for _, n := range numbers(0, 520) {
		futures = append(futures, c.SendAsync(t.Context(), prefix+n, []byte("x")))
	}
	awaitAll(t, futures)
	topics, err := c.Topics(t.Context())
	require.NoError(t, err)
	var names []string
	for _, topic := range topics {
		if rest, ok := strings.CutPrefix(topic.Name, prefix); ok {
			names = append(names, rest)
		}
	}
	assert.Equal(t, slices.Sorted(slices.Values(numbers(0, 520))), names)
}
