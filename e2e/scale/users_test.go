package scale

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func TestANewGroupEntersRoutesWithTheUsers(t *testing.T) {
	t.Parallel()
	const topic, secret = "orders", "a secret for this test"
	options := withCerts(t)
	a := rig.Start(t, options)
	require.NoError(t, connect(t, a).PutUser(t.Context(), transport.User{Name: "root", Secret: secret, Rights: transport.Rights{Admin: true}}))
	root := connect(t, a, client.WithCredentials("root", secret))
	require.NoError(t, root.PutUser(t.Context(), transport.User{Name: "shop", Secret: secret, Rights: transport.Rights{Send: []string{topic}}}))
	require.NoError(t, root.CreateTopic(t.Context(), topic, 1))

	b, err := a.NewGroup(nameB, options)
	require.NoError(t, err)
	for _, n := range b.Nodes {
		n.Dialer.Credentials = remoting.Credentials{User: "root", Secret: secret}
	}
	require.NoError(t, b.EndWith(t).Start(t.Context()))
	awaitRoutes(t, topic, both, a, b)
	shop := connect(t, a, client.WithCredentials("shop", secret))
	assert.Equal(t, nameB, send(t, shop, topic, "x", client.After(time.Hour), keyOn(t, shop, topic, nameB)).Broker)
}
