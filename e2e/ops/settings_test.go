package ops

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

func TestTheLevelTableChangesByCommandOrByEveryFile(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Conf: "messageDelayLevel=1h"})
	inForce := func() string { return succeed(t, "config", servers(c)) }
	producer := connect(t, c)
	due := send(t, producer, "slow", client.Level(1)).Due

	succeed(t, "config", "set", servers(c), "messageDelayLevel", "10ms")
	send(t, producer, "quick", client.Level(1))
	awaitBodies(t, c, []string{"quick"})

	c.Kill()
	require.NoError(t, c.Start(t.Context()))
	assert.Regexp(t, `messageDelayLevel +cluster +live +10ms\n`, inForce(), "a restart with the same file undoes nothing")

	edited := t.TempDir() + "/broker.conf"
	require.NoError(t, os.WriteFile(edited, []byte("messageDelayLevel=7m"), 0o600))
	for _, n := range c.Nodes {
		assert.Contains(t, inForce(), "10ms")
		n.ConfPath = edited
		require.NoError(t, n.Restart())
		if n != c.Nodes[2] {
			awaitStatus(t, n, warns("messageDelayLevel=7m, which is not in force"))
		}
	}
	for _, n := range c.Nodes {
		status := awaitStatus(t, n, func(s transport.Status) bool { return s.Levels[0].Delay == "7m" && len(s.Warnings) == 0 })
		assert.Equal(t, due.UnixMilli(), status.Levels[0].NextDue.UnixMilli(), "the pending message has not moved")
	}
	assert.Regexp(t, `messageDelayLevel +cluster +file +7m\n`, inForce())
}

func TestConfigSaysWhereEachValueCameFrom(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{
		Conf: "fileReservedTime=48\nmaxMessageSize=1000\ntransactionCheckMax=1\nbrokerClusterName=shop\nbrokerRole=SLAVE\nbrokername=b",
		Customize: func(n *rig.Node) {
			n.Env = []string{"TMINUS_MAX_MESSAGE_SIZE=2000", "TMINUS_TRANSACTION_CHECK_MAX=2", "TMINUS_MESSAGE_DELAY_LEVEL=9s"}
			n.Args = []string{"--set", "transactionCheckMax=3"}
		},
	})
	assert.Contains(t, c.Nodes[0].Log(), "brokerRole has no meaning here")
	assert.Contains(t, c.Nodes[0].Log(), "the nearest is brokerName")
	assert.Contains(t, fail(t, "config", "set", servers(c), "maxMessageSize", "5"), "restart them in turn")
	succeed(t, "config", "set", servers(c), "fileReservedTime", "7d")

	leaderOf(t, c).Kill()
	successor, err := rig.LeaderAmong(t.Context(), c.Running())
	require.NoError(t, err)
	shown := succeed(t, "config", servers(c))
	for _, row := range []string{
		"fileReservedTime cluster live 168", "messageDelayLevel cluster environment 9s", "diskMaxUsedSpaceRatio cluster file 100",
		"brokerName node default broker-a", "brokerClusterName node file shop", "maxMessageSize node environment 2000",
		"transactionCheckMax node flag 3",
	} {
		assert.Regexp(t, strings.ReplaceAll(row, " ", " +")+"\n", shown)
	}

	successor.Kill()
	awaitStatus(t, c.Running()[0], func(s transport.Status) bool { return !s.Ready })
	assert.Contains(t, succeed(t, "config", servers(c), "fileReservedTime"), "may be out of date")
}
