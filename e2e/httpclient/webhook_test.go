package httpclient

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

// verifyingTarget is a server on loopback that checks signatures, and counts the messages that it accepts.
func verifyingTarget(t *testing.T, secret transport.Secret) (url string, accepted *atomic.Int32) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(secret), "whsec_"))
	require.NoError(t, err)
	accepted = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("webhook-signature"))
		assert.Contains(t, string(body), `"body":"signed"`)
		accepted.Add(1)
	}))
	t.Cleanup(server.Close)
	return server.URL, accepted
}

func testWebhookAcrossGroups(p pair) {
	t, secret := p[0].t, transport.NewWebhookSecret()
	url, accepted := verifyingTarget(t, secret)
	p.createTopic("posted")
	assert.JSONEq(t, `{}`, p[0].post("/api/groups/posted/webhook", `{"topic": "posted", "url": %q, "secret": %q}`, url+"/token", string(secret)))
	count := p.sendToBoth("posted", `{"body": "signed", "after": "50ms"`)
	p[0].eventually("every message", func() bool { return int(accepted.Load()) >= count })

	report := func() transport.GroupReport { return call[transport.GroupReport](p[1], "/api/groups/posted", "") }
	p[0].eventually("the acknowledgements", func() bool { return report().Behind == 0 })
	assert.Equal(t, &transport.WebhookReport{Topic: "posted", Origin: url, TimeoutMillis: 15_000, Concurrency: 8}, report().Webhook)
	assert.Contains(t, p[0].post("/api/groups/posted/webhook", `{"topic": "posted", "url": %q}`, url), `"secret":"whsec_`)
	p[1].post("/api/groups/posted/webhook/remove", `{}`)
	assert.Nil(t, report().Webhook)
}
