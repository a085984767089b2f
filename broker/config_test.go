package broker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/cluster"
)

func TestWhatClientsAndPeersAreTold(t *testing.T) {
	for _, c := range []struct {
		config        Config
		clients, peer string
	}{
		{Config{Listen: "h:100"}, "h:100", "h:101"},
		{Config{Listen: "h:100", Advertise: "balancer:7"}, "balancer:7", "h:101"},
		{Config{Listen: ":100", Advertise: "h:200"}, "h:200", "h:201"},
		{Config{Listen: "[::]:100", Advertise: "balancer:7", AdvertisePeer: "[fd00::1]:300"}, "balancer:7", "[fd00::1]:301"},
	} {
		c.config.DataDir = "data"
		_, resolved, err := c.config.resolve()
		require.NoError(t, err)
		assert.Equal(t, c.clients, resolved.Advertise.At(cluster.PortClient))
		assert.Equal(t, c.peer, resolved.AdvertisePeer.At(cluster.PortPeer))
	}
}

func TestExpectDefaultsToTheDistinctNodesListed(t *testing.T) {
	config := Config{DataDir: "data", Listen: "a:1", Join: []string{"a:1", " b:1", "a:1", ""}}
	_, resolved, err := config.resolve()
	require.NoError(t, err)
	assert.Equal(t, 2, resolved.Expect)
}

func TestABadFlagIsNamed(t *testing.T) {
	for want, config := range map[string]Config{
		`--listen: "9876" is not HOST:PORT`:   {Listen: "9876"},
		"also takes the next three":           {Listen: "h:65534"},
		"give --advertise a host":             {Listen: "0.0.0.0:9876"},
		`--join: "b" is not HOST:PORT`:        {Listen: "h:1", Join: []string{"b"}},
		"--expect 3 needs --join":             {Listen: "h:1", Expect: 3},
		`TMINUS_JOIN: "b" is not HOST:PORT`:   {Environment: []string{"TMINUS_JOIN=a:1;b"}},
		`--set "brokerName" is not KEY=VALUE`: {Settings: []string{"brokerName"}},
		"missing.conf":                        {Listen: "h:1", ConfFile: "missing.conf"},
	} {
		config.DataDir = "data"
		_, _, err := config.resolve()
		assert.ErrorContains(t, err, want)
	}
}

func TestTheConsoleKnowsTheNodesNames(t *testing.T) {
	config := Config{DataDir: "data", Listen: "0.0.0.0:9876", Advertise: "balancer:9876", AdvertisePeer: "inner:9876", Join: []string{"alias:9876"}}
	_, resolved, err := config.resolve()
	require.NoError(t, err)
	assert.Subset(t, ownNames(resolved), []string{"balancer:9879", "inner:9879", "alias:9879"})
}
