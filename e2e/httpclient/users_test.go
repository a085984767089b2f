package httpclient

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestUsers(t *testing.T) {
	t.Parallel()
	const secret = "a secret of some length"
	stranger := connect(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0])
	require.NoError(t, stranger.goClient().PutUser(t.Context(), transport.User{Name: "root", Secret: secret, Rights: transport.Rights{Admin: true}}))
	admin := stranger.goClient(client.WithCredentials("root", secret))
	orders := []string{"orders"}
	require.NoError(t, admin.PutUser(t.Context(), transport.User{Name: "shop", Secret: secret, Rights: transport.Rights{Send: orders, Consume: orders, Groups: orders}}))
	shop := stranger.with("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("shop:"+secret)))

	webhook := transport.Webhook{Topic: "orders", Secret: transport.NewWebhookSecret()}
	url, accepted := verifyingTarget(t, webhook.Secret)
	webhook.URL = url
	require.NoError(t, admin.SetWebhook(t.Context(), "posted", webhook))

	shop.send("orders", `{"body": "signed"}`)
	receipt := shop.receive("orders", 1)[0].Receipt
	for path, body := range map[string]string{
		"/api/topics/other/messages":        `{"body": "x"}`,
		"/api/topics/other/receive":         `{"group": "orders"}`,
		"/api/topics/orders/receive":        `{"group": "other"}`,
		"/api/groups/other/ack":             fmt.Sprintf(`{"receipts": [%q]}`, receipt),
		"/api/groups/other/retry":           fmt.Sprintf(`{"receipt": %q}`, receipt),
		"/api/groups/orders/policy":         `{"attempts": 1}`,
		"/api/groups/orders/webhook":        fmt.Sprintf(`{"topic": "orders", "url": %q}`, url),
		"/api/groups/posted/webhook/remove": `{}`,
	} {
		stranger.refuses(path, body, http.StatusUnauthorized, "log in")
		shop.refuses(path, body, http.StatusForbidden, "access denied")
	}
	assert.JSONEq(t, `{"acknowledged": 1, "stale": []}`, shop.post("/api/groups/orders/ack", `{"receipts": [%q]}`, receipt))
	shop.eventually("the webhook", func() bool { return accepted.Load() > 0 })
	assert.NoError(t, admin.RemoveWebhook(t.Context(), "posted"))
}
