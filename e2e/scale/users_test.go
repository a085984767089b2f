package scale

import (
	"context"
	"os"
	"path/filepath"
	"sync"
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

// callAs makes one request of a group's first node.
func callAs(ctx context.Context, user remoting.Credentials, group *rig.Cluster, request *remoting.Frame) error {
	conn, err := remoting.Dialer{Credentials: user}.Dial(ctx, group.Nodes[0].Addr(), nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return err
	}
	return reply.Err()
}

func TestUsersChangeWhileAGroupIsDown(t *testing.T) {
	t.Parallel()
	const topic, secret = "orders", "a secret for this test"
	keys := rig.MakeKeys(t)
	admin := keys.Admin.Credentials
	options := rig.Options{Nodes: 1, Customize: func(n *rig.Node) {
		n.Args, n.Dialer.Credentials = []string{"--certs", keys.Dir, "--admin-secret-file", keys.File("admin.secret")}, admin
	}}
	a := rig.Start(t, options)
	b := addGroup(t, a, options)
	sendAs := func(ctx context.Context, user string, group *rig.Cluster) error {
		request := rig.SendRequest(remoting.QueueHeader{Topic: topic}, "id", 0, []byte("x"))
		return callAs(ctx, remoting.Credentials{User: user, Secret: secret}, group, request)
	}
	asAdmin := func(group *rig.Cluster, code transport.Code, header remoting.Header) {
		eventually(t, func(c *assert.CollectT) {
			assert.NoError(c, callAs(t.Context(), admin, group, remoting.NewRequest(code, header, nil)))
		})
	}
	root := connect(t, a, client.WithCredentials(admin.User, string(admin.Secret)))
	require.NoError(t, root.CreateTopic(t.Context(), topic, 1))
	for _, name := range []string{"removed", "restricted"} {
		require.NoError(t, root.PutUser(t.Context(), transport.User{Name: name, Secret: secret, Rights: transport.Rights{Send: []string{topic}}}))
	}
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, sendAs(t.Context(), "removed", b)) })

	// A topic that is made after the users shows that the second group has a table with both.
	asAdmin(a, remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{Topic: "later", ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead})
	asAdmin(b, remoting.RequestTopics, &remoting.OverviewHeader{Name: "later"})

	// The first group is the one that goes, since changes would go to it.
	a.Kill()
	awaitRoutes(t, topic, []string{nameB}, b)
	user := func(exitCode int, args ...string) string {
		return tminus(t, b, exitCode, append([]string{"user", "--user", admin.User, "--secret-file", keys.File("admin.secret")}, args...)...)
	}
	secretFile := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(secretFile, []byte(secret), 0o600))
	assert.Contains(t, user(0, "remove", "removed"), "to adopt this change when back: "+nameA)
	user(0, "set", "restricted", "--send=")
	user(0, "add", "added", "--send", topic, "--new-secret-file", secretFile)
	assert.Contains(t, user(1, "list"), "incomplete")

	var senders sync.WaitGroup
	returning, stop := context.WithCancel(t.Context())
	defer senders.Wait()
	defer stop()
	for _, name := range []string{"removed", "restricted"} {
		senders.Go(func() {
			assert.Error(t, rig.Until(returning, func(ctx context.Context) error { return sendAs(ctx, name, a) }), "%s was served", name)
		})
	}
	require.NoError(t, a.Start(t.Context()))
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, sendAs(t.Context(), "added", a)) })
	awaitRoutes(t, topic, both, a, b)
	assert.True(t, transport.IsDenial(sendAs(t.Context(), "removed", b)))
	assert.NotRegexp(t, "removed|warning", user(0, "list"))

	t.Log("a change that reaches only one group spreads by itself")
	asAdmin(b, remoting.RequestDeleteUser, &remoting.UserHeader{Name: "added"})
	eventually(t, func(c *assert.CollectT) { assert.True(c, transport.IsDenial(sendAs(t.Context(), "added", a))) })

	t.Log("an admin removes itself, which holds in both groups at once")
	require.NoError(t, root.PutUser(t.Context(), transport.User{Name: "leaver", Secret: secret, Rights: transport.Rights{Admin: true}}))
	require.NoError(t, connect(t, a, client.WithCredentials("leaver", secret)).DeleteUser(t.Context(), "leaver"))
	assert.True(t, transport.IsDenial(sendAs(t.Context(), "leaver", b)))
}
