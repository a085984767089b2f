package usertest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
)

func TestPendingCommandsFollowAMessageThroughItsLife(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	pending := func(args ...string) *command { return tminus(t, append([]string{"pending"}, args...)...) }
	at := nextYear().UTC().Truncate(time.Minute)
	wall, echo := at.Format("2006-01-02 15:04"), at.Format("2006-01-02T15:04:05.000Z")

	first := jsonLines(t, tminus(t, "send", "--json", "--level", "6", "--key", "lot-1", topic, "100").ends(0))[0].ID
	replaced := tminus(t, "send", "--at", wall, "--replace", "lot-1", "--tag", "bid", "--property", "by=ada", topic, "110\a").ends(0)
	id := strings.Fields(replaced)[1]
	assert.Equal(t, "sent "+id+" to "+topic+", due "+echo+", in place of 1 message\n", replaced)
	soon := send(t, c, topic, "x", client.After(time.Hour), client.Keys("lot-2"))

	assert.Equal(t, "2\n", pending("count", topic).ends(0))
	assert.JSONEq(t, `{"count":1}`, pending("count", "--json", "--until", "1d", topic).ends(0))
	assert.Equal(t, echo+"  "+id+"  tag=bid  keys=lot-1\n", pending("list", "--from", wall, topic).ends(0))
	next := jsonLines(t, pending("list", "--json", "--limit", "1", topic).ends(0))
	require.Len(t, next, 1)
	assert.Equal(t, soon.ID, next[0].ID)
	assert.Regexp(t, `(?s)^state +pending\ndue +`+echo+`\n.*property +by=ada\nbody +110\\a\n$`, pending("show", topic, id).ends(0))
	assert.Contains(t, pending("show", "--json", topic, first).ends(0), `"state":"cancelled"`)

	assert.Equal(t, "moved 1 message, due "+echo+"\n", pending("move", "--at", wall, "--key", "lot-2", topic).ends(0))
	assert.Equal(t, "cancelled 1 message\n", pending("cancel", topic, soon.OffsetID).ends(0))
	assert.Equal(t, "already cancelled\n", pending("cancel", "--key", "lot-2", topic).ends(0))
	assert.Contains(t, pending("move", "--after", "2d", topic, soon.ID).fails(5), "has been cancelled")
	assert.Contains(t, pending("cancel", "--key", "lot-3", topic).fails(5), "no such delayed message")

	pending("move", "--now", topic, id).ends(0)
	awaitDelivery(t, c, topic, id)
	late := pending("cancel", "--json", topic, id)
	assert.Contains(t, late.fails(4), "too late")
	assert.Equal(t, "too late", jsonLines(t, late.stdout.String())[0].Outcome)
	assert.Regexp(t, `(?m)^timers +any +\d+ +[1-9]\d* +[1-9]\d* `, tminus(t, "status").ends(0))

	tminus(t, "topic", "delete", topic).ends(0)
	assert.Contains(t, pending("list", topic).fails(5), "no such topic")
}

func TestATimeWithoutAZoneIsLocalAndIsEchoedWithIt(t *testing.T) {
	t.Parallel()
	if _, err := time.LoadLocation("Europe/Berlin"); err != nil {
		t.Skip("this system has no time zone files")
	}
	inBerlin := func(at string) *command {
		c := tminus(t, "send", "--at", at, newName(), "x")
		c.Env = append(c.Env, "TZ=Europe/Berlin")
		return c
	}
	julyFirst := nextYear().Format("2006") + "-07-01T09:00"
	assert.Contains(t, inBerlin(julyFirst).ends(0), "due "+julyFirst+":00.000+02:00")
	assert.Contains(t, inBerlin("2027-10-31T02:30").fails(2), "comes twice")
}

func TestPendingCommandsRefuseWhatIsUnclear(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"either an ID or --key":  {"pending", "cancel", "orders"},
		"give either":            {"pending", "cancel", "--key", "k", "orders", "id"},
		"exactly one of":         {"pending", "move", "orders", "id"},
		"--after is empty":       {"pending", "move", "--after", "", "--now", "orders", "id"},
		"--key is empty":         {"pending", "list", "--key", "", "orders"},
		"--until: ":              {"pending", "count", "--until", "tomorrow", "orders"},
		"one --replace for many": {"send", "--replace", "k", "orders"},
	} {
		assert.Contains(t, tminus(t, args...).fails(2), want)
	}
}
