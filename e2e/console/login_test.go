package console

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/internal/rig"
)

func TestABrowserLogsInOnce(t *testing.T) {
	program := need(t, browser.Programs...)
	keys := rig.MakeKeys(t)
	admin := keys.Admin.Credentials
	cluster := rig.Start(t, rig.Options{Nodes: 1, Customize: func(n *rig.Node) {
		n.Args, n.Dialer.Credentials = []string{"--admin-secret-file", keys.File("admin.secret")}, admin
	}})
	c, err := client.New(cluster.Addrs(), client.WithCredentials(admin.User, string(admin.Secret)))
	require.NoError(t, err)
	defer c.Close()
	s := scene{cluster: cluster, client: c, node: cluster.Nodes[0], browser: browser.Start(t, program)}
	pending := s.send(t, "guarded", "x", client.After(time.Hour))

	// The prompt is no part of the page. A name and secret in the address answer it as typing would.
	answer := func(secret string) *browser.Page {
		address, err := url.Parse(s.node.URL("/api/topics"))
		require.NoError(t, err)
		address.User = url.UserPassword(admin.User, secret)
		return s.browser.Open(t, address.String())
	}
	refused := answer("a guess")
	refused.Await("location.href !== 'about:blank' && document.readyState === 'complete'")
	assert.NotContains(t, browser.Eval[string](refused, "document.body.innerText"), "guarded")
	assert.Contains(t, s.node.Log(), "refused a login")

	answer(string(admin.Secret)).See("guarded")
	page := s.open(t, "/topics/guarded")
	page.Click("Cancel " + pending.ID)
	page.Click("Cancel the message")
	page.See("Cancelled. It will not be delivered.")
}
