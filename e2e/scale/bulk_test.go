package scale

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestPausesAndBulkChangesCoverEveryGroup(t *testing.T) {
	t.Parallel()
	const topic, path, ok = "orders", "/api/topics/orders", http.StatusOK
	a := rig.Start(t, rig.Options{Nodes: 1})
	c, n := connect(t, a), a.Nodes[0]
	require.NoError(t, c.CreateTopic(t.Context(), topic, 1))
	askAPI[struct{}](t, n, path+"/pause", `{"paused": true}`, ok)
	askAPI[struct{}](t, n, path+"/release-rate", `{"perSecond": 50}`, ok)

	b := addGroup(t, a, rig.Options{Nodes: 1})
	awaitRoutes(t, topic, []string{nameA, nameB}, a, b)
	c = connect(t, a)
	for _, broker := range []string{nameA, nameB} {
		place := keyOn(t, c, topic, broker)
		send(t, c, topic, "x", client.After(time.Hour), client.Keys("a/"+broker), place)
		send(t, c, topic, "x", client.After(time.Hour), client.Keys("b/"+broker), place)
	}
	eventually(t, func(collect *assert.CollectT) {
		lives := askAPI[[]transport.Life](t, n, "/api/messages?q=a/"+nameB, "", ok)
		require.Len(collect, lives, 1)
		assert.Equal(collect, transport.HoldPaused, lives[0].Hold, "the new group adopts the pause")
	})
	assert.EqualValues(t, 50, askAPI[transport.TopicReport](t, n, path, "", ok).ReleaseRate)
	assert.Len(t, askAPI[transport.PendingPage](t, n, "/api/pending?keyPrefix=a/", "", ok).Messages, 2)

	for _, unclear := range []string{`{"cancel": true}`, `{"cancel": true, "keyPrefix": ""}`, `{"all": true}`, `{"all": true, "cancel": true, "by": "1h"}`} {
		askAPI[struct{}](t, n, path+"/bulk-changes", unclear, http.StatusBadRequest)
	}
	askAPI[struct{}](t, n, path+"/bulk-changes/missing", "", http.StatusNotFound)
	change := askAPI[transport.BulkChange](t, n, path+"/bulk-changes", `{"cancel": true, "keyPrefix": "a/"}`, ok)
	eventually(t, func(collect *assert.CollectT) {
		assert.Equal(collect, transport.BulkChange{ID: change.ID, Done: true, Changed: 2}, askAPI[transport.BulkChange](t, n, path+"/bulk-changes/"+change.ID, "", ok))
	})
	assert.Zero(t, askAPI[transport.PendingPage](t, n, path+"/pending/count?keyPrefix=a/", "", ok).Count)

	change, err := c.MoveAll(t.Context(), topic, client.PendingQuery{KeyPrefix: "b/"}, client.After(0))
	require.NoError(t, err)
	assert.EqualValues(t, 2, change.Changed)
}
