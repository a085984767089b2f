package usertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tminusmq/tminus/client"
)

func TestAPausedTopicSaysWhyItsMessagesWaitAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	tminus(t, "topic", "pause", topic).ends(0)
	tminus(t, "topic", "rate", topic, "100").ends(0)
	assert.Contains(t, tminus(t, "topic", "rate", topic, "0").fails(2), `or "none"`)
	first := send(t, c, topic, "first", client.After(time.Millisecond))
	send(t, c, topic, "second", client.Level(1))
	last := send(t, c, topic, "third", client.Level(1))
	other := newName()
	awaitDelivery(t, c, other, send(t, c, other, "x", client.Level(1)).ID)

	assert.Empty(t, stored(t, shared, topic))
	assert.Contains(t, tminus(t, "message", "--topic", topic, first.ID).ends(0), "because its topic is paused")
	assert.Regexp(t, `releases +paused\nrelease rate +at most 100 a second\n`, tminus(t, "topic", "show", topic).ends(0))

	tminus(t, "topic", "resume", topic).ends(0)
	awaitDelivery(t, c, topic, last.ID)
	assert.Equal(t, []string{"first", "second", "third"}, stored(t, shared, topic))
}
