package httpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// TestOneNode shares its node. Each part has topics and groups of its own.
func TestOneNode(t *testing.T) {
	t.Parallel()
	a := connect(t, rig.Start(t, rig.Options{Nodes: 1}).Nodes[0])
	for name, part := range map[string]func(api){
		"the README":          testREADME,
		"a timer":             testTimer,
		"a batch":             testBatch,
		"retries":             testRetries,
		"a consumer's policy": testPolicyOfAPullConsumer,
		"bad requests":        testBadRequests,
		"reports":             testReports,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			part(a.in(t))
		})
	}
}

func testREADME(a api) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		a.t.Skip("this test needs curl")
	}
	readme, err := os.ReadFile("../../README.md")
	require.NoError(a.t, err)
	block := regexp.MustCompile("(?s)```sh\n(curl .*?)```").FindSubmatch(readme)
	require.NotNil(a.t, block, "the README has no example with curl")
	shell := exec.CommandContext(a.t.Context(), "sh", "-ec", strings.ReplaceAll(string(block[1]), "localhost:9879", a.node.URL("")))
	shell.Env = []string{"PATH=" + os.Getenv("PATH")} // so that no proxy is asked
	output, err := shell.CombinedOutput()
	require.NoError(a.t, err, "%s", output)
	assert.Regexp(a.t, `"due":.*\n.*"body":"stand up".*"receipt":`, string(output))
}

func testTimer(a api) {
	const timer = `{"body": {"order": 7}, "after": "200ms", "tag": "due", "keys": ["order-7"], "properties": {"total": 12.5}}`
	first := a.with("Idempotency-Key", "once").send("timers", timer)
	assert.Equal(a.t, first, a.with("Idempotency-Key", "once").send("timers", timer))

	m := a.receive("timers", 1)[0]
	assert.False(a.t, time.Now().Before(first.Messages[0].Due), "it came early")
	assert.WithinDuration(a.t, first.Messages[0].Due, m.Due, time.Millisecond)
	assert.Equal(a.t, message{
		ID: first.Messages[0].ID, Body: `{"order": 7}`, Tag: "due", Keys: []string{"order-7"}, Properties: map[string]string{"total": "12.5"},
		Attempt: 1, Due: m.Due, Receipt: m.Receipt,
	}, m)
	assert.JSONEq(a.t, `{"acknowledged": 1, "stale": ["forged", "1 0 0 timers nowhere"]}`,
		a.post("/api/groups/timers/ack", `{"receipts": ["forged", %q, "1 0 0 timers nowhere"]}`, m.Receipt))
	assert.Empty(a.t, a.poll("timers", `{"group": "timers", "wait": "10ms"}`))
	assert.EqualValues(a.t, 1, call[transport.TopicReport](a, "/api/topics/timers", "").Total)
	assert.Zero(a.t, call[transport.GroupReport](a, "/api/groups/timers", "").Behind)
}

func testBatch(a api) {
	large := strings.Repeat("x", 1<<20)
	batch := a.send("batches", `[{"body": %q, "tag": "a"}, {"bodyBase64": "/wA=", "tag": "b"}, {"body": "later", "after": "1h"}]`, large)
	require.Len(a.t, batch.Messages, 3)
	got := a.receive("batches", 2)
	assert.True(a.t, got[0].Body == large)
	assert.Equal(a.t, []byte{0xff, 0}, got[1].BodyBase64)

	for i, filter := range []string{`"tags": "b"`, `"sql": "TAGS = 'b'"`} {
		filtered := a.poll("batches", fmt.Sprintf(`{"group": "filter%d", "max": 9, "wait": "20s", %s}`, i, filter))
		require.Len(a.t, filtered, 1)
		assert.Equal(a.t, batch.Messages[1].ID, filtered[0].ID)
	}
}

func testRetries(a api) {
	const retry = "/api/groups/retried/retry"
	assert.Contains(a.t, a.post("/api/groups/retried/policy", `{"attempts": 3, "delays": "10ms,1h"}`), `"maxRetries":2,"limitsPulls":true,"delays":"10ms,1h"`)
	a.send("retried", `{"body": "fails"}`)
	first := a.receive("retried", 1)[0]
	assert.JSONEq(a.t, `{"deadLetter": false, "delayMillis": 10}`, a.post(retry, `{"receipt": %q}`, first.Receipt))
	second := a.receive("retried", 1)[0]
	a.refuses(retry, fmt.Sprintf(`{"receipt": %q}`, first.Receipt), http.StatusConflict, "handed out again")
	assert.JSONEq(a.t, `{"deadLetter": false, "delayMillis": 0}`, a.post(retry, `{"receipt": %q, "after": "0s"}`, second.Receipt))
	last := a.receive("retried", 1)[0]
	assert.Equal(a.t, 3, last.Attempt)
	assert.JSONEq(a.t, `{"deadLetter": true, "delayMillis": 0}`, a.post(retry, `{"receipt": %q}`, last.Receipt))

	require.Len(a.t, call[transport.DeadLetterPage](a, "/api/groups/retried/dead-letters", "").Letters, 1)
	a.post("/api/groups/retried/resend", `{"id": %q}`, first.ID)
	assert.Equal(a.t, first.ID, a.receive("retried", 1)[0].ID)
}

// tminus runs a command against the node, and returns its output.
func (a api) tminus(args ...string) string {
	binary, err := rig.Binary()
	require.NoError(a.t, err)
	command := exec.CommandContext(a.t.Context(), binary, args...)
	command.Env = []string{"TMINUS_SERVER=" + a.node.Addr()}
	output, err := command.CombinedOutput()
	require.NoError(a.t, err, "%s", output)
	return string(output)
}

func testPolicyOfAPullConsumer(a api) {
	a.tminus("group", "policy", "pulled", "--attempts", "4", "--delays", "10ms..40ms")
	assert.Regexp(a.t, `attempts:? +4\nretry delays:? +10ms,20ms,40ms\n`, a.tminus("group", "show", "pulled"))
	a.send("pulled", `{"body": "fails"}`)

	var attempts atomic.Int32
	var consumer sync.WaitGroup
	ctx, stop := context.WithCancel(a.t.Context())
	defer consumer.Wait()
	defer stop()
	c := a.goClient()
	consumer.Go(func() {
		_ = c.Consume(ctx, "pulled", "pulled", func(context.Context, *client.Message) error { // it ends with ctx
			attempts.Add(1)
			return assert.AnError
		}, client.MaxRetries(1))
	})
	a.eventually("a dead letter", func() bool { return call[transport.GroupReport](a, "/api/groups/pulled", "").DeadLetters == 1 })
	assert.EqualValues(a.t, 4, attempts.Load())
}

func testBadRequests(a api) {
	const send, receive = "/api/topics/refused/messages", "/api/topics/refused/receive"
	for _, bad := range []struct{ path, body, cause string }{
		{send, `{"body": "x", "delay": "1s"}`, `the field "delay" is unknown`},
		{send, `{"body": "x", "at": "2031-01-01T09:00"}`, "with a zone"},
		{send, `{"body": "x", "after": "99999d"}`, "ten years"},
		{send, `{"body": ""}`, "the body is empty"},
		{send, `{"body": "x", "properties": {"DELAY": 3}}`, "belongs to the protocol"},
		{send, `[{"body": "x"}, {"tag": "a"}]`, "message 2: "},
		{send, `[]`, "has 0 messages"},
		{send, `null`, "must be an object"},
		{send, `[7]`, "must be an object"},
		{send, "[" + strings.Repeat(`{"body":"x"},`, 16384) + "{}]", "over 16384 messages"},
		{receive, `{}`, "give group"},
		{receive, `{"group": "g", "wait": "21s"}`, "the limit is 20s"},
		{receive, `{"group": "g", "max": 0}`, "from 1 to 100"},
		{receive, `{"group": "g", "invisible": "13h"}`, "12 hours"},
		{receive, `{"group": "g", "tags": "a", "sql": "b > 1"}`, "not both"},
		{"/api/groups/g/ack", `{"receipts": []}`, "give 1 to 1024"},
		{"/api/groups/g/retry", `{"receipt": "x"}`, "came with the message"},
		{"/api/groups/g/policy", `{"delays": "1d"}`, "from 1ms to 12h"},
		{"/api/groups/g/policy", `{}`, "nothing to change"},
	} {
		a.refuses(bad.path, bad.body, http.StatusBadRequest, bad.cause)
	}
	a.with("Idempotency-Key", "").refuses(send, `{"body": "x"}`, http.StatusBadRequest, "is empty")
	a.with("Idempotency-Key", "a").refuses(send, `{"body": "x", "idempotencyKey": "b"}`, http.StatusBadRequest, "differs from the header")
	a.refuses("/api/topics/refused/cancel", `{"key": "k"}`, http.StatusNotFound, "refused") // no send has created the topic

	keyed := a.with("Idempotency-Key", "reused")
	keyed.send("reused", `{"body": "x"}`)
	keyed.refuses("/api/topics/reused/messages", `[{"body": "x"}, {"body": "y"}]`, http.StatusUnprocessableEntity, "give each send its own")
}

// The replies of the routes that the other parts leave out must fit the document too.
func testReports(a api) {
	a.send("reported", `{"body": "later", "after": "1h", "keys": ["k"]}`)
	id := a.send("reported", `{"body": "now", "keys": ["k"]}`).Messages[0].ID
	a.receive("reported", 1)
	for _, path := range []string{
		"status", "activity", "forecast", "messages?q=k", "topics", "groups", "topics/reported/pending", "topics/reported/messages/" + id,
	} {
		assert.NotEmpty(a.t, call[json.RawMessage](a, "/api/"+path, ""))
	}
	a.post("/api/groups/reported/switch", `{"on": true}`)
	a.post("/api/topics/reported/move", `{"key": "k", "after": "2h"}`)
	a.post("/api/topics/reported/cancel", `{"key": "k"}`)
	assert.Zero(a.t, a.pending("reported"))
}
