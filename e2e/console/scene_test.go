package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// configuredHost is a name that the nodes are told to answer to.
const configuredHost = "console.test"

// scene is a cluster, and a client that plays the application.
type scene struct {
	cluster *rig.Cluster
	client  *client.Client
	browser *browser.Browser // nil if none is installed
	node    *rig.Node        // whose HTTP port is used: one that began as a follower, if there is any
}

func newScene(t *testing.T, conf string) scene {
	cluster := rig.Start(t, rig.Options{Conf: conf, Customize: func(n *rig.Node) { n.Args = []string{"--http-host", configuredHost} }})
	return sceneOf(t, cluster)
}

func sceneOf(t testing.TB, cluster *rig.Cluster, options ...client.Option) scene {
	c, err := client.New(cluster.Addrs(), append(options, client.WithLogger(slog.New(slog.DiscardHandler)))...) // handlers fail on purpose
	require.NoError(t, err)
	t.Cleanup(c.Close)
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	s := scene{cluster: cluster, client: c, node: append(cluster.Others(leader), leader)[0]}
	if program := find(browser.Programs...); program != "" {
		s.browser = browser.Start(t, program)
	}
	return s
}

// open shows the console at an address such as /topics.
func (s scene) open(t testing.TB, address string) *browser.Page {
	need(t, browser.Programs...)
	return s.browser.Open(t, s.node.URL("/#"+address))
}

// find returns the path of the first of some programs that is installed, or "".
func find(programs ...string) string {
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	return ""
}

// need is like find, but ends the test if there is none.
func need(t testing.TB, programs ...string) string {
	path := find(programs...)
	if path == "" && os.Getenv("CI") != "" {
		t.Fatal("CI must install one of", programs)
	} else if path == "" {
		t.Skip("this test needs one of", programs)
	}
	return path
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, rig.WaitLimit, 50*time.Millisecond)
}

func (s scene) send(t *testing.T, topic, body string, options ...client.SendOption) client.Receipt {
	t.Helper()
	receipt, err := s.client.Send(t.Context(), topic, []byte(body), options...)
	require.NoError(t, err)
	return receipt
}

// consume runs a member of a group until stop is called, or the test ends.
func (s scene) consume(t *testing.T, topic, group string, handle func(*client.Message) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var member sync.WaitGroup
	member.Go(func() {
		err := s.client.Consume(ctx, topic, group, func(_ context.Context, m *client.Message) error { return handle(m) })
		if !errors.Is(err, context.Canceled) {
			assert.NoError(t, err)
		}
	})
	stop = func() {
		cancel()
		member.Wait()
	}
	t.Cleanup(stop)
	eventually(t, func(c *assert.CollectT) {
		g, err := s.client.Group(t.Context(), group)
		require.NoError(c, err)
		assert.NotEmpty(c, g.Members)
	})
	return stop
}

// abandon makes a group that has committed its start in a topic, and has left.
func (s scene) abandon(t *testing.T, topic, group string) {
	stop := s.consume(t, topic, group, accept)
	defer stop()
	eventually(t, func(c *assert.CollectT) {
		_, err := s.cluster.CommittedOffset(t.Context(), group, remoting.QueueHeader{Topic: topic})
		assert.NoError(c, err)
	})
}

// lag makes a group that is so many messages behind in a topic of its own name.
func (s scene) lag(t *testing.T, name string, messages int) {
	require.NoError(t, s.client.CreateTopic(t.Context(), name, 1))
	s.abandon(t, name, name)
	for range messages {
		s.send(t, name, "unread")
	}
}

func accept(*client.Message) error { return nil }
func giveUp(*client.Message) error { return client.ErrGiveUp }

// reply is what a node has answered.
type reply struct {
	status int
	header http.Header
	body   string
}

// ask makes an HTTP request. Each header is "Name: value".
func ask(t require.TestingT, method, url, body string, headers ...string) reply {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	response, err := (&http.Client{Timeout: rig.WaitLimit}).Do(request)
	require.NoError(t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	return reply{response.StatusCode, response.Header, string(text)}
}

const asJSON = "Content-Type: application/json"

func (s scene) get(t require.TestingT, path string, headers ...string) reply {
	return ask(t, http.MethodGet, s.node.URL(path), "", headers...)
}

func (s scene) post(t require.TestingT, path, format string, args ...any) reply {
	return ask(t, http.MethodPost, s.node.URL(path), fmt.Sprintf(format, args...), asJSON)
}

// decoded returns the JSON of a reply that must be a success.
func decoded[T any](t require.TestingT, r reply) (value T) {
	require.Equal(t, http.StatusOK, r.status, r.body)
	require.NoError(t, json.Unmarshal([]byte(r.body), &value))
	return value
}

// failed checks a failure's status and code, and a part of its message.
func (r reply) failed(t *testing.T, status int, code, part string) {
	t.Helper()
	var failure struct{ Code, Message string }
	require.NoError(t, json.Unmarshal([]byte(r.body), &failure), r.body)
	assert.Equal(t, status, r.status, r.body)
	assert.Equal(t, code, failure.Code, r.body)
	assert.Contains(t, failure.Message, part)
}
