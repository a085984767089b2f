package console

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/transport"
)

func (s scene) testAmend(t *testing.T) {
	const cancel, move = "/api/topics/amended/cancel", "/api/topics/amended/move"
	dropped := s.send(t, "amended", "dropped", client.After(time.Hour))
	s.send(t, "amended", "moved", client.After(time.Hour), client.Keys("k"))

	assert.JSONEq(t, `{"changed": 1}`, s.post(t, cancel, `{"id": %q}`, dropped.ID).body)
	assert.JSONEq(t, `{"changed": 0}`, s.post(t, cancel, `{"id": %q}`, dropped.ID).body)
	s.post(t, move, `{"id": %q, "after": "1s"}`, dropped.ID).failed(t, http.StatusConflict, "cancelled", "has been cancelled")
	s.post(t, cancel, `{"key": "nobody"}`).failed(t, http.StatusNotFound, "not_found", "no such delayed message")

	at := time.Now().Add(5*time.Hour + 15*time.Minute).Truncate(time.Second)
	moved := decoded[struct{ Due time.Time }](t, s.post(t, move, `{"key": "k", "at": %q}`, at.Format(time.RFC3339)))
	assert.WithinDuration(t, at, moved.Due, 0)
	day := decoded[transport.Forecast](t, s.get(t, "/api/forecast?span=day&topic=amended"))
	require.Len(t, day.Buckets, 48)
	assert.EqualValues(t, 1, day.Buckets[10].Count)

	moved = decoded[struct{ Due time.Time }](t, s.post(t, move, `{"key": "k", "after": "1d"}`))
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), moved.Due, time.Hour)

	decoded[struct{}](t, s.post(t, move, `{"key": "k", "after": "0s"}`))
	eventually(t, func(c *assert.CollectT) {
		lives := decoded[[]transport.Life](c, s.get(c, "/api/messages?q=k&topic=amended"))
		require.Len(c, lives, 1)
		assert.Equal(c, transport.StateDelivered, lives[0].State)
	})
	s.post(t, cancel, `{"key": "k"}`).failed(t, http.StatusConflict, "too_late", "has been delivered")
	assert.JSONEq(t, `[]`, s.get(t, "/api/messages?q=nobody").body)
}

// Pages must end within a run of messages that are due at the same time, too.
func (s scene) testPendingPages(t *testing.T) {
	var sent []string
	start := time.Now().Add(time.Hour)
	for _, after := range []time.Duration{0, 1, 1, 1, 1, 1, 2, 3} {
		sent = append(sent, s.send(t, "paged", "x", client.At(start.Add(after*time.Millisecond))).ID)
	}
	for _, limit := range []int{1, 2, 3, 8} {
		var listed []string
		for page := (transport.PendingPage{}); len(listed) == 0 || page.Next != ""; {
			page = decoded[transport.PendingPage](t, s.get(t, fmt.Sprintf("/api/topics/paged/pending?limit=%d&cursor=%s", limit, page.Next)))
			require.Len(t, page.Messages, min(limit, len(sent)-len(listed)))
			for _, m := range page.Messages {
				listed = append(listed, m.ID)
			}
		}
		assert.Equal(t, sent, listed)
	}
	assert.JSONEq(t, `{"count": 8}`, s.get(t, "/api/topics/paged/pending/count").body)
	assert.JSONEq(t, `{"messages": []}`, s.get(t, "/api/topics/paged/pending?key=nobody").body)
}

func (s scene) testContent(t *testing.T) {
	type content struct {
		Text      string
		Base64    []byte
		BodyBytes int
		Truncated bool
	}
	for body, want := range map[string]content{
		"plain":                     {Text: "plain", BodyBytes: 5},
		"\xff\x00":                  {Base64: []byte{0xff, 0}, BodyBytes: 2},
		strings.Repeat("延", 30_000): {Text: strings.Repeat("延", 64<<10/3), BodyBytes: 90_000, Truncated: true},
	} {
		assert.Equal(t, want, decoded[content](t, s.get(t, "/api/topics/content/messages/"+s.send(t, "content", body).ID)))
	}
}

func (s scene) testBadRequests(t *testing.T) {
	for path, part := range map[string]string{
		"/api/forecast?span=week":                  "minute, hour or day",
		"/api/messages?q=+":                        "q is empty",
		"/api/topics/a.b":                          "use only ASCII letters",
		"/api/topics/t/pending?limit=1001":         "from 1 to 1000",
		"/api/topics/t/pending?cursor=5-1x":        "not the next of any page",
		"/api/topics/t/pending?cursor=5--1":        "not the next of any page",
		"/api/groups/g/dead-letters?limit=nothing": "from 1 to 1000",
		"/api/topics/t/pending?kye=a":              `no parameter "kye"; this route takes key, keyPrefix`,
		"/api/topics/t/pending?key=a&key=b":        "key is repeated",
		"/api/topics/t/pending?key=a;tag=b":        "malformed",
		"/api/backup?since=1":                      "this route takes none",
	} {
		s.get(t, path).failed(t, http.StatusBadRequest, "invalid", part)
	}
	const move = "/api/topics/t/move"
	for body, part := range map[string]string{
		``:                                "not one JSON object",
		`{"id": "a", "after": "1s"} {}`:   "something follows",
		`{"id": "a", "delay": "1s"}`:      `unknown field "delay"`,
		`{"after": "1s"}`:                 "either id or key",
		`{"id": "a", "key": "b"}`:         "either id or key",
		`{"id": "a"}`:                     "either after",
		`{"id": "a", "after": "-1s"}`:     "must be a delay",
		`{"id": "a", "at": "in an hour"}`: "parsing time",
	} {
		s.post(t, move, "%s", body).failed(t, http.StatusBadRequest, "invalid", part)
	}
	s.post(t, "/api/groups/g/switch", `{}`).failed(t, http.StatusBadRequest, "invalid", "true or false")
	s.post(t, move, `{"id": %q}`, strings.Repeat("a", 64<<10)).failed(t, http.StatusRequestEntityTooLarge, "invalid", "65536 bytes")
	s.post(t, "/api/topics/t/cancel?dryRun=1", `{"key": "k"}`).failed(t, http.StatusBadRequest, "invalid", "no parameter")
	s.post(t, "/api/topics/t/create", `{"queues": 0}`).failed(t, http.StatusBadRequest, "invalid", "queues")
	s.post(t, "/api/topics/t/max-age", `{}`).failed(t, http.StatusBadRequest, "invalid", "not a duration")
	s.post(t, "/api/groups/g/reset", `{"topic": "t"}`).failed(t, http.StatusBadRequest, "invalid", `"first", "last" or a time`)
	s.post(t, "/api/version-limit", `{}`).failed(t, http.StatusBadRequest, "invalid", "give version")
	s.get(t, move).failed(t, http.StatusMethodNotAllowed, "invalid", "takes POST")
	s.get(t, "/api/nothing").failed(t, http.StatusNotFound, "not_found", "no route")
	s.get(t, "/api/topics/nothing").failed(t, http.StatusNotFound, "not_found", "nothing")
	s.get(t, "/api/groups/nobody").failed(t, http.StatusNotFound, "not_found", "nobody")
}

func (s scene) testOtherSites(t *testing.T) {
	s.send(t, "guarded", "stays", client.After(time.Hour), client.Keys("k"))
	cancel := func(headers ...string) reply {
		return ask(t, http.MethodPost, s.node.URL("/api/topics/guarded/cancel"), `{"key": "k"}`, headers...)
	}
	for header, part := range map[string]string{
		"Sec-Fetch-Site: cross-site":    "another site",
		"Sec-Fetch-Site: same-site":     "another site",
		"Origin: http://elsewhere.test": "another site",
		"Origin: null":                  "another site",
		"Host: elsewhere.test":          "--http-host",
		"Host: localhost.test:80":       "--http-host",
	} {
		cancel(asJSON, header).failed(t, http.StatusForbidden, "forbidden", part)
		s.get(t, "/api/topics", header).failed(t, http.StatusForbidden, "forbidden", part)
		s.get(t, "/api/backup", header).failed(t, http.StatusForbidden, "forbidden", part)
	}
	cancel("Content-Type: text/plain").failed(t, http.StatusUnsupportedMediaType, "invalid", "application/json")
	assert.JSONEq(t, `{"count": 1}`, s.get(t, "/api/topics/guarded/pending/count").body)

	for _, host := range []string{"localhost:1", "[::1]:1", "127.0.0.2", configuredHost, strings.ToUpper(configuredHost) + ".:443"} {
		assert.Equal(t, http.StatusOK, s.get(t, "/api/status", "Host: "+host).status, host)
	}
	for _, path := range []string{"/metrics", "/healthz"} {
		assert.Equal(t, http.StatusOK, s.get(t, path, "Host: discovered.test").status, path)
	}
	linked := s.get(t, "/", "Sec-Fetch-Site: cross-site")
	assert.Equal(t, http.StatusOK, linked.status, "a dashboard may link to the console")
	assert.Contains(t, linked.header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
}

func (s scene) testDocumentedRoutes(t *testing.T) {
	routes := regexp.MustCompile("`(GET|POST) (/api/[^`?]+)").FindAllStringSubmatch(readDoc(t, docs+"api.md"), -1)
	require.NotEmpty(t, routes)
	for _, route := range routes {
		r := ask(t, route[1], s.node.URL(route[2]), "{}", asJSON)
		assert.NotEqual(t, http.StatusMethodNotAllowed, r.status, route[0])
		assert.False(t, strings.Contains(r.body, "there is no route"), route[0])
	}
}
