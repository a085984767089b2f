package console

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/internal/browser"
)

func (s scene) pendingMessage(t *testing.T, topic string, r client.Receipt) client.Pending {
	m, err := s.client.LookupPending(t.Context(), topic, r.ID)
	require.NoError(t, err)
	return m
}

func (s scene) testPendingFilter(t *testing.T) {
	const topic = "filtered"
	start := time.Now().Add(100 * time.Hour).Truncate(time.Hour).UTC()
	var sent []client.Receipt
	for i, key := range []string{"eu-1", "eu-2", "us-1"} {
		sent = append(sent, s.send(t, topic, "x", client.At(start.Add(time.Duration(i)*time.Hour)), client.Keys(key)))
	}
	page := s.open(t, "/topics/"+topic)
	page.Fill("Tag", "nothing")
	page.Press(browser.Enter)
	page.See("None of 3 pending messages matches the filter.")

	page.Click("Clear")
	page.Await("document.querySelector('[name=tag]').value === ''")
	page.Fill("Due from", start.Add(time.Hour).Format(time.RFC3339))
	page.Fill("Due before", "soon")
	page.Press(browser.Enter)
	page.Await("document.activeElement.validationMessage.includes('is not a time')")
	page.Fill("Due before", "30d")
	page.Press(browser.Enter)
	page.See("2 of 3 match", "eu-2", "us-1")
	assert.NotContains(t, page.Text(), "eu-1")

	page.Click("Shift matching")
	page.Fill("By", "1d")
	page.Click("Shift them")
	page.See("2 messages moved.")
	assert.WithinDuration(t, start, s.pendingMessage(t, topic, sent[0]).Due, 0)
	assert.WithinDuration(t, start.Add(25*time.Hour), s.pendingMessage(t, topic, sent[1]).Due, 0)

	s.visit(page, "/topics/"+topic+"?keyPrefix=eu-", "eu-1")
	page.Click("Cancel matching")
	page.See("with key prefix eu-")
	page.Click("Cancel the messages")
	page.See("2 messages cancelled.", "None of 1 pending message matches")

	page.Click("Clear")
	page.Click("Move all")
	page.Fill("New due time", "2020-01-01 00:00")
	page.Click("Move them")
	page.Click("Deliver now")
	page.See("1 message moved.", "Nothing is pending.")
	assert.JSONEq(t, `[]`, s.get(t, "/api/topics/"+topic+"/bulk-changes").body)
}

// lastSunday is when Europe's clocks change, in March and in October.
func lastSunday(year int, month time.Month) string {
	last := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
	return last.AddDate(0, 0, -int(last.Weekday())).Format(time.DateOnly)
}

func (s scene) testTimes(t *testing.T) {
	const topic = "zoned"
	year := time.Now().Year() + 2
	forward, back := lastSunday(year, time.March), lastSunday(year, time.October)
	due, err := time.Parse(time.RFC3339, forward+"T12:00:00Z")
	require.NoError(t, err)
	receipt := s.send(t, topic, "x", client.At(due))

	page := s.open(t, "/topics/"+topic)
	page.InZone("Europe/Berlin")
	page.See(forward + " 14:00:00 +02:00")
	page.Click("Move " + receipt.ID)
	for typed, answer := range map[string]string{
		forward + " 02:30": "does not exist in Europe/Berlin",
		back + " 02:30":    "comes twice in Europe/Berlin, as the clocks go back then; write " + back + " 02:30:00 +02:00 or " + back + " 02:30:00 +01:00.",
		"2040-02-30 09:00": "is not a time",
		"2020-01-01 09:00": "ago. Deliver it at once?",
	} {
		page.Fill("New due time", typed)
		page.Press(browser.Enter)
		page.See(answer)
	}
	assert.WithinDuration(t, due, s.pendingMessage(t, topic, receipt).Due, 0)
	page.Fill("New due time", back+" 02:30 +01:00")
	page.Click("Move")
	page.See("Moved.")
	assert.Equal(t, back+"T01:30:00Z", s.pendingMessage(t, topic, receipt).Due.UTC().Format(time.RFC3339))

	page.Click("UTC")
	page.Go(s.node.URL("/?anew#/topics/" + topic)) // the choice outlasts the page
	page.Await("location.search")
	page.See(back + " 01:30:00 UTC")
	page.Click("Move " + receipt.ID)
	page.Fill("New due time", "2020-01-01 09:00")
	page.Click("Move")
	page.Click("Deliver now")
	page.See("Moved. It is due now.", "Nothing is pending.")
}

func (s scene) testBinaryBody(t *testing.T) {
	body := strings.Repeat("\x08\x01\x12\x02hi", 20_000) // protobuf, which is valid UTF-8 too
	page := s.open(t, "/messages?q="+s.send(t, "binary", "\xff\x00A").ID)
	page.See("0000 ff 00 41 ..A", "3 B, binary")

	s.visit(page, "/messages?q="+s.send(t, "binary", body).ID, "0000 08 01 12 02 68 69", "only the start is shown")
	dir := t.TempDir()
	page.DownloadTo(dir)
	page.Click("Download")
	eventually(t, func(c *assert.CollectT) {
		files, _ := filepath.Glob(filepath.Join(dir, "*.bin")) // the pattern is well formed
		require.Len(c, files, 1)
		saved, err := os.ReadFile(files[0])
		require.NoError(c, err)
		assert.True(c, string(saved) == body, "the file has %d bytes", len(saved))
	})
}
