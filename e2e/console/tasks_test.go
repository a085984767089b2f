package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
	"github.com/tminusmq/tminus/transport"
)

func (s scene) testSorting(t *testing.T) {
	for topic, pending := range map[string]int{"sorted-a": 2, "sorted-b": 10, "sorted-c": 1} {
		for range pending {
			s.send(t, topic, "x", client.After(time.Hour))
		}
	}
	page := s.open(t, "/topics")
	rows := func(want string) {
		t.Helper()
		page.Await(fmt.Sprintf("[...document.querySelectorAll('tbody tr')].map((r) => r.cells[0].innerText.trim() + '=' + r.cells[3].innerText).join(' ') === %q", want))
	}
	page.Fill("Filter topics", "SORTED")
	rows("sorted-a=2 sorted-b=10 sorted-c=1")
	page.Click("Pending")
	rows("sorted-b=10 sorted-a=2 sorted-c=1")
	page.Press(browser.Enter)
	rows("sorted-c=1 sorted-a=2 sorted-b=10")

	page.Fill("Filter topics", "sorted-z")
	page.See("has “sorted-z” in its name.")
	page.Click("Topics")
	page.Await("document.querySelector('main input').value === '' && document.querySelector('tbody')")
}

func (s scene) testTopicTasks(t *testing.T) {
	page := s.open(t, "/topics")
	page.Click("New topic")
	page.Fill("Name", "hand made")
	page.Click("Create")
	page.See("Nothing was changed.", "use only ASCII letters")
	page.Fill("Name", "handmade")
	page.Fill("Queues", "2")
	page.Click("Create")
	page.See("handmade is created.")

	page.Click("Pause")
	page.Click("Pause")
	page.See("Releases Paused")
	page.Click("Send a message")
	page.Fill("Body", "typed\nin two lines")
	page.Fill("Keys", "typed-1 typed-2")
	page.Fill("Due", "1ms")
	page.Click("Send")
	page.See("Sent as", "typed-1", "typed-2")

	page.Click("Change the release rate")
	page.Fill("Messages a second", "50")
	page.Click("Save")
	page.See("Up to 50/s in each Raft group")
	page.Click("Change the maximum age")
	page.Fill("Drop messages after", "7d")
	page.Click("Save")
	page.Click("Drop them")
	page.See("Maximum age 7 d")
	type settings struct{ QueueCount, Messages, ReleaseRate, MaxAgeMillis int64 }
	assert.Equal(t, settings{2, 0, 50, (7 * 24 * time.Hour).Milliseconds()}, decoded[settings](t, s.get(t, "/api/topics/handmade")))

	page.Click("Resume")
	page.Click("Resume")
	bodies, err := s.cluster.AwaitBodies(t.Context(), "handmade", 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"typed\nin two lines"}, bodies)
	assert.JSONEq(t, `{"created": false}`, s.post(t, "/api/topics/handmade/create", `{"queues": 9}`).body)
}

func (s scene) testReset(t *testing.T) {
	s.lag(t, "rewound", 3)
	page := s.open(t, "/groups/rewound")
	page.See("Lag 3")
	for _, step := range [][2]string{{"The end", "Lag 0"}, {"1 h ago", "Lag 3"}, {"The end", "Lag 0"}, {"The first message", "Lag 3"}} {
		page.Click("Reset")
		page.Click(step[0])
		page.Click("Reset")
		page.See(step[1])
		page.Await("!document.querySelector('dialog')")
	}
}

func (s scene) testGroupSettings(t *testing.T) {
	answer := make(chan struct{})
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	t.Cleanup(target.Close)
	require.NoError(t, s.client.CreateTopic(t.Context(), "hooked", 1))

	page := s.open(t, "/groups")
	page.Click("New webhook")
	page.Fill("Group", "hook")
	page.Fill("Topic", "hooked")
	page.Fill("URL", target.URL+"/a-token")
	page.Fill("Timeout", "5m")
	page.Click("Save")
	page.See("It is not shown again. whsec_")
	page.Click("Close")

	page.Click("hook")
	page.Click("Change the retry policy")
	page.Fill("Attempts", "3")
	page.Fill("Delays", "1h..13h")
	page.Click("Save")
	page.See("Nothing was changed.")
	page.Fill("Delays", "1h..4h")
	page.Toggle("Lease each")
	page.Click("Save")
	page.See("Up to 3 attempts, in order (FIFO) Delays: 1h, 2h, 4h", "hooked to "+target.URL)
	assert.NotContains(t, page.Text(), "a-token")

	s.send(t, "hooked", "x")
	page.See("In flight 1 under a lease")
	close(answer)
	page.See("The last request to its webhook failed.", "500")
	page.Click("Remove")
	page.Click("Remove")
	page.See("Webhook None")
}

func (s scene) testManyDeadLetters(t *testing.T) {
	var sent []client.Receipt
	for range 6 {
		sent = append(sent, s.send(t, "refunds", "declined"))
	}
	var fixed atomic.Bool
	var consumed atomic.Int32
	s.consume(t, "refunds", "bank", func(m *client.Message) error {
		if !fixed.Load() {
			return giveUp(m)
		}
		consumed.Add(1)
		return nil
	})
	page := s.open(t, "/dead-letters/bank")
	page.See("bank 6")
	fixed.Store(true)

	page.Toggle("Select " + sent[0].ID)
	page.Toggle("Select " + sent[1].ID)
	page.Click("Delete 2 selected")
	page.Click("Delete")
	page.See("2 dead letters deleted.", "bank 4")

	page.Toggle("Select " + sent[2].ID)
	page.Click("Send 1 selected again")
	page.Click("Send again")
	page.See("1 dead letter sent again to bank.", "bank 3")
	page.Click("Send all again")
	page.Click("Send again")
	page.See("3 dead letters sent again to bank.", "bank 0")
	eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, consumed.Load(), int32(4)) })

	page.Click("Delete all")
	page.Click("Delete")
	page.See("This group has no dead letters.")
}

func (s scene) testSchedule(t *testing.T) {
	require.NoError(t, s.client.CreateTopic(t.Context(), "recurring", 1))
	page := s.open(t, "/schedules?topic=recurring")
	page.Click("New schedule")
	page.Fill("Name", "standup")
	page.Fill("Repeats", "at nine")
	page.Fill("Zone", "Asia/Tokyo")
	page.Fill("Body", "stand up")
	page.Click("Add")
	page.See("Nothing was changed.")
	page.Fill("Repeats", "0 9 29 2 *")
	page.Click("Add")
	page.Click("UTC")
	page.See("standup Active", "0 9 29 2 * Asia/Tokyo", "-02-29 00:00:00 UTC")

	page.Click("Change")
	page.Fill("Repeats", "36h")
	page.Fill("Messages in all", "10")
	page.Click("Save")
	page.See("Every 36h", "Messages in all 10", "Body stand up")
	for _, step := range [][2]string{{"Pause", "standup Paused"}, {"Run now", "has sent its message"}, {"Resume", "standup Active"}, {"Delete", "standup is deleted."}} {
		page.Click(step[0])
		page.Click(step[0])
		page.See(step[1])
	}
	bodies, err := s.cluster.AwaitBodies(t.Context(), "recurring", 1)
	require.NoError(t, err)
	assert.Equal(t, []string{"stand up"}, bodies)
	_, err = s.client.Schedule(t.Context(), "standup")
	assert.ErrorIs(t, err, client.ErrNotFound)
}

func (s scene) testCluster(t *testing.T) {
	s.lag(t, "forgotten", 2)
	page := s.open(t, "/cluster")
	version := decoded[transport.Status](t, s.get(t, "/api/status")).Version
	hold := fmt.Sprint("Hold at version ", version)
	page.Click(hold)
	page.Click(hold)
	page.See("and it is held there")
	assert.Equal(t, version, decoded[transport.Status](t, s.get(t, "/api/status")).VersionLimit)
	page.Click("Let it rise")
	page.Click("Let it rise")
	page.See(hold, "forgotten forgotten 2")

	page.Click("Unsubscribe forgotten from forgotten")
	page.Click("Unsubscribe")
	page.See("forgotten no longer waits for forgotten.")
	assert.Zero(t, decoded[transport.GroupReport](t, s.get(t, "/api/groups/forgotten")).Behind)
}
