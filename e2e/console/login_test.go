package console

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

const secret = "pass:wörd 延"

func TestUsers(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{Nodes: 2})
	root := transport.User{Name: "root", Secret: secret, Rights: transport.Rights{Admin: true}}
	open, err := client.New(cluster.Addrs())
	require.NoError(t, err)
	defer open.Close()
	for group, behind := range map[string]int{"shop-a": 1, "shop-b": 3, "shop-c": 2, "private": 9} {
		scene{cluster: cluster, client: open}.lag(t, group, behind)
	}
	require.NoError(t, open.PutUser(t.Context(), root))
	for _, n := range cluster.Nodes {
		n.Dialer.Credentials.User, n.Dialer.Credentials.Secret = root.Name, root.Secret
	}
	s := sceneOf(t, cluster, client.WithCredentials(root.Name, secret))
	t.Run("the cookie", s.testCookie)
	t.Run("login and logout", s.testLogin)
	t.Run("a user with few rights", s.testFewRights)
}

func basic(user string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+secret))
}

func (s scene) addUser(t *testing.T, name string, rights transport.Rights) {
	require.NoError(t, s.client.PutUser(t.Context(), transport.User{Name: name, Secret: secret, Rights: rights}))
}

func logIn(page *browser.Page, user, secret string) {
	page.Fill("User", user)
	page.Fill("Secret", secret)
	page.Press(browser.Enter)
}

func (s scene) testCookie(t *testing.T) {
	const fromConsole = "Tminus-Console: 1"
	s.addUser(t, "viewer", transport.Rights{Monitor: true})
	login := func(headers ...string) reply {
		return ask(t, http.MethodPost, s.node.URL("/api/login"), "", headers...)
	}
	cookieOf := func(r reply) *http.Cookie {
		cookie, err := http.ParseSetCookie(r.header.Get("Set-Cookie"))
		require.NoError(t, err, r.body)
		return cookie
	}
	given := cookieOf(login(basic("viewer")))
	assert.True(t, given.HttpOnly)
	assert.Equal(t, http.SameSiteStrictMode, given.SameSite)
	assert.False(t, given.Secure, "a browser would not send it back")
	assert.True(t, cookieOf(login(basic("viewer"), "Host: localhost", "Origin: https://localhost")).Secure)

	cookie := "Cookie: " + given.Name + "=" + given.Value
	for _, n := range s.cluster.Nodes {
		assert.JSONEq(t, `{"user": "viewer", "rights": {"monitor": true}}`, ask(t, http.MethodGet, n.URL("/api/session"), "", cookie).body)
	}
	s.get(t, "/api/topics", cookie, "Sec-Fetch-Site: same-site").failed(t, http.StatusForbidden, "forbidden", "another site")
	login(basic("viewer"), "Sec-Fetch-Site: cross-site").failed(t, http.StatusForbidden, "forbidden", "another site")
	assert.Equal(t, http.StatusUnauthorized, login(cookie).status, "a cookie buys no newer one")
	assert.Equal(t, http.StatusUnauthorized, s.get(t, "/api/session", strings.Replace(cookie, "viewer", "root", 1)).status)

	assert.Equal(t, http.StatusOK, s.get(t, "/api/topics", basic("viewer")).status)
	assert.Contains(t, s.get(t, "/api/topics").header.Get("WWW-Authenticate"), "Basic")
	remembered := s.get(t, "/api/topics", basic("viewer"), fromConsole)
	assert.Equal(t, http.StatusUnauthorized, remembered.status, "a secret that the browser remembers must not outlast a logout")
	assert.Empty(t, remembered.header.Get("WWW-Authenticate"))

	require.NoError(t, s.client.PutUser(t.Context(), transport.User{Name: "viewer", Secret: "another secret", Rights: transport.Rights{Monitor: true}}))
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, http.StatusUnauthorized, s.get(c, "/api/session", cookie).status)
	})
}

func (s scene) testLogin(t *testing.T) {
	s.addUser(t, "operator", transport.Rights{Admin: true})
	pending := s.send(t, "guarded", "x", client.After(time.Hour))
	page := s.open(t, "/topics/guarded")
	logIn(page, "operator", "a guess")
	page.See("The user or the secret is wrong.")
	assert.Contains(t, s.node.Log(), "refused a login")
	t.Run("is accessible", func(t *testing.T) { assert.Empty(t, violations(t, page)) })

	logIn(page, "operator", secret)
	page.See("Logged in as operator", pending.ID)
	assert.Empty(t, browser.Eval[string](page, "document.cookie"), "no script can read it")

	// A browser sends a cookie to every port of a host, so this is as behind a balancer.
	page.Go(s.cluster.Others(s.node)[0].URL("/#/topics/guarded"))
	page.Click("Log out")
	page.See("Log in")
	assert.NotContains(t, page.Text(), "guarded")
	page.Go(s.node.URL("/#/topics/guarded"))
	logIn(page, "operator", secret)
	page.Click("Cancel " + pending.ID)
	page.See("Cancel this message?")

	require.NoError(t, s.client.DeleteUser(t.Context(), "operator"))
	page.See("Log in User Secret")
	page.Await("!document.querySelector('dialog')")
	assert.NotContains(t, page.Text(), "does not answer")
}

func (s scene) testFewRights(t *testing.T) {
	s.addUser(t, "shop", transport.Rights{Send: []string{"shop-*"}, Consume: []string{"catalogue"}, Groups: []string{"shop-*"}})
	own := s.send(t, "shop-a", "its body", client.After(time.Hour), client.Keys("shared"))
	s.send(t, "catalogue", "x", client.After(time.Hour))
	s.send(t, "private", "x", client.After(time.Hour), client.Keys("shared"))
	for _, topic := range []string{"shop-a", "private"} {
		_, err := s.client.AddSchedule(t.Context(), client.Schedule{Name: topic + "-daily", Topic: topic, Every: client.Every(24 * time.Hour), Body: []byte("x")})
		require.NoError(t, err)
	}

	page := s.open(t, "/")
	logIn(page, "shop", secret)
	for _, visit := range []struct {
		address       string
		shown, absent []string
	}{
		{"/", []string{"Pending in your topics 2", "Largest lag 3 in shop-b; 2 more behind"}, []string{"Lateness"}},
		{"/topics", []string{"Your topics", "catalogue", "shop-a"}, []string{"New topic"}},
		{"/topics/shop-a", []string{"Send a message", "Move Cancel"}, []string{"Pause"}},
		{"/topics/catalogue", []string{"Pending 1", "1 B"}, []string{"Send a message", "Cancel"}},
		{"/groups", []string{"shop-c"}, []string{"New webhook"}},
		{"/groups/shop-b", []string{"Lag 3"}, []string{"Reset", "Switch off"}},
		{"/dead-letters", []string{"No group has a dead letter."}, nil},
		{"/schedules", []string{"shop-a-daily"}, nil},
		{"/messages?q=shared", []string{own.ID}, []string{"content"}},
		{"/cluster", []string{"Active version"}, []string{"Hold at", "disk"}},
	} {
		s.visit(page, visit.address, visit.shown...)
		for _, text := range append(visit.absent, "private", "may not") {
			assert.NotContains(t, page.Text(), text, visit.address)
		}
	}
	s.visit(page, "/topics/private", `The user "shop" may not see the topic "private"`)
}
