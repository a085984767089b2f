package jepsen

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// These helpers are for tests that play one fault by hand, and look as an operator would.

const topic = "orders"

func mustBuild(t *testing.T, build func() (string, error)) string {
	binary, err := build()
	require.NoError(t, err)
	return binary
}

// command runs a command of tminus that is safe to repeat, until it succeeds.
func command(ctx context.Context, c *rig.Cluster, args ...string) (output string, err error) {
	err = rig.Until(ctx, func(ctx context.Context) error {
		printed, err := exec.CommandContext(ctx, c.Nodes[0].Binary, append(args, "--server", strings.Join(c.Addrs(), ","))...).CombinedOutput()
		output = string(printed)
		if err != nil {
			return fmt.Errorf("%w: %s", err, printed)
		}
		return nil
	})
	return output, err
}

func succeed(t *testing.T, c *rig.Cluster, args ...string) string {
	t.Helper()
	output, err := command(t.Context(), c, args...)
	require.NoError(t, err)
	return output
}

func connect(t *testing.T, c *rig.Cluster) *client.Client {
	connected, err := client.New(c.Addrs())
	require.NoError(t, err)
	t.Cleanup(connected.Close)
	return connected
}

func send(t *testing.T, c *client.Client, body string, options ...client.SendOption) client.Receipt {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), rig.WaitLimit)
	defer cancel()
	receipt, err := c.Send(ctx, topic, []byte(body), options...)
	require.NoError(t, err)
	return receipt
}

// untilStatus waits until the status of each of some nodes is as wanted.
func untilStatus(ctx context.Context, wanted func(transport.Status) bool, nodes ...*rig.Node) error {
	return rig.Until(ctx, func(ctx context.Context) error {
		for _, n := range nodes {
			status, err := n.Status(ctx)
			if err != nil {
				return err
			} else if !wanted(status) {
				status.Levels = nil
				return fmt.Errorf("%s says %+v", n, status)
			}
		}
		return nil
	})
}

func awaitStatus(t *testing.T, wanted func(transport.Status) bool, nodes ...*rig.Node) {
	t.Helper()
	require.NoError(t, untilStatus(t.Context(), wanted, nodes...))
}

func warns(text string) func(transport.Status) bool {
	return func(s transport.Status) bool { return strings.Contains(strings.Join(s.Warnings, "\n"), text) }
}

func isCalm(s transport.Status) bool { return s.Ready && len(s.Warnings) == 0 }

func awaitText(t *testing.T, read func() string, text string) {
	t.Helper()
	require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
		if got := read(); !strings.Contains(got, text) {
			return fmt.Errorf("%q is not in:\n%s", text, got)
		}
		return nil
	}))
}

// awaitBodies waits until the topic holds so many messages, and requires them to be these.
func awaitBodies(t *testing.T, c *rig.Cluster, want ...string) {
	t.Helper()
	got, err := c.AwaitBodies(t.Context(), topic, len(want))
	require.NoError(t, err)
	require.ElementsMatch(t, want, got)
}
