package usertest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// command is one run of a program against the shared cluster.
type command struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func newCommand(t *testing.T, program string, args ...string) *command {
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	t.Cleanup(cancel)
	c := &command{Cmd: exec.CommandContext(ctx, program, args...), t: t}
	// A program that is built with the race detector would idle for a second at its end.
	c.Env = append(os.Environ(), "TMINUS_SERVER="+strings.Join(shared.Addrs(), ","), "TZ=UTC", "GORACE=atexit_sleep_ms=0")
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	rig.DieWithParent(c.Cmd)
	return c
}

func tminus(t *testing.T, args ...string) *command {
	binary, err := rig.Binary()
	require.NoError(t, err)
	return newCommand(t, binary, args...)
}

func (c *command) input(text string) *command {
	c.Stdin = strings.NewReader(text)
	return c
}

func (c *command) start() *command {
	require.NoError(c.t, c.Start())
	return c
}

// ends runs c if it has not started, checks its exit code and returns its output.
func (c *command) ends(code int) string {
	c.t.Helper()
	if c.Process == nil {
		c.start()
	}
	err := c.Wait()
	require.Equal(c.t, code, c.ProcessState.ExitCode(), "%v: %v: %s", c.Args[1:], err, &c.stderr)
	return c.stdout.String()
}

// fails is like ends, but returns the error, which must be one line.
func (c *command) fails(code int) string {
	c.t.Helper()
	c.ends(code)
	assert.Regexp(c.t, `\Atminus: [^\n]+\n\z`, c.stderr.String())
	return c.stderr.String()
}

// line has the fields of the commands' JSON lines that the tests look at.
type line struct {
	Line                                    int
	Outcome, ID, Due, Body, BodyBase64, Tag string
	Keys                                    []string
	Properties                              map[string]string
}

func jsonLines(t *testing.T, output string) (lines []line) {
	for text := range strings.Lines(output) {
		var l line
		require.NoError(t, json.Unmarshal([]byte(text), &l), text)
		lines = append(lines, l)
	}
	return lines
}

func TestSendThenConsumeShowsTheMessageWhoeverStartsFirst(t *testing.T) {
	t.Parallel()
	topic := newName()
	beforeTheTopic := tminus(t, "consume", "--count", "1", topic).start()
	assert.Regexp(t, `^sent \w{32} to \w+, due 20\S+Z\n$`, tminus(t, "send", "--level", "2", topic, "hello").ends(0))
	beforeItIsDue := tminus(t, "consume", "--count", "1", topic).start()
	for _, c := range []*command{beforeTheTopic, beforeItIsDue, tminus(t, "consume", "--count", "1", topic)} {
		assert.Regexp(t, `^20\S+  hello\n$`, c.ends(0))
		assert.Empty(t, c.stderr.String())
	}
}

func TestJSONLinesSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	from, to := newName(), newName()
	receipts := jsonLines(t, tminus(t, "send", "--json", "--order-key", "k", "--tag", "flag", from).input(
		`{"body":"héllo","tag":"own","keys":["k1"],"properties":{"total":5}}`+"\r\n\r\n"+
			`{"bodyBase64":"/wA="}`+"\r\n"+
			`{"body":"later","at":"2030-01-01T09:00:00+01:00"}`).ends(0))
	require.Len(t, receipts, 3)
	assert.Equal(t, line{Line: 4, Outcome: "done", ID: receipts[2].ID, Due: "2030-01-01T08:00:00Z"}, receipts[2])

	copied := tminus(t, "consume", "--json", "--count", "2", from).ends(0)
	assert.Equal(t, receipts[0].ID, jsonLines(t, copied)[0].ID)
	receipts = jsonLines(t, tminus(t, "send", "--json", "--order-key", "k", to).input(copied).ends(0))
	assert.Equal(t, []line{
		{ID: receipts[0].ID, Body: "héllo", Tag: "own", Keys: []string{"k1"}, Properties: map[string]string{"total": "5"}},
		{ID: receipts[1].ID, BodyBase64: "/wA=", Tag: "flag"},
	}, jsonLines(t, tminus(t, "consume", "--json", "--count", "2", to).ends(0)))
}

func TestAGroupGoesOnExactlyWhereCountStopped(t *testing.T) {
	t.Parallel()
	topic, group := newName(), newName()
	tminus(t, "send", topic).input(strings.Join(numbers(0, 20), "\n")).ends(0)
	var bodies []string
	for _, count := range []string{"7", "13"} {
		for _, l := range jsonLines(t, tminus(t, "consume", "--json", "--group", group, "--count", count, topic).ends(0)) {
			bodies = append(bodies, l.Body)
		}
	}
	assert.ElementsMatch(t, numbers(0, 20), bodies)
	assert.Empty(t, tminus(t, "consume", "--group", group, "--idle", "500ms", topic).ends(0))
}

func TestAnInterruptedConsumerCommitsAndABodyStaysText(t *testing.T) {
	t.Parallel()
	_, topic := withTopic(t, 1)
	group := newName()
	tminus(t, "send", "--tag", "other", topic, "filtered").ends(0)
	tminus(t, "send", "--input", "raw", "--property", "total=5", topic).input("\x1b]0;title\a\n\xff").ends(0)
	consumer := tminus(t, "consume", "--group", group, "--filter", "total = 5", topic).start()
	eventually(t, "the message is handled", func() bool { return committed(t, group, topic) == 2 })
	require.NoError(t, consumer.Process.Signal(os.Interrupt))
	assert.Equal(t, []string{`\x1b]0;title\a\n\xff`}, strings.Fields(consumer.ends(0))[1:])
}

func TestErrorsAreOneLineWithAUsefulExitCode(t *testing.T) {
	t.Parallel()
	topic := newName()
	for want, args := range map[string][]string{
		"TOPIC is missing":  {"send"},
		"put quotes":        {"send", topic, "two", "words"},
		"only one of":       {"send", "--level", "1", "--after", "1s", topic, "x"},
		"--after is empty":  {"send", "--after", "", topic, "x"},
		"not one HOST:PORT": {"status", "--server", "localhost"},
		"first, last or":    {"consume", "--from", "middle", topic},
		"unknown command":   {"sned"},
	} {
		assert.Contains(t, tminus(t, args...).fails(2), want)
	}
	assert.Contains(t, tminus(t, "consume", "--filter", "a >", transport.ScheduleTopic).fails(1), "refused")

	partial := tminus(t, "send", "--json", topic).input("{\"body\":\"good\"}\nbad\n{\"body\":\"unread\"}\n")
	assert.Contains(t, partial.fails(1), "line 2")
	assert.Len(t, jsonLines(t, partial.stdout.String()), 1)
	assert.Equal(t, []string{"good"}, stored(t, shared, topic))
}

func TestASendOfUnknownOutcomeExitsWith3(t *testing.T) {
	wire.apply(t, rules{answer: func(request *remoting.Frame) *remoting.Frame {
		if isSend(request) {
			return refusal(request, transport.ReplySystemError)
		}
		return nil
	}})
	c := tminus(t, "send", "--server", wire.addr(), "--json", newName(), "x")
	assert.Contains(t, c.fails(3), "outcome unknown")
	assert.Equal(t, "unknown", jsonLines(t, c.stdout.String())[0].Outcome)
}

func TestStatusGivesTheLeadersView(t *testing.T) {
	t.Parallel()
	tminus(t, "send", "--level", "6", newName(), "x").ends(0)

	// A busy machine can hold an election at any time, so these may take a few tries.
	var text string
	for _, server := range shared.Addrs() {
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			var status transport.Status
			err := json.Unmarshal([]byte(tminus(t, "status", "--json", "--server", server).ends(0)), &status)
			text = tminus(t, "status", "--server", server).ends(0)
			if status.LeaderID != status.NodeID || !strings.Contains(text, "is ready. The leader is 127.") {
				return fmt.Errorf("not the leader's view: %+v, then %s", status, text)
			}
			return err
		}))
	}
	assert.Regexp(t, `(?m)^6 +1h +[1-9]\d* +0 +\d+ +20`, text)
	for _, address := range shared.Addrs() {
		assert.Contains(t, text, address)
	}
}

func TestStatusWorksWithoutALeader(t *testing.T) {
	t.Parallel()
	cluster := rig.Prepare(t, rig.Options{})
	servers := cluster.NameServers()
	assert.Contains(t, tminus(t, "status", "--server", servers).fails(1), "check the addresses")

	require.NoError(t, cluster.Nodes[1].Start())
	eventually(t, "the node answers", func() bool {
		_, err := cluster.Nodes[1].Status(t.Context())
		return err == nil
	})
	assert.Contains(t, tminus(t, "status", "--server", servers).ends(0), "Not ready")
}

func TestConfigAndTopicCommands(t *testing.T) {
	const server, key = "--server", "messageDelayLevel"
	tminus(t, "config", "set", server, wire.addr(), key, "2s 1d").ends(0)
	assert.Contains(t, tminus(t, "config", "set", server, wire.addr(), key, "soon").fails(1), "soon")
	assert.Equal(t, "2s 1d\n", tminus(t, "config", server, wire.addr(), key).ends(0))
	assert.Regexp(t, key+` +cluster +file +`+levels+"\n", tminus(t, "config").ends(0))

	topic := newName()
	tminus(t, "topic", "create", "--queues", "7", topic).ends(0)
	c := connect(t, shared.Addrs()...)
	var queues []int
	for range 7 {
		queues = append(queues, send(t, c, topic, "x").Queue)
	}
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5, 6}, slices.Sorted(slices.Values(queues)))
}
