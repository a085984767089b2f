package httpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/openapi"
	"github.com/tminusmq/tminus/internal/rig"
)

// api is one node's HTTP port.
type api struct {
	t        *testing.T
	node     *rig.Node
	document *openapi.Document
	header   http.Header // of each request
}

func connect(t *testing.T, n *rig.Node) api {
	a := api{t: t, node: n, header: http.Header{"Content-Type": {openapi.JSON}}}
	_, text := a.exchange(http.MethodGet, "/api/openapi.yaml", "")
	var err error
	a.document, err = openapi.Parse(text)
	require.NoError(t, err)
	return a
}

func (a api) in(t *testing.T) api {
	a.t = t
	return a
}

func (a api) with(name, value string) api {
	a.header = a.header.Clone()
	a.header.Set(name, value)
	return a
}

func (a api) goClient(options ...client.Option) *client.Client {
	quiet := client.WithLogger(slog.New(slog.DiscardHandler)) // handlers fail on purpose
	c, err := client.New([]string{a.node.Addr()}, append(options, quiet)...)
	require.NoError(a.t, err)
	a.t.Cleanup(c.Close)
	return c
}

func (a api) exchange(method, path, body string) (status int, reply []byte) {
	request, err := http.NewRequestWithContext(a.t.Context(), method, a.node.URL(path), strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header = a.header
	response, err := http.DefaultClient.Do(request)
	require.NoError(a.t, err)
	reply, err = io.ReadAll(response.Body)
	require.NoError(a.t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, bytes.TrimSpace(reply)
}

var wildcard = regexp.MustCompile(`{\w+}`)

func (a api) operation(method, path string) openapi.Operation {
	path, _, _ = strings.Cut(path, "?")
	for pattern, methods := range a.document.Paths {
		op, found := methods[strings.ToLower(method)]
		if found && regexp.MustCompile("^"+wildcard.ReplaceAllString(pattern, "[^/]+")+"$").MatchString(path) {
			return op
		}
	}
	require.FailNow(a.t, "the document lacks "+method+" "+path)
	return openapi.Operation{}
}

// call posts a body or, if that is empty, gets. It must succeed.
func call[Reply any](a api, path, body string) (reply Reply) {
	a.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
		require.NoError(a.t, a.document.Check(a.operation(method, path).RequestBody.Content[openapi.JSON].Schema, []byte(body)), path)
	}
	status, text := a.exchange(method, path, body)
	require.Equal(a.t, http.StatusOK, status, "%s: %s", path, text)
	require.NoError(a.t, a.document.Check(a.operation(method, path).Responses["200"].Content[openapi.JSON].Schema, text), path)
	require.NoError(a.t, json.Unmarshal(text, &reply))
	return reply
}

func (a api) post(path, format string, args ...any) string {
	a.t.Helper()
	return string(call[json.RawMessage](a, path, fmt.Sprintf(format, args...)))
}

func (a api) refuses(path, body string, status int, cause string) {
	a.t.Helper()
	got, text := a.exchange(http.MethodPost, path, body)
	require.NoError(a.t, a.document.Check(a.document.Components.Responses["Failure"].Content[openapi.JSON].Schema, text), "%s", text)
	var failure struct{ Message string }
	require.NoError(a.t, json.Unmarshal(text, &failure))
	assert.Equal(a.t, status, got, failure.Message)
	assert.Contains(a.t, failure.Message, cause)
}

type sent struct {
	Broker   string
	Replaced int
	Messages []struct {
		ID  string
		Due time.Time
	}
}

func (a api) send(topic, format string, args ...any) sent {
	a.t.Helper()
	return call[sent](a, "/api/topics/"+topic+"/messages", fmt.Sprintf(format, args...))
}

type message struct {
	ID, Body, Tag, Receipt string
	BodyBase64             []byte
	Keys                   []string
	Properties             map[string]string
	Due                    time.Time
	Attempt                int
}

func (a api) poll(topic, body string) []message {
	a.t.Helper()
	return call[struct{ Messages []message }](a, "/api/topics/"+topic+"/receive", body).Messages
}

// receive waits for so many messages, for a group that has the topic's name.
func (a api) receive(topic string, count int) (all []message) {
	a.t.Helper()
	for len(all) < count {
		more := a.poll(topic, fmt.Sprintf(`{"group": %q, "wait": "20s", "invisible": "1h", "max": %d}`, topic, count-len(all)))
		require.NotEmpty(a.t, more, "only %d of %d messages came", len(all), count)
		all = append(all, more...)
	}
	return all
}

func (a api) pending(topic string) int {
	a.t.Helper()
	return call[struct{ Count int }](a, "/api/topics/"+topic+"/pending/count", "").Count
}

func (a api) eventually(what string, holds func() bool) {
	a.t.Helper()
	for deadline := time.Now().Add(rig.WaitLimit); !holds(); time.Sleep(20 * time.Millisecond) {
		require.True(a.t, time.Now().Before(deadline), "waited in vain for "+what)
	}
}
