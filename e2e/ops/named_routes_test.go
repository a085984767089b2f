package ops

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// brokersOf returns the broker names in a route, as one node gives it.
func brokersOf(ctx context.Context, n *rig.Node, name string) (brokers []string, err error) {
	reply, err := rig.Call(ctx, n.Addr(), remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: name}, nil))
	if err != nil {
		return nil, err
	}
	var route transport.Route
	err = reply.DecodeBody(&route)
	for _, b := range route.Brokers {
		brokers = append(brokers, b.Name)
	}
	return brokers, err
}

func TestTheClusterAndEachBrokerHaveARoute(t *testing.T) {
	t.Parallel()
	options := rig.Options{Nodes: 1, Conf: "autoCreateTopicEnable=false"}
	a := rig.Start(t, options)
	b, err := a.NewGroup("broker-b", options)
	require.NoError(t, err)
	require.NoError(t, b.EndWith(t).Start(t.Context()))

	for name, want := range map[string][]string{
		"DefaultCluster": {"broker-a", "broker-b"}, "broker-a": {"broker-a"}, "broker-b": {"broker-b"},
	} {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
			got, err := brokersOf(ctx, a.Nodes[0], name)
			if err == nil && !slices.Equal(got, want) {
				return fmt.Errorf("the route of %s has %v", name, got)
			}
			return err
		}))
	}
	_, err = brokersOf(t.Context(), a.Nodes[0], "broker-c")
	assert.ErrorContains(t, err, "broker-c")
}

func TestASendCreatesATopicThatHasTheBrokersName(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1})
	producer := connect(t, c)
	const sends = 8 // twice round the queues of the route
	for range sends {
		_, err := producer.Send(t.Context(), c.BrokerName, []byte("x"))
		require.NoError(t, err)
	}
	records, err := c.ReadTopic(t.Context(), c.BrokerName)
	require.NoError(t, err)
	assert.Len(t, records, sends)
}

func TestTheTraceTopicNeedsNoAutomaticCreation(t *testing.T) {
	t.Parallel()
	c := rig.Start(t, rig.Options{Nodes: 1, Conf: "autoCreateTopicEnable=false"})
	assert.NotContains(t, succeed(t, "topic", "list", servers(c)), transport.TraceTopic, "nobody has asked for it")

	_, err := connect(t, c).Send(t.Context(), transport.TraceTopic, []byte("trace"))
	require.NoError(t, err)
	records, err := c.ReadTopic(t.Context(), transport.TraceTopic)
	require.NoError(t, err)
	assert.Len(t, records, 1)
}
