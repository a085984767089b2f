package release

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// caller talks to a fixture's node, as the user that the rig has for it.
type caller struct {
	t           *testing.T
	ctx         context.Context
	cluster     *rig.Cluster
	credentials remoting.Credentials
	client      *client.Client
}

func newCaller(t *testing.T, cluster *rig.Cluster) caller {
	credentials := cluster.Nodes[0].Dialer.Credentials
	return caller{t, patiently(t), cluster, credentials, connect(t, cluster, credentials)}
}

// call makes a request that package client has no method for.
func (c caller) call(request *remoting.Frame) *remoting.Frame {
	reply, err := c.cluster.Call(c.ctx, c.credentials.Sign(request))
	require.NoError(c.t, err)
	return reply
}

func connect(t *testing.T, cluster *rig.Cluster, as remoting.Credentials) *client.Client {
	c, err := client.New(cluster.Addrs(), client.WithCredentials(as.User, string(as.Secret)))
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func positionOf(t *testing.T, m *message) int64 {
	_, position, err := record.ParseMessageID(m.OffsetID)
	require.NoError(t, err)
	return position
}
