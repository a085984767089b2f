//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/grpcwire"
	"github.com/tminusmq/tminus/transport/remoting"
)

// signedSDKScenarios make each kind of call that needs no set-up with mqadmin.
var signedSDKScenarios = []sdkScenario{
	{name: "push-retry", run: pushRetry},
	{name: "recall", run: sdkRecall, without: []family{springSDK}},
	{name: "transactions", run: sdkTransactions},
}

// TestSDKUsers has each SDK work as a user with the least rights that it needs,
// and then with rights and a secret that will not do.
func TestSDKUsers(t *testing.T) {
	t.Parallel()
	keys := rig.MakeKeys(t)
	asAdmin := remoting.Dialer{Credentials: keys.Admin.Credentials}
	cluster := rig.Start(t, rig.Options{Nodes: 3, Conf: strings.Join(settings(), "\n"), Customize: func(n *rig.Node) {
		n.Args, n.Dialer = append(n.Args, "--admin-secret-file", keys.File("admin.secret")), asAdmin
	}})
	leader, err := cluster.Leader(t.Context())
	require.NoError(t, err)
	follower := cluster.Others(leader)[0].Addr() // which has to tell the leader who is calling
	on := &sdkTarget{
		target:    target{nameServers: cluster.Addrs(), broker: follower, cluster: cluster, dialer: asAdmin},
		endpoints: []string{follower},
	}
	admin, err := tminus.New(cluster.Addrs(), tminus.WithCredentials(asAdmin.Credentials.User, string(asAdmin.Credentials.Secret)))
	require.NoError(t, err)
	defer admin.Close()

	allowed, denied := map[string]func(*testing.T){}, map[string]func(*testing.T){}
	for _, with := range allSDKs(t) {
		user := transport.User{Name: with.name, Secret: "secret of " + transport.Secret(with.name), Rights: transport.Rights{
			Send: []string{"topic-*"}, Consume: []string{"topic-*"}, Groups: []string{"group-*"},
		}}
		require.NoError(t, admin.PutUser(t.Context(), user))
		process := on.launch(t, with.as(user.Name, string(user.Secret)))

		allowed[with.name] = func(t *testing.T) { on.play(t, with, process, signedSDKScenarios) }
		denied[with.name+"-denied"] = func(t *testing.T) {
			lacksRights(on.newScene(t, with, process))
			unsigned := on.newScene(t, with, process).dialGRPC()
			assert.Equal(t, grpcwire.Code_UNAUTHORIZED, unsigned.trySend(unsigned.message("1", "denied")).GetCode())

			// Its producer is running, so a change must reach a connection that is open.
			s := on.newScene(t, with, process)
			s.produce(driver.Sync, plain("allowed")...)
			user.Secret = "no longer the driver's"
			require.NoError(t, admin.PutUser(t.Context(), user))
			_, err := s.tryProduce(driver.Sync, plain("denied")...)
			s.requireCode(grpcwire.Code_UNAUTHORIZED, err)
			assert.Equal(t, []string{"allowed"}, storedBodies(s.stored(s.topic)))
		}
	}
	together(t, allowed)
	for _, n := range cluster.Nodes {
		assert.NotContains(t, n.Log(), "denied a request", "SDKs get over some denials in silence")
	}
	together(t, denied)
}

// lacksRights tries a group and a topic that are not the user's.
func lacksRights(s *sdkScene) {
	s.setQueues(s.topic, 1)
	s.put(s.topic, 0, "private")
	// Settings are answered before any right is checked, so it is the receive that fails.
	intruder := s.joinSimple("intruder", driver.Subscription{Group: "foreign-" + s.group})
	_, err := intruder.poll(leaseTime)
	s.requireCode(grpcwire.Code_FORBIDDEN, err)
	intruder.leave()

	s.topic = "foreign-" + s.topic
	s.setQueues(s.topic, 1)
	_, err = s.tryProduce(driver.Sync, plain("denied")...)
	if s.client.family == pythonSDK {
		require.Error(s.t, err) // it does not say why a route was refused
	} else {
		s.requireCode(grpcwire.Code_FORBIDDEN, err)
	}
	assert.Empty(s.t, s.stored(s.topic))
}
