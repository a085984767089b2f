package usertest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func TestAKeyFindsAllOfItsMessagesInPages(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 4)
	key := client.Keys(topic)
	sendAll(t, c, topic, numbers(0, 30), key, client.After(time.Hour))
	_, err := c.Cancel(t.Context(), topic, client.ByKey(topic))
	require.NoError(t, err)
	sendAll(t, c, topic, numbers(0, 20), key, client.After(time.Hour))
	sendAll(t, c, topic, numbers(0, 70), key)

	states, ids := map[transport.State]int{}, map[string]bool{}
	for page := (transport.LifePage{}); len(ids) == 0 || page.Next != ""; {
		page, err = c.Search(t.Context(), "", topic, page.Next, 25)
		require.NoError(t, err)
		require.Len(t, page.Lives, min(25, 120-len(ids)))
		for _, life := range page.Lives {
			states[life.State]++
			ids[life.ID] = true
		}
	}
	assert.Equal(t, map[transport.State]int{transport.StateCancelled: 30, transport.StatePending: 20, transport.StateDelivered: 70}, states)
	for _, cursor := range []string{"x", "broker-a=x", "broker-a=1-2"} {
		_, err = c.Search(t.Context(), topic, topic, cursor, 0)
		assert.ErrorIs(t, err, client.ErrInvalid, cursor)
	}

	first := tminus(t, "message", "--json", topic)
	assert.Len(t, jsonLines(t, first.ends(0)), transport.DefaultLifePage)
	assert.Contains(t, first.stderr.String(), "--limit 0")
	assert.Len(t, jsonLines(t, tminus(t, "message", "--json", "--limit", "0", topic).ends(0)), 120)
}
