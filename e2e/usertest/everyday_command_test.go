package usertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestAScriptGetsTheCountsOfADeletedTopic(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 2)
	sendAll(t, c, topic, numbers(0, 3))
	send(t, c, topic, "later", client.After(time.Hour))
	assert.JSONEq(t, `{"outcome": "gone", "name": "`+topic+`", "pending": 1, "unread": 3}`, tminus(t, "topic", "delete", "--json", topic).ends(0))
	assert.Equal(t, "topic "+topic+" is gone\n", tminus(t, "topic", "remove", topic).ends(0))
}

func TestATimeInThePastIsSaidToMeanNow(t *testing.T) {
	t.Parallel()
	_, topic := withTopic(t, 1)
	const past, future, note = "2020-01-01T00:00Z", "2031-01-01T00:00Z", "has passed"
	assert.Contains(t, tminus(t, "send", "--at", past, topic, "x").ends(0), "that has passed, so it is delivered now")
	assert.Contains(t, tminus(t, "send", "--json", topic).input(`{"body": "x", "at": "`+past+`"}`).ends(0), `"past":true`)
	assert.NotContains(t, tminus(t, "send", "--at", future, "--key", "k", topic, "x").ends(0), note)
	move := tminus(t, "pending", "move", "--at", past, "--key", "k", topic)
	assert.Contains(t, move.ends(0), "moved 1 message")
	assert.Contains(t, move.stderr.String(), note)
}

func TestAKeyInThePlaceOfAnIDIsPointedOut(t *testing.T) {
	t.Parallel()
	c, topic := withTopic(t, 1)
	group := newName()
	id := send(t, c, topic, "x", client.After(time.Hour), client.Keys("order-17")).ID
	require.NoError(t, c.CreateGroup(t.Context(), group))
	send(t, c, transport.DeadLetterPrefix+group, "x", client.Keys("order-17"))

	assert.Contains(t, tminus(t, "pending", "cancel", topic, "order-17").fails(5), "is a key, not an id: give it as --key")
	assert.Contains(t, tminus(t, "pending", "move", "--now", topic, "order-17").fails(5), "give it as --key")
	assert.Contains(t, tminus(t, "pending", "show", topic, "order-17").fails(5), "is a key")
	assert.Contains(t, tminus(t, "deadletter", "resend", group, "order-17").fails(5), "is a key")
	assert.Contains(t, tminus(t, "deadletter", "delete", group, "order-17").fails(5), "is a key")
	assert.Contains(t, tminus(t, "pending", "cancel", "--key", id, topic).fails(5), "is an id, not a key")
	assert.NotContains(t, tminus(t, "pending", "cancel", topic, "order-18").fails(5), "is a key")
}

func TestTheCommandsThatPeopleExpectExist(t *testing.T) {
	t.Parallel()
	assert.Equal(t, tminus(t, "version").ends(0), tminus(t, "--version").ends(0))
	assert.Equal(t, levels+"\n", tminus(t, "config", "get", "messageDelayLevel").ends(0))
	assert.Contains(t, tminus(t, "config", "get", "nothing").fails(1), "no setting")

	group := newName()
	assert.Equal(t, "group "+group+" is ready\n", tminus(t, "group", "create", group).ends(0))
	tminus(t, "group", "off", group).ends(0)
	tminus(t, "group", "add", group).ends(0)
	assert.Contains(t, tminus(t, "group", "get", group).ends(0), "off: ")
	assert.Contains(t, tminus(t, "group", "create", "no good").fails(1), "no good")
}

func TestABackupGoesThroughPipesAndIsVerified(t *testing.T) {
	t.Parallel()
	cluster, dir, scratch := rig.Start(t, rig.Options{Nodes: 1}), t.TempDir(), t.TempDir()
	send(t, connect(t, cluster.Addrs()...), "orders", strings.Repeat("needle", 100), client.After(time.Hour))
	piped := tminus(t, "backup", "--server", cluster.Addrs()[0], "-")
	backup := piped.ends(0)
	assert.Regexp(t, `^saved \d+ bytes to standard output\n$`, piped.stderr.String())
	assert.NoFileExists(t, "-")

	verify := func(content string) *command {
		file := filepath.Join(dir, "orders.backup")
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		c := tminus(t, "verify", file)
		c.Env = append(c.Env, "TMPDIR="+scratch)
		return c
	}
	assert.Contains(t, verify(backup).ends(0), "is a sound backup")
	assert.Contains(t, verify(strings.Replace(backup, "needle", "noodle", 1)).fails(1), "damaged")
	assert.Contains(t, verify(backup[:len(backup)-1]).fails(1), "cut short")
	assert.Contains(t, verify("").fails(1), "not a whole")
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.Contains(t, tminus(t, "verify", dir).fails(2), "--data")
	assert.Contains(t, tminus(t, "verify", "-").input(backup).ends(0), "is a sound backup")

	restored := filepath.Join(dir, "data")
	tminus(t, "restore", "--data", restored, "-").input(backup).ends(0)
	assert.Contains(t, tminus(t, "verify", "--data", restored).ends(0), "is sound")
}
