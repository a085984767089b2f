package scale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// askAPI posts a body or, if that is empty, gets. It requires a reply with a status.
func askAPI[Reply any](t *testing.T, n *rig.Node, path, body string, status int) (reply Reply) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, n.URL(path), strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.Equal(t, status, response.StatusCode, path)
	require.NoError(t, json.NewDecoder(response.Body).Decode(&reply))
	return reply
}

func TestTheAPICoversEveryGroup(t *testing.T) {
	t.Parallel()
	const topic, group, ok = "orders", "billing", http.StatusOK
	a := rig.Start(t, rig.Options{Nodes: 1})
	b := addGroup(t, a, rig.Options{})
	c, n := connect(t, a), a.Nodes[0]
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	places := []client.SendOption{keyOn(t, c, topic, nameA), keyOn(t, c, topic, nameB)}
	var sent []client.Receipt
	for i := range 4 {
		sent = append(sent, send(t, c, topic, fmt.Sprint(i), client.After(time.Duration(i+1)*time.Hour), client.Keys("k"), places[i%2]))
	}
	type changed struct{ Changed int }
	type failure struct{ Code string }

	t.Run("reports", func(t *testing.T) {
		status := askAPI[transport.Status](t, n, "/api/status", "", ok)
		assert.Len(t, status.Nodes, len(a.Nodes)+len(b.Nodes))
		assert.EqualValues(t, len(sent), status.Timers.Pending)
		queues := askAPI[transport.TopicReport](t, n, "/api/topics/orders", "", ok).Queues
		require.Len(t, queues, 2)
		assert.Equal(t, both, []string{queues[0].Broker, queues[1].Broker})
		assert.Len(t, askAPI[[]transport.Life](t, n, "/api/messages?q=k", "", ok), len(sent))
		assert.Equal(t, "1", askAPI[struct{ Text string }](t, n, "/api/topics/orders/messages/"+sent[1].OffsetID, "", ok).Text)
	})
	t.Run("pending messages", func(t *testing.T) {
		var page transport.PendingPage
		for _, want := range sent {
			page = askAPI[transport.PendingPage](t, n, "/api/topics/orders/pending?limit=1&cursor="+page.Next, "", ok)
			require.Len(t, page.Messages, 1)
			assert.Equal(t, want.ID, page.Messages[0].ID)
		}
		assert.Empty(t, page.Next)
		assert.Equal(t, len(sent), askAPI[changed](t, n, "/api/topics/orders/move", `{"key": "k", "after": "1h"}`, ok).Changed)
	})
	t.Run("dead letters", func(t *testing.T) {
		for _, place := range places {
			send(t, c, topic, "fails", place)
		}
		stop := consume(t, c, topic, group, func(context.Context, *client.Message) error { return client.ErrGiveUp })
		eventually(t, func(collect *assert.CollectT) {
			report, err := c.Group(t.Context(), group)
			require.NoError(collect, err)
			assert.GreaterOrEqual(collect, report.DeadLetters, int64(len(places)))
			assert.Zero(collect, report.Behind)
		})
		stop()
		var page transport.DeadLetterPage
		for range places {
			page = askAPI[transport.DeadLetterPage](t, n, "/api/groups/billing/dead-letters?limit=1&cursor="+url.QueryEscape(page.Next), "", ok)
			require.Len(t, page.Letters, 1)
			letter := fmt.Sprintf(`{"id": %q}`, page.Letters[0].OffsetID)
			assert.True(t, askAPI[struct{ Sent bool }](t, n, "/api/groups/billing/resend", letter, ok).Sent)
		}
		askAPI[struct{}](t, n, "/api/groups/billing/switch", `{"on": false}`, ok)
		assert.False(t, askAPI[transport.GroupReport](t, b.Nodes[0], "/api/groups/billing", "", ok).On)
	})
	t.Run("a group is down", func(t *testing.T) {
		b.Kill()
		awaitRoutes(t, topic, []string{nameA}, a)
		assert.Contains(t, askAPI[transport.Status](t, n, "/api/status", "", ok).Warnings, nameB+": no leader answers, so its messages are not counted")
		assert.Equal(t, "unavailable", askAPI[failure](t, n, "/api/topics/orders/messages/"+sent[1].OffsetID, "", http.StatusServiceUnavailable).Code)

		const cancel = "/api/topics/orders/cancel"
		assert.Equal(t, "unavailable", askAPI[failure](t, n, cancel, fmt.Sprintf(`{"id": %q}`, sent[1].ID), http.StatusServiceUnavailable).Code)
		assert.Equal(t, "unknown", askAPI[failure](t, n, cancel, `{"key": "k"}`, http.StatusGatewayTimeout).Code)
	})
}
