//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
)

// signedScenarios make the requests that an application does, one-way ones included.
var signedScenarios = []string{
	"send-creates-topic", "send-async", "send-one-way", "send-compressed", "batch", "lookup", "transactions",
	"retry-by-send-back", "retry-by-plain-send", "retry-orderly-gives-up",
}

// TestCredentialsAndTLS has stock clients work as users with the least rights that
// they need, over TLS, and then with rights and a secret that will not do.
func TestCredentialsAndTLS(t *testing.T) {
	keys := rig.MakeKeys(t)
	cluster := rig.Start(t, rig.Options{Conf: strings.Join(settings(), "\n"), Customize: keys.Secure})
	on := target{nameServers: cluster.Addrs(), broker: cluster.Nodes[1].Addr(), cluster: cluster, dialer: keys.Admin}
	admin, err := tminus.New(on.nameServers, tminus.WithTLS(keys.Admin.TLS),
		tminus.WithCredentials(keys.Admin.Credentials.User, string(keys.Admin.Credentials.Secret)))
	require.NoError(t, err)
	defer admin.Close()

	javaTLS := []string{
		"-Dtls.enable=true", "-Dtls.test.mode.enable=false",
		"-Dtls.client.authServer=true", "-Dtls.client.trustCertPath=" + keys.File("ca.crt"),
	}
	allowed, denied := map[string]func(*testing.T){}, map[string]func(*testing.T){}
	for _, with := range []client{
		stockGoClient(t),
		javaClient(t, "java-4.9", java4, javaTLS...),
		oldJavaClient(t, javaTLS...),
		javaClient(t, "java-5-binary", java5, append(javaTLS, "-Drocketmq.serialize.type=ROCKETMQ")...),
	} {
		user := transport.User{Name: with.name, Secret: "sécret of " + transport.Secret(with.name), Rights: transport.Rights{
			Send: []string{"topic-*"}, Consume: []string{"topic-*"}, Groups: []string{"group-*"},
		}}
		require.NoError(t, admin.PutUser(t.Context(), user))
		with.command = append([]string{
			"env", "LC_ALL=C.UTF-8", driver.TLSVariable + "=on",
			driver.AccessKeyVariable + "=" + user.Name, driver.SecretKeyVariable + "=" + string(user.Secret),
		}, with.command...)
		process := with.launch(t, on)

		allowed[with.name] = func(t *testing.T) { playSigned(t, on, with, process) }
		denied[with.name+"-denied"] = func(t *testing.T) {
			foreign := newScene(t, on, with, process)
			foreign.topic = "foreign-" + foreign.topic
			foreign.isDenied("may not send to the topic")

			user.Secret = "no longer the driver's"
			require.NoError(t, admin.PutUser(t.Context(), user))
			newScene(t, on, with, process).isDenied("the user or the secret is wrong")
		}
	}
	for _, module := range []string{"admin4", "admin5"} {
		allowed[module] = func(t *testing.T) {
			tool, topic := startMqadmin(t, on, module, javaTLS...), "topic-of-"+module
			tool.run("updateTopic", "-c", clusterName, "-t", topic).has(`create topic to \S+ success\.`)
			tool.run("topicList").has("%s", topic)
			tool.run("brokerStatus", "-b", on.broker).has(`brokerVersionDesc\s*: tminus`)
		}
		denied[module+"-denied"] = func(t *testing.T) {
			impostor := on
			impostor.dialer.Credentials.Secret = "not the admin's"
			assert.Contains(t, startMqadmin(t, impostor, module, javaTLS...).try("topicList"), "the user or the secret is wrong")
		}
	}
	together(t, allowed)
	for _, n := range cluster.Nodes {
		assert.NotContains(t, n.Log(), "denied a request", "clients get over some denials in silence")
	}
	together(t, denied)
}

func playSigned(t *testing.T, on target, with client, process *driver.Process) {
	newScene(t, on, with, process).warmUp()
	tests := map[string]func(*testing.T){}
	for _, sc := range scenarios {
		if slices.Contains(signedScenarios, sc.name) {
			tests[sc.name] = func(t *testing.T) { sc.run(newScene(t, on, with, process)) }
		}
	}
	require.Len(t, tests, len(signedScenarios))
	together(t, tests)
}

// isDenied checks that the client is told why it cannot send, and stores nothing.
func (s *scene) isDenied(reason string) {
	s.setQueues(s.topic, 1)
	s.produce(driver.OneWay, plain("one way")...)
	_, err := s.tryProduce(driver.Sync, plain("denied")...)
	assert.ErrorContains(s.t, err, reason)
	assert.Empty(s.t, s.stored(s.topic))
}
