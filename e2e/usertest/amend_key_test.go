package usertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/client"
)

func TestAKeyAnswersForItsLatestMessageThoughThatNeverWaited(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	key, past := client.ByKey("k"), client.At(time.Now().Add(-time.Hour))
	send(t, c, topic, "x", past, client.Keys("k"))
	requireUnamendable(t, c, topic, key, client.ErrTooLate)

	send(t, c, topic, "x", client.After(time.Hour), client.Keys("k"))
	assert.Equal(t, 1, cancel(t, c, topic, key))
	assert.Zero(t, cancel(t, c, topic, key))

	send(t, c, topic, "x", client.After(time.Hour), client.Keys("k"))
	send(t, c, topic, "x", past, client.Replace("k"))
	requireUnamendable(t, c, topic, key, client.ErrTooLate)
}
