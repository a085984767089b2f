package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/broker/internal/msgjson"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// testTarget is a server on loopback, whose requests wait until the test answers them.
type testTarget struct {
	t     *testing.T
	posts chan post
	transport.Webhook
}

type post struct {
	id      string
	message msgjson.Message
	answer  chan<- answer
}

type answer struct {
	status     int
	retryAfter string
}

var accepted, failed = answer{status: http.StatusOK}, answer{status: http.StatusInternalServerError}

func newTarget(t *testing.T, concurrency int) *testTarget {
	target := &testTarget{t: t, posts: make(chan post, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event struct{ Data msgjson.Message }
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, errors.Join(err, json.Unmarshal(body, &event)))
		answered := make(chan answer, 1)
		target.posts <- post{r.Header.Get("Webhook-Id"), event.Data, answered}
		select {
		case a := <-answered:
			w.Header().Set("Retry-After", a.retryAfter)
			w.WriteHeader(a.status)
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	target.Webhook = transport.Webhook{
		Topic: orders.Topic, URL: server.URL + "/token", Secret: transport.NewWebhookSecret(), Timeout: time.Minute, Concurrency: concurrency,
	}
	return target
}

func (target *testTarget) setBy(c *testClient) {
	do(c, SetWebhook, WebhookRequest{Group: billing.Group, Webhook: target.Webhook})
}

// next requires a message's body and attempt to match a pattern.
func (target *testTarget) next(pattern string) post {
	target.t.Helper()
	select {
	case p := <-target.posts:
		require.Regexp(target.t, pattern, fmt.Sprintf("%s#%d", p.message.Body, p.message.Attempt))
		return p
	case <-time.After(waitLimit):
		require.FailNow(target.t, "nothing was posted", pattern)
		return post{}
	}
}

func (c *testClient) awaitGroup(holds func(transport.GroupReport) bool) {
	c.t.Helper()
	require.Eventually(c.t, func() bool {
		g, err := begin(c, ReportGroup, billing.Group)()
		return err == nil && holds(g)
	}, waitLimit, time.Millisecond)
}

func isCaughtUp(g transport.GroupReport) bool { return g.Behind == 0 }

func TestAWebhookFollowsThePolicyAndRetryAfterToADeadLetter(t *testing.T) {
	b, target := startBroker(t), newTarget(t, 1)
	c := b.connect()
	c.changePolicy(transport.PolicyChange{Attempts: new(3), Delays: transport.Backoff{time.Millisecond}})
	target.setBy(c)
	c.send("a")
	first := target.next("a#1")
	first.answer <- failed
	target.next("a#2").answer <- answer{http.StatusTooManyRequests, "7200"}

	c.send("b")
	other := target.next("b#1")
	other.answer <- accepted
	c.awaitGroup(func(g transport.GroupReport) bool { return g.Behind == 1 })
	lease, _, err := b.node.state.View().Lease(billing.Group, command.QueueID(orders), 0)
	require.NoError(t, err)
	assert.Equal(t, 2*time.Hour, lease.Deadline.Sub(b.Now()).Round(time.Hour))

	b.skip(2 * time.Hour)
	last := target.next("a#3")
	last.answer <- failed
	c = b.connect()
	c.awaitGroup(func(g transport.GroupReport) bool { return g.DeadLetters == 1 })
	report := do(c, ReportGroup, billing.Group).Webhook
	assert.Equal(t, "the target answered with status 500", report.Failure)
	assert.Equal(t, target.URL, report.Origin+"/token")

	do(c, Resend, DeadLetterRequest{Group: billing.Group, ID: first.message.ID})
	again := target.next("a#1")
	again.answer <- accepted
	assert.Equal(t, []string{first.id, first.id}, []string{last.id, again.id})
	assert.NotEqual(t, first.id, other.id)
}

func TestTheNextLeaderPostsWhatWasUnderWay(t *testing.T) {
	b, target := startBroker(t), newTarget(t, 2)
	c := b.connect()
	c.send("a", "b", "c")
	target.setBy(c)
	target.next("[ab]#1").answer <- accepted
	target.next("[abc]#1")
	target.next("[abc]#1")
	c.send("d")
	assert.EqualValues(t, 2, do(c, ReportGroup, billing.Group).InFlight, "no more than its concurrency")

	b.skip(target.Timeout + webhookLeaseMargin)
	target.next("[abc]#2").answer <- accepted
	target.next("[abc]#2|d#1").answer <- accepted
	target.next("[abc]#2|d#1").answer <- accepted
	b.connect().awaitGroup(isCaughtUp)
	assert.Empty(t, target.posts)
}

func TestAFIFOWebhookPostsAQueueInOrder(t *testing.T) {
	b, target := startBroker(t), newTarget(t, 4)
	c := b.connect()
	c.changePolicy(transport.PolicyChange{FIFO: new(true), Delays: transport.Backoff{time.Millisecond}})
	c.send("a", "b")
	target.setBy(c)
	target.next("a#1").answer <- failed
	target.next("a#2").answer <- accepted
	target.next("b#1").answer <- accepted
	c.awaitGroup(isCaughtUp)
}

func TestOnlyAnAdminChangesAWebhook(t *testing.T) {
	b, old, target := startBroker(t), newTarget(t, 1), newTarget(t, 1)
	admin := b.lock()
	grant(admin, "owner", transport.Rights{AdminTopics: []string{"*"}, AdminGroups: []string{"*"}})
	refused(b.connectAs("owner"), SetWebhook, WebhookRequest{Group: billing.Group, Webhook: old.Webhook}, transport.ReplyNoPermission, "only an admin")
	refused(b.connectAs("owner"), RemoveWebhook, billing.Group, transport.ReplyNoPermission, "only an admin")

	old.setBy(admin)
	admin.send("a")
	underWay := old.next("a#1")
	do(admin, SetWebhook, WebhookRequest{Group: billing.Group, Sealed: transport.SealWebhook(testSecret, target.Webhook)})
	require.Eventually(t, func() bool {
		ws := &b.node.serving().webhooks
		ws.mu.Lock()
		defer ws.mu.Unlock()
		return ws.byGroup[billing.Group].polling.Err() != nil
	}, waitLimit, time.Millisecond)
	admin.send("b")
	underWay.answer <- accepted
	target.next("b#1").answer <- accepted
	admin.awaitGroup(isCaughtUp)

	refused(admin, DeleteGroup, DeleteGroupRequest{Group: billing.Group}, transport.ReplyNoPermission, "still has a webhook")
	do(admin, RemoveWebhook, billing.Group)
	assert.Nil(t, do(admin, ReportGroup, billing.Group).Webhook)
	do(admin, DeleteGroup, DeleteGroupRequest{Group: billing.Group})
}

func TestABadWebhookIsRefused(t *testing.T) {
	c, good := startBroker(t).connect(), newTarget(t, 1).Webhook
	for cause, spoil := range map[string]func(*transport.Webhook){
		"http or https":    func(w *transport.Webhook) { w.URL = "/hook" },
		"limit is 2048":    func(w *transport.Webhook) { w.URL += strings.Repeat("x", 2048) },
		"must be whsec_":   func(w *transport.Webhook) { w.Secret = "whsec_c2hvcnQ=" },
		"from 1ms to 5m":   func(w *transport.Webhook) { w.Timeout = time.Hour },
		"give 1 to 256":    func(w *transport.Webhook) { w.Concurrency = 257 },
		"own dead letters": func(w *transport.Webhook) { w.Topic = transport.DeadLetterPrefix + billing.Group },
	} {
		bad := good
		spoil(&bad)
		refused(c, SetWebhook, WebhookRequest{Group: billing.Group, Webhook: bad}, transport.ReplyInvalidParameter, cause)
	}
}

func TestWebhooksShareTheConnections(t *testing.T) {
	for connections, want := range map[int][]int{100: {1, 9, 90}, 50: {1, 4, 44}, 2: {1, 1, 1}} {
		all := map[string]transport.Webhook{"a": {Concurrency: 1}, "b": {Concurrency: 9}, "c": {Concurrency: 90}}
		shareConnections(all, connections)
		assert.Equal(t, want, []int{all["a"].Concurrency, all["b"].Concurrency, all["c"].Concurrency})
	}
}
