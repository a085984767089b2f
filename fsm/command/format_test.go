package command

import (
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/internal/codec"
	"github.com/tminusmq/tminus/transport"
)

// The tests of this file hold the Raft log's format still: entries that a
// release wrote must mean the same for ever. Their files are never rewritten.

var (
	epoch      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	leaderHost = netip.MustParseAddrPort("10.0.0.1:9876")
)

// format1Commands returns the commands of testdata/format1/commands.hex, in its
// order. The fields of a command have distinct values, so that two cannot change
// places unseen. Their literals have no keys, so a new field stops the build.
func format1Commands() []Command {
	queue, quota, delay := QueueID{"orders", 3}, Quota{4, 5}, Delay{6, 7 * time.Second, 8}
	settings := []Setting{{"name", "value"}}
	user := func(monitor, admin bool) transport.User {
		return transport.User{Name: "user", Secret: "secret", Rights: transport.Rights{
			Send: []string{"send"}, Consume: []string{"consume"}, Groups: []string{"groups"},
			AdminTopics: []string{"admin-topics"}, AdminGroups: []string{"admin-groups"}, Monitor: monitor, Admin: admin,
		}}
	}
	return []Command{
		&Barrier{},
		&Send{queue, 9, "once", time.Minute, 1, 10, leaderHost, 11, []Message{{12, "a\x01b", []byte("body"), delay, "key"}}},
		&Deliver{13, 14, quota},
		&Fire{"orders", quota},
		&PutTopic{Topic{"orders", 15, 16, 6}},
		&CommitOffset{"group", queue, 17, true},
		&Join{"group", Member{"client", "type", "model", "from", []Subscription{{"orders", "kind", "filter", 18}}}},
		&Leave{"group", "client"},
		&Lock{"group", "client", []QueueID{queue}},
		&Unlock{"group", "client", []QueueID{queue}},
		&Form{"cluster", settings},
		&Configure{settings, true},
		&Retire{"node"},
		&Amend{"orders", Selector{"id", "key"}, true, delay, "once"},
		&EndTransaction{19, "producers", Abandon},
		&RescheduleCheck{time.Hour, []int64{20}, []int64{21}},
		&TrimV1{22, 23, quota},
		&DeleteTopic{"orders", quota, true},

		&PutGroup{"group", "reason", 24},
		&DeleteGroup{"group", true},
		&Reset{"group", "orders", []QueueOffset{{25, 26}, {27, 28}}},
		&TakeReset{"group", queue, 29},
		&CountTraffic{30, 31},
		&DropStaleLocks{},
		// It takes two commands to tell three booleans apart.
		&PutUser{user(true, false), true},
		&PutUser{user(false, true), true},
		&DeleteUser{"user", true},
		&SetMode{transport.ModeReadOnly, 32 * time.Second},
		&PutNeighbour{Neighbour{"broker", "cluster", []string{"peer-1", "peer-2"}, true}},
		&MarkTopicsDeleted{[]string{"orders", "invoices"}, true},
		&Adopt{[]SharedTopic{{Topic{"retries", 33, 34, 6}, []string{"orders", "invoices"}, "reason", 0, nil, nil, transport.Webhook{}, false, 0}}},
	}
}

// format2Commands is likewise for testdata/format2/commands.hex.
func format2Commands() []Command {
	queue, quota, scope := QueueID{"%DLQ%group", 3}, Quota{4, 5}, Scope{RemoveUnread, 6}
	lease := LeaseID{queue, 15, 16}
	return []Command{
		&RaiseVersion{7},
		&HoldReleases{true},
		&Sweep{scope, quota},
		&Expire{"orders", scope, quota},
		&Compact{8, 9, quota},
		&SetMaxAge{"orders", 10 * time.Second},
		&Resend{queue, 11, *format1Commands()[1].(*Send)},
		&DeleteDeadLetters{queue, 12, 13, quota},
		&Unsubscribe{"group", "orders"},
		&NoteStart{"group", "orders"},
		&PauseReleases{"orders", true},
		&LimitReleases{"orders", 120},
		&StartBulkChange{"orders", "id", Filter{"key", "prefix", "tag", 121, 122}, true, -123 * time.Second, Delay{124, 125 * time.Second, 126}},
		&StepBulkChange{"orders", "id", quota},
		&SetLocked{true},
		&AdoptUsers{Access{true, false, 14, 160}, []UserRecord{
			{transport.User{Name: "user", Secret: "secret", Rights: transport.Rights{Admin: true}}, UserStamp{161, 162, false}},
			{transport.User{Name: "gone"}, UserStamp{163, 163, true}},
		}},

		&StartReceiving{"group", "orders", "kind", "filter", true, false},
		&StopReceiving{"group", "orders"},
		&Lease{"group", "orders", []Claim{{queue, []int64{17, 300}, 18, 19, []int64{20}}, {}}, 21 * time.Second, 1<<63 + 22, true, 23, "attempt"},
		&AdmitRetries{"group", "orders", quota},
		&Ack{"group", []LeaseID{lease, {}}},
		&ChangeInvisibility{"group", lease, 24 * time.Second},
		&GiveUp{"group", lease},
		&ShortenLeases{"group", 25, 26 * time.Second},
		&ExpireLastAttempts{27, quota},
		&PutWebhook{"group", transport.Webhook{Topic: "orders", URL: "url", Secret: "secret", Timeout: 32, Concurrency: 33}},
		&PutPolicy{"group", Policy{true, 28, false, nil, false}},
		&PutPolicy{"group", Policy{false, 29, true, transport.Backoff{30, 31}, false}},
		&PutPolicy{"group", Policy{false, 0, false, nil, true}},
		&SetConsumeMode{"group", "orders", true},

		&PutSchedule{"daily", "orders", 29, Timing{30 * time.Second, "cron", "zone", 31, 32, 33, 34, transport.MissedLatest}, Template{"a\x01b", "body"}, 35, 36},
		&PauseSchedule{"daily", "orders", true},
		&DeleteSchedule{"daily", "orders"},
		&FireSchedules{[]Firing{{"daily", 37, 38, []int64{39, 400}, 41}, {}}},
		&UnblockSchedules{[]string{"daily", "hourly"}},

		&Import{queue, "log", 140, 141, 142, []ImportEntry{
			{143, transport.ImportRolled, "fingerprint", *format1Commands()[1].(*Send), Recall{"key", 144, 145}},
		}, []transport.GroupOffset{{Group: "group", Offset: 146}}},
	}
}

func TestFormat1Commands(t *testing.T) {
	testCommands(t, "testdata/format1/commands.hex", format1Commands())
}
func TestFormat2Commands(t *testing.T) {
	testCommands(t, "testdata/format2/commands.hex", format2Commands())
}

func testCommands(t *testing.T, file string, commands []Command) {
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	require.Len(t, lines, len(commands))

	for i, want := range commands {
		name, digits, _ := strings.Cut(lines[i], " ")
		t.Run(name, func(t *testing.T) {
			data, err := hex.DecodeString(digits)
			require.NoError(t, err)
			var got Command
			require.NoError(t, codec.Decode(data, func(c *codec.Codec) { codeCommand(c, &got) }))
			assert.Equal(t, want, got)
			assert.Equal(t, digits, hex.EncodeToString(Encode(want)))
		})
	}
}

func TestEveryCommandHasATestOfItsBytes(t *testing.T) {
	tested := map[kind]bool{}
	for _, cmd := range slices.Concat(format1Commands(), format2Commands()) {
		tested[cmd.kind()] = true
	}
	for k, create := range newCommand {
		assert.True(t, tested[k], "%T has none", create())
	}
}

func TestFormat1Entry(t *testing.T) {
	const commandsInEntry = 18
	want := format1Commands()[:commandsInEntry]
	text, err := os.ReadFile("testdata/format1/entry.hex")
	require.NoError(t, err)
	data, err := hex.DecodeString(strings.Join(strings.Fields(string(text)), ""))
	require.NoError(t, err)

	head, got, err := DecodeEntry(data)
	require.NoError(t, err)
	assert.Equal(t, Stamp{Version1, epoch.UnixNano(), leaderHost}, head)
	assert.Equal(t, want, got)
}

func TestEachCommandIsAdmittedFromItsOwnVersionOn(t *testing.T) {
	for _, cmd := range format1Commands() {
		assert.NoError(t, Version1.Admits(cmd), "%T", cmd)
	}
	for _, cmd := range append(format2Commands(), &Configure{Settings: []Setting{{"cleanFileForciblyEnable", "true"}}}) {
		assert.ErrorIs(t, Version1.Admits(cmd), ErrNeedsUpgrade, "%T", cmd)
		assert.NoError(t, Version2.Admits(cmd), "%T", cmd)
	}
}
