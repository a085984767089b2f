package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/transport"
)

func (s scene) testBrowser(t *testing.T) {
	need(t, browser.Programs...)
	for name, test := range map[string]func(*testing.T){
		"overview":                               s.testOverview,
		"a message is found, moved and consumed": s.testLife,
		"lists":                                  s.testLists,
		"cancel":                                 s.testCancel,
		"dead letters":                           s.testDeadLetters,
		"message text stays text":                s.testText,
		"another site":                           s.testAnotherSite,
		"every page, for everyone":               s.testEveryPage,
		"sorting and filtering":                  s.testSorting,
		"a filter and bulk changes":              s.testPendingFilter,
		"zones, and moves to odd times":          s.testTimes,
		"a binary body":                          s.testBinaryBody,
		"a topic is made and set up":             s.testTopicTasks,
		"a group is reset":                       s.testReset,
		"policy, webhook and leases":             s.testGroupSettings,
		"many dead letters":                      s.testManyDeadLetters,
		"a schedule":                             s.testSchedule,
		"versions and the disk":                  s.testCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (s scene) testOverview(t *testing.T) {
	page := s.open(t, "/")
	page.See("Leader Up", "Follower Up", "Timers", "2 30m")
	page.See(s.cluster.Addrs()...)

	// A follower measures no lateness, so what it shows is the leader's.
	eventually(t, func(c *assert.CollectT) {
		_, err := s.client.Send(t.Context(), "live", []byte("x"), client.After(10*time.Millisecond))
		require.NoError(c, err)
		assert.Positive(c, decoded[transport.Activity](c, s.get(c, "/api/activity")).LastMinute.Count)
	})
	page.See("last minute; worst")
	assert.Empty(t, browser.Eval[[]string](page,
		`performance.getEntriesByType('resource').map((r) => r.name).filter((url) => !url.startsWith(location.origin))`))

	for _, delay := range []time.Duration{20 * time.Minute, 20 * time.Minute, 3*time.Hour + 15*time.Minute} {
		s.send(t, "charted", "x", client.After(delay))
	}
	page.Click("Topics")
	page.Click("charted")
	page.See("2 messages in the next hour")
	page.Click("Day")
	page.See("3 messages in the next day")
	assert.Equal(t, "#/topics/charted?span=day", browser.Eval[string](page, "location.hash"))
	assert.Equal(t, 2, browser.Eval[int](page, "document.querySelectorAll('.bar').length"))
	page.Press(browser.Tab, browser.Right)
	page.See("2 messages in the half hour from")

	page.Go(s.node.URL("/#/topics/missing"))
	page.Await("document.querySelector('.failed')?.innerText.includes('missing')")
}

func (s scene) testLife(t *testing.T) {
	require.NoError(t, s.client.CreateTopic(t.Context(), "orders", 1))
	s.consume(t, "orders", "billing", accept)
	s.consume(t, "orders", "mailer", accept)
	receipt := s.send(t, "orders", "remind the buyer", client.After(2*time.Hour), client.Keys("order-7"))

	page := s.open(t, "/groups")
	page.Click("mailer")
	page.Click("Switch off")
	page.Click("Switch off")
	page.See("This group gets no messages.")

	page.Press(browser.Slash)
	page.Type("order-7")
	page.Press(browser.Enter)
	page.See("Pending It is due in", receipt.ID, "remind the buyer", "Delivered not yet")

	page.Click("Move")
	page.Click("Now")
	page.Click("Move")
	page.See("billing Consumed", "mailer Waiting The group is switched off", "waiting for mailer")

	page.Click("mailer")
	page.Click("Switch on")
	page.Click("Switch on")
	page.See("mailer is switched on.")
	page.Go(s.node.URL("/#/messages?q=" + receipt.ID))
	page.See("Every group that wants it has committed it.")
}

func (s scene) testLists(t *testing.T) {
	var last client.Receipt
	for range 21 {
		last = s.send(t, "listed", "x", client.Level(2))
	}
	page := s.open(t, "/topics")
	page.See("metered")
	page.Click("Retry and dead-letter")
	page.Press(browser.Tab)
	page.Type("dlq%")
	page.Await("!document.body.innerText.includes('%RETRY%') && location.hash.includes('filter=dlq%25')")
	page.Type("fail") // the box has kept the focus
	page.Await("location.hash.endsWith('fail')")
	page.Click("%DLQ%failing")
	page.See("Stored 1 of 1 ever")

	page.Go(s.node.URL("/#/topics/listed"))
	page.See("Pending 21", "in the next hour", "Next page")
	page.Point("tbody td")
	page.See("held still")
	page.Click("Next page →")
	page.See(last.ID)
	assert.Equal(t, 1, browser.Eval[int](page, "document.querySelectorAll('.id').length"))
}

func (s scene) testCancel(t *testing.T) {
	stateOf := func(r client.Receipt) transport.State {
		m, err := s.client.LookupPending(t.Context(), "cancels", r.ID)
		require.NoError(t, err)
		return m.State
	}
	chosen := s.send(t, "cancels", "x", client.After(2*time.Hour))
	page := s.open(t, "/topics/cancels")
	page.Click("Cancel " + chosen.ID)
	page.See("Cancel this message?")
	page.Press(browser.Escape)

	// The focus stays with its message when a refresh puts another above it.
	sooner := s.send(t, "cancels", "x", client.After(time.Hour))
	page.See(sooner.ID)
	assert.Equal(t, transport.StatePending, stateOf(chosen))
	page.Press(browser.Enter)
	page.Click("Cancel the message")
	page.See("Cancelled. It will not be delivered.")
	assert.Equal(t, transport.StateCancelled, stateOf(chosen))
	assert.Equal(t, transport.StatePending, stateOf(sooner))

	page.Click("Cancel " + sooner.ID)
	_, err := s.client.Move(t.Context(), "cancels", client.ByID(sooner.ID), client.After(0))
	require.NoError(t, err)
	page.See("Nothing is pending.")
	page.Click("Cancel the message")
	page.See("Nothing was changed. The message has been delivered.")
}

func (s scene) testDeadLetters(t *testing.T) {
	receipt := s.send(t, "payments", "declined")
	var fixed atomic.Bool
	s.consume(t, "payments", "ledger", func(m *client.Message) error {
		if fixed.Load() {
			return nil
		}
		return giveUp(m)
	})
	page := s.open(t, "/messages?q="+receipt.ID)
	page.See("Given up on by ledger.")

	fixed.Store(true)
	page.Click("Dead letters")
	page.Click("ledger 1")
	page.Click("Send again " + receipt.ID)
	page.Click("Send again")
	page.See("Sent again to ledger.", "sent again")
	page.Click(receipt.ID)
	page.See("ledger Consumed")
}

func (s scene) testText(t *testing.T) {
	const body, key, tag = `</pre><script>document.title = "ran"</script><b id="planted">&amp;`, `"><i/id=planted>#?&%`, `<u id="planted">`
	s.send(t, "markup", body, client.After(time.Hour), client.Keys(key), client.Tag(tag), client.Property("<s>", body))
	page := s.open(t, "/topics/markup")
	page.See(key, tag)
	page.Click(key)
	page.See("Messages for "+key, "<s> "+body)
	assert.Equal(t, body, browser.Eval[string](page, "document.querySelector('pre').textContent"))
	page.Click("Cancel")
	page.See(key + " · markup")
	page.Press(browser.Escape)

	page.Go(s.node.URL("/#/topics/markup"))
	page.Fill("Tag", tag)
	page.Press(browser.Enter)
	page.Click("Cancel matching")
	page.See("with tag " + tag)
	page.Press(browser.Escape)

	_, err := s.client.AddSchedule(t.Context(), client.Schedule{Name: "markup", Topic: "markup", Every: client.Every(time.Hour), Body: []byte(body), Tag: tag})
	require.NoError(t, err)
	page.Go(s.node.URL("/#/schedules/markup"))
	page.See(body, tag)
	page.Click("Change")
	page.Await(fmt.Sprintf("document.querySelector('textarea')?.value === %q", body))
	assert.Zero(t, browser.Eval[int](page, "document.querySelectorAll('#planted, body script').length"))
}

func (s scene) testAnotherSite(t *testing.T) {
	named := func(host, url string) string { return strings.Replace(url, "127.0.0.1", host, 1) }
	receipt := s.send(t, "targeted", "x", client.After(time.Hour))
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<!doctype html><p>Another site")
	}))
	defer elsewhere.Close()

	page := s.browser.Open(t, named("elsewhere.test", elsewhere.URL))
	page.See("Another site")
	outcomes := browser.Eval[[]string](page, fmt.Sprintf(`(async () => {
		const topic = %q, body = JSON.stringify({ id: %q });
		await fetch(topic + '/cancel', { method: 'POST', mode: 'no-cors', body }).catch(() => {}); // it is sent, but its reply is hidden
		const others = await Promise.allSettled([
			fetch(topic + '/cancel', { method: 'POST', headers: { 'Content-Type': 'application/json' }, body }),
			fetch(topic + '/pending'),
		]);
		return others.map((call) => call.status);
	})()`, s.node.URL("/api/topics/targeted"), receipt.ID))
	assert.Equal(t, []string{"rejected", "rejected"}, outcomes)

	// Its name now leads to the node.
	page.Go(named("elsewhere.test", s.node.URL("/api/topics/targeted/pending")))
	page.See("does not know itself as")

	// The message is still there, and a name that the node knows does work.
	page.Go(named(configuredHost, s.node.URL("/#/topics/targeted")))
	page.Click("Cancel " + receipt.ID)
	page.Click("Cancel the message")
	page.See("Cancelled. It will not be delivered.")
}
