package usertest

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func giveUp(context.Context, *client.Message) error { return client.ErrGiveUp }

func awaitLetters(t *testing.T, c *client.Client, group string, count int) (letters []transport.DeadLetter) {
	t.Helper()
	eventually(t, "the dead letters arrive", func() bool {
		page, _ := c.DeadLetters(t.Context(), group, "", 0)
		letters = page.Letters
		return len(letters) >= count
	})
	require.Len(t, letters, count)
	return letters
}

func TestADeadLetterGoesBackOnceToItsGroupAloneWithFreshRetries(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group, bystander, in := newName(), newName(), new(inbox)
	id := send(t, c, topic, "poison", client.Keys("k"), client.Property("by", "ada")).ID
	receive(t, c, topic, bystander, 1)
	var fixed atomic.Bool
	consume(t, c, topic, group, in.then(func(context.Context, *client.Message) error {
		if fixed.Load() {
			return nil
		}
		return assert.AnError
	}), client.MaxRetries(1))

	first := awaitLetters(t, c, group, 1)[0]
	assert.Equal(t, transport.DeadLetter{ID: id, OffsetID: first.OffsetID, Topic: topic, Keys: []string{"k"}, BodyBytes: 6, Failures: 2, Died: first.Died}, first)
	assert.Equal(t, first.Died, awaitFate(t, c, id, group, transport.FateDead).Died)
	assert.Equal(t, topic, lifeOf(t, c, "", first.OffsetID).Topic, "a letter's offset id leads to its original")

	var operators errgroup.Group
	for range 4 {
		operators.Go(func() error {
			_, err := c.Resend(t.Context(), group, first.OffsetID)
			return err
		})
	}
	require.NoError(t, operators.Wait())
	letters := awaitLetters(t, c, group, 2)
	assert.Zero(t, letters[0].Resent, "it has died again, which makes a new letter")
	assert.NotZero(t, letters[1].Resent)

	fixed.Store(true)
	for _, step := range []struct {
		id   string
		sent bool
	}{{first.OffsetID, false}, {id, true}, {id, false}, {first.OffsetID, false}} {
		sent, err := c.Resend(t.Context(), group, step.id)
		require.NoError(t, err)
		assert.Equal(t, step.sent, sent)
	}
	final := awaitFate(t, c, id, group, transport.FateConsumed)
	assert.Equal(t, awaitLetters(t, c, group, 2)[0].Resent, final.Resent)
	assert.Zero(t, final.Failures)

	var retries []int
	for _, m := range in.all() {
		retries = append(retries, m.Retries)
		assert.Equal(t, []string{id, topic, "poison"}, []string{m.ID, m.Topic, string(m.Body)})
		assert.Equal(t, map[string]string{"by": "ada"}, m.Properties)
	}
	assert.Equal(t, []int{0, 1, 0, 1, 0}, retries)
	assert.Len(t, stored(t, shared, topic), 1)
	assert.Empty(t, stored(t, shared, transport.RetryPrefix+bystander))

	_, err := c.Resend(t.Context(), bystander, first.OffsetID)
	assert.ErrorIs(t, err, client.ErrNotFound, "a letter is its own group's")
}

func TestDeadLettersComeInPagesAndTheCommandsSendThemAgain(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group := newName()
	sendAll(t, c, topic, numbers(0, 5), client.Keys("\x1b[2J"))
	stop := consume(t, c, topic, group, giveUp)
	letters := awaitLetters(t, c, group, 5)
	stop()

	var paged []transport.DeadLetter
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		page, err := c.DeadLetters(t.Context(), group, cursor, 2)
		require.NoError(t, err)
		require.Len(t, page.Letters, min(2, 5-2*pages))
		paged, cursor = append(paged, page.Letters...), page.Next
	}
	assert.Equal(t, letters, paged)
	for cursor, limit := range map[string]int{"nonsense": 1, "": 1001} {
		_, err := c.DeadLetters(t.Context(), group, cursor, limit)
		assert.ErrorIs(t, err, client.ErrInvalid)
	}

	newest := letters[0].ID
	assert.Regexp(t, group+` +dead-lettered +1 +since `, tminus(t, "message", newest).ends(0))
	assert.Equal(t, "sent "+newest+" to "+group+" again\n", tminus(t, "deadletter", "resend", group, newest).ends(0))
	assert.Equal(t, "already sent", jsonLines(t, tminus(t, "deadletter", "resend", "--json", group, newest).ends(0))[0].Outcome)
	assert.Regexp(t, `\ADIED +ID +TOPIC +FAILURES +SENT AGAIN +LABELS\n\S+ +`+newest+` +`+topic+` +1 +20\S+ +keys=\\x1b\[2J\n.* 1 +- +keys=.*\n\z`,
		tminus(t, "deadletter", "list", "--limit", "2", group).ends(0))
	assert.Equal(t, 4, strings.Count(tminus(t, "deadletter", "resend", "--all", group).ends(0), "sent "))
	assert.Empty(t, tminus(t, "deadletter", "resend", "--all", group).ends(0))
	assert.ElementsMatch(t, numbers(0, 5), stored(t, shared, transport.RetryPrefix+group))
	assert.Regexp(t, group+` +waiting +0 +no running member.*was sent again at`, tminus(t, "message", newest).ends(0))

	assert.Contains(t, tminus(t, "deadletter", "resend", group, "nothing").fails(5), "no dead letter with the id")
	assert.Contains(t, tminus(t, "deadletter", "resend", group).fails(2), "either IDs or --all")
	tminus(t, "deadletter", "list", newName()).fails(5)

	tminus(t, "group", "delete", group).ends(0)
	_, err := c.Topic(t.Context(), transport.DeadLetterPrefix+group)
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func TestDeadLettersAreDeletedOneByOneOrAllAtOnce(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group := newName()
	sendAll(t, c, topic, numbers(0, 5))
	consume(t, c, topic, group, giveUp)
	letters := awaitLetters(t, c, group, 5)

	tminus(t, "deadletter", "delete", group).ends(2)
	tminus(t, "deadletter", "delete", group, letters[1].ID, letters[2].OffsetID, letters[4].ID).ends(0)
	tminus(t, "deadletter", "delete", group, letters[1].ID).ends(5)
	_, err := c.Resend(t.Context(), group, letters[2].OffsetID)
	assert.ErrorIs(t, err, client.ErrNotFound)
	assert.Equal(t, "an operator deleted its dead letter", awaitFate(t, c, letters[1].ID, group, transport.FateDropped).Detail)
	first, err := c.DeadLetters(t.Context(), group, "", 1)
	require.NoError(t, err)
	second, err := c.DeadLetters(t.Context(), group, first.Next, 1)
	require.NoError(t, err)
	assert.Equal(t, []transport.DeadLetter{letters[0], letters[3]}, append(first.Letters, second.Letters...))
	assert.Empty(t, second.Next)
	report, err := c.Group(t.Context(), group)
	require.NoError(t, err)
	assert.EqualValues(t, 2, report.DeadLetters)

	sendAll(t, c, topic, numbers(0, 1100)) // more than one request deletes
	eventually(t, "all are dead letters", func() bool {
		report, err := c.Group(t.Context(), group)
		return err == nil && report.DeadLetters == 1102
	})
	assert.Contains(t, tminus(t, "deadletter", "delete", "--all", group).ends(0), "deleted 1102 dead letters")
	awaitLetters(t, c, group, 0)
	tminus(t, "deadletter", "delete", "--all", newName()).ends(5)
}
