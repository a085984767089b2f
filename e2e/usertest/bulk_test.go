package usertest

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
)

func TestABulkChangeAsksFirstAndReportsItsCounts(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	at := nextYear().UTC().Truncate(time.Minute)
	send(t, c, topic, "x", client.At(at), client.Keys("a/1"), client.Tag("mail"))
	send(t, c, topic, "x", client.Level(6), client.Keys("other", "a/2"))
	kept := send(t, c, topic, "x", client.At(at), client.Keys("b/1"), client.Tag("mail"))

	unanswered := tminus(t, "pending", "cancel", "--key-prefix", "a/", topic)
	unanswered.ends(1)
	assert.Contains(t, unanswered.stderr.String(), "Cancel 2 pending messages of "+topic+"? [y/N] tminus: nothing was changed")
	for range 2 {
		assert.Equal(t, "moved 2 messages; too late for 0\n",
			tminus(t, "pending", "move", "--tag", "mail", "--by", "-1d", "--bulk-id", "once", "--yes", topic).ends(0))
	}
	assert.Equal(t, "cancelled 2 messages; too late for 0\n", tminus(t, "pending", "cancel", "--key-prefix", "a/", topic).input("y\n").ends(0))
	assert.Equal(t, at.Add(-24*time.Hour).Format("2006-01-02T15:04:05.000Z")+"  "+kept.ID+"  tag=mail  keys=b/1\n", tminus(t, "pending", "list", topic).ends(0))

	for want, args := range map[string][]string{
		"--key-prefix is empty": {"pending", "cancel", "--key-prefix", "", "--yes", topic},
		"either --all or":       {"pending", "move", "--by", "1h", "--yes", topic},
		"takes no ID":           {"pending", "cancel", "--all", topic, kept.ID},
		"exactly one of":        {"pending", "move", "--all", "--by", "1h", "--now", topic},
	} {
		assert.Contains(t, tminus(t, args...).fails(2), want)
	}
}

func TestABulkShiftSurvivesAFailover(t *testing.T) {
	t.Parallel()
	const topic, batches, perBatch = "orders", 11, 2000 // more than a page of a count
	cluster := rig.Start(t, rig.Options{})
	c, at := connect(t, cluster.Addrs()...), nextYear().Truncate(time.Second)
	for range batches {
		var batch client.Batch
		for i := range perBatch {
			batch.Add([]byte("x"), client.At(at), client.Keys("a/"+strconv.Itoa(i)))
		}
		sendBatch(t, c, topic, &batch)
	}
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	shift := tminus(t, "pending", "move", "--server", cluster.Others(leader)[0].Addr(), "--all", "--by", "1h", "--yes", topic).start()
	eventually(t, "the shift begins", func() bool {
		moved, err := c.CountPending(t.Context(), topic, client.PendingQuery{From: at.Add(time.Hour)})
		return err == nil && moved > 0
	})
	leader.Kill()

	assert.Equal(t, "moved 22000 messages; too late for 0\n", shift.ends(0))
	once, err := c.CountPending(t.Context(), topic, client.PendingQuery{KeyPrefix: "a/", From: at.Add(time.Hour), Until: at.Add(time.Hour + time.Second)})
	require.NoError(t, err)
	assert.EqualValues(t, batches*perBatch, once)
}

func TestAnExportOfAllTopicsIsReadBackBySend(t *testing.T) {
	t.Parallel()
	c, first := withTopic(t, 1)
	second, copies, tag := newName(), newName(), newName()
	at := nextYear().Truncate(time.Millisecond)
	send(t, c, first, "\xff", client.At(at.Add(time.Hour)), client.Tag(tag))
	send(t, c, second, "héllo", client.At(at), client.Tag(tag), client.Keys("k", "l"), client.Property("by", "ada"))
	send(t, c, second, "untagged", client.At(at))
	assert.Regexp(t, `\A.*topic=`+second+`.*\n.*topic=`+first+`.*\n\z`, tminus(t, "pending", "list", "--tag", tag).ends(0))

	tminus(t, "send", "--json", copies).input(tminus(t, "pending", "export", "--tag", tag).ends(0)).ends(0)
	lines := jsonLines(t, tminus(t, "pending", "export", copies).ends(0))
	require.Len(t, lines, 2)
	assert.Equal(t, []line{
		{ID: lines[0].ID, Body: "héllo", Tag: tag, Keys: []string{"k", "l"}, Properties: map[string]string{"by": "ada"}},
		{ID: lines[1].ID, BodyBase64: "/w==", Tag: tag},
	}, lines)
	copied, err := c.LookupPending(t.Context(), copies, lines[0].ID)
	require.NoError(t, err)
	assert.WithinDuration(t, at, copied.Due, 0)
}
