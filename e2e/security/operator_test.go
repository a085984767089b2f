package security

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

func (s *site) commands(t *testing.T) {
	admin := s.variables(s.keys.Admin)
	secret := tminus(t, admin, "user", "add", "app", "--send", "app-*", "--consume", "app-*", "--group", "app").succeeds(t)
	s.secrets = append(s.secrets, secret)
	app := s.variables(s.as("app", transport.Secret(secret)))

	tminus(t, app, "send", "app-jobs", "hello").succeeds(t)
	assert.Contains(t, tminus(t, app, "consume", "--group", "app", "--count", "1", "app-jobs").succeeds(t), "hello")
	tminus(t, admin, "user", "set", "app", "--send=", "--monitor").succeeds(t)
	assert.Regexp(t, `(?m)^app +monitor +- +app-\* +app +- +-$`, tminus(t, admin, "user", "list").succeeds(t))
	tminus(t, app, "send", "app-jobs", "hello").fails(t, 1, `the user "app" may not send to the topic "app-jobs"`)
	tminus(t, admin, "user", "add", "app").fails(t, 1, "exists")
	tminus(t, admin, "user", "add", "admin").fails(t, 1, "--admin-secret-file")
	tminus(t, admin, "user", "add", "odd", "--send", "a.b").fails(t, 1, `the pattern "a.b"`)
	tminus(t, admin, "user", "remove", "absent").fails(t, 5, "not found")

	// These do not go through package client.
	_, follower := s.roles(t)
	for _, line := range [][]string{
		{"backup", filepath.Join(t.TempDir(), "backup")},
		{"drain", "--cancel", follower.Addr()},
		{"bench", "send", "--duration", "100ms", "--quiet"},
	} {
		tminus(t, app, line...).fails(t, 1, "access denied")
		tminus(t, admin, line...).succeeds(t)
	}

	renewed := tminus(t, admin, "user", "set", "app", "--new-secret").succeeds(t)
	s.secrets = append(s.secrets, renewed)
	tminus(t, app, "topic", "list").fails(t, 1, "the user or the secret is wrong")
	file := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(file, []byte(renewed+"\n"), 0o600))
	where := []string{"status", "--server", s.NameServers(), "--tls-ca", s.keys.File("ca.crt")}
	tminus(t, nil, append(where, "--user", "app", "--secret-file", file)...).succeeds(t)
	tminus(t, nil, append(where, "--user", "app")...).fails(t, 2, "--user needs a secret")
	tminus(t, nil, where...).fails(t, 1, "not signed")
	tminus(t, nil, where[:3]...).fails(t, 1, "only TLS")
}

func (s *site) httpNeedsLogin(t *testing.T) {
	sent, err := s.admin.Send(t.Context(), "web", []byte("private"), client.After(time.Hour), client.Keys("k"))
	require.NoError(t, err)
	message := "/api/topics/web/messages/" + sent.OffsetID
	_, n := s.roles(t)
	callers := []remoting.Dialer{
		s.as("", ""), s.as("admin", "not the secret"), s.as("stranger", ""),
		s.user(t, transport.Rights{Consume: only("web")}), s.user(t, transport.Rights{Monitor: true}), s.keys.Admin,
	}
	for _, route := range []struct {
		path, body string
		statuses   []int // for each caller
	}{
		{"/healthz", "", []int{200, 200, 200, 200, 200, 200}},
		{"/", "", []int{200, 200, 200, 200, 200, 200}}, // it has the login page, and no data
		{"/api/status", "", []int{401, 401, 401, 200, 200, 200}},
		{"/metrics", "", []int{401, 401, 401, 403, 200, 200}},
		{"/api/topics", "", []int{401, 401, 401, 200, 200, 200}},
		{"/api/activity", "", []int{401, 401, 401, 403, 200, 200}},
		{message, "", []int{401, 401, 401, 200, 403, 200}},
		{"/api/backup", "", []int{401, 401, 401, 403, 403, 200}},
		{"/api/topics/web/cancel", `{"key": "k"}`, []int{401, 401, 401, 403, 403, 200}},
	} {
		for i, d := range callers {
			status, text := fetch(t, n, d, route.path, route.body)
			assert.Equal(t, route.statuses[i], status, "%s for caller %d: %.200q", route.path, i, text)
		}
	}
}

func (s *site) usersReachNewBrokerName(t *testing.T) {
	early := s.user(t, transport.Rights{Send: only("spread")})
	added, err := s.Add()
	require.NoError(t, err)
	added.Expect, added.Join = 1, append([]string{added.Addr()}, added.Join...)
	added.Args = append(added.Args, "--set", "brokerName=broker-b")
	require.NoError(t, added.Start())
	for _, n := range s.Nodes { // a command learns of the broker names from any of them
		c := dial(t, n, s.keys.Admin, nil)
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			var info transport.ClusterInfo
			err := c.do(remoting.NewRequest(remoting.RequestClusterInfo, nil, nil)).DecodeBody(&info)
			if err != nil || len(info.Brokers)+len(info.Absent) != 2 {
				return fmt.Errorf("%s knows %+v: %w", n, info, err)
			}
			return nil
		}))
	}
	denied(t, dial(t, added, s.as("", ""), nil).do(send("spread", "")).Err())
	awaitLog(t, added, "adopting the users of another Raft group")
	require.NoError(t, rig.Until(t.Context(), func(context.Context) error { return dial(t, added, early, nil).do(send("spread", "")).Err() }))

	admin := s.variables(s.keys.Admin)
	tminus(t, admin, "user", "sync", "broker-c").fails(t, 5, "no such broker name")
	tminus(t, admin, "user", "sync", "broker-a").succeeds(t)
	assert.NotContains(t, tminus(t, admin, "user", "list").succeeds(t), "warning")
	dial(t, added, early, nil).store("spread", "")

	require.NoError(t, dial(t, added, s.keys.Admin, nil).do(remoting.NewRequest(remoting.RequestUpdateTopic,
		&remoting.UpdateTopicHeader{Topic: "only-in-b", ReadQueues: 1, WriteQueues: 1, Perm: transport.PermRead | transport.PermWrite}, nil)).Err())
	for _, n := range s.Nodes {
		c := dial(t, n, s.as("", ""), nil)
		require.NoError(t, rig.Until(t.Context(), func(context.Context) error {
			return c.ask(remoting.RequestRoute, &remoting.TopicHeader{Topic: "only-in-b"})
		}), "topic tables pass between broker names")
	}

	late := s.user(t, transport.Rights{Send: only("spread")})
	dial(t, added, late, nil).store("spread", "")
	require.NoError(t, s.admin.DeleteUser(t.Context(), late.Credentials.User))
	for _, n := range s.Nodes {
		denied(t, dial(t, n, late, nil).do(send("spread", "")).Err(), n)
	}
}

func (s *site) noSecretIsShown(t *testing.T) {
	admin, n := s.variables(s.keys.Admin), s.Nodes[0]
	// A secret in the place of a name must not be logged as one.
	denied(t, dial(t, n, s.as(s.secrets[0], "admin"), nil).ask(remoting.RequestStatus, nil))
	fetch(t, n, s.as(s.secrets[0], "admin"), "/", "")
	_, metrics := fetch(t, n, s.keys.Admin, "/metrics", "")
	raw := func(code transport.Code) string {
		reply := dial(t, n, s.keys.Admin, nil).do(remoting.NewRequest(code, nil, nil))
		require.NoError(t, reply.Err())
		return string(reply.Body)
	}
	shown := map[string]string{
		"tminus config":       tminus(t, admin, "config").succeeds(t),
		"tminus user list":    tminus(t, admin, "user", "list", "--json").succeeds(t),
		"the help":            tminus(t, admin, "user", "--help").succeeds(t),
		"a secret for a file": tminus(t, admin, "status", "--secret-file", s.secrets[0]).stderr,
		"getBrokerConfig":     raw(remoting.RequestGetConfig),
		"the list of users":   raw(remoting.RequestUsers),
		"the metrics":         metrics,
	}
	for _, n := range s.Nodes {
		shown["the log of "+n.Name] = n.Log()
	}
	assert.Contains(t, shown["getBrokerConfig"], "adminSecretFile="+s.keys.File("admin.secret"))
	assert.Contains(t, n.Log(), "denied a request")
	for _, name := range []string{"gossip.key", "node.key"} {
		text, err := os.ReadFile(s.keys.File(name))
		require.NoError(t, err)
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		s.secrets = append(s.secrets, lines[len(lines)/2])
	}
	for where, text := range shown {
		for _, secret := range s.secrets {
			assert.False(t, strings.Contains(text, secret), "%s has a secret", where)
		}
	}
}

func TestTheFirstUserLocksAnOpenCluster(t *testing.T) {
	t.Parallel()
	cluster := rig.Start(t, rig.Options{Nodes: 2})
	n, nobody := cluster.Nodes[1], []string{"TMINUS_SERVER=" + cluster.NameServers()}
	early := dial(t, n, remoting.Dialer{}, nil)
	early.store("t", "")
	dial(t, n, remoting.Dialer{Credentials: remoting.Credentials{User: "not yet", Secret: "a user"}}, nil).store("t", "")

	tminus(t, nobody, "user", "add", "app", "--send", "t").fails(t, 1, "add one with --admin first")
	snapshots := strings.Count(n.Log(), "took a snapshot")
	secret := tminus(t, nobody, "user", "add", "root", "--admin").succeeds(t)
	root := append([]string{"TMINUS_USER=root", "TMINUS_SECRET=" + secret}, nobody...)
	denied(t, early.do(send("t", "")).Err(), "a connection that was open")
	tminus(t, root, "user", "set", "root", "--admin=false").fails(t, 1, "no user would be an admin")

	// Alone after a crash, a node can replay nothing, and must still know its users.
	require.Eventually(t, func() bool { return strings.Count(n.Log(), "took a snapshot") > snapshots }, rig.WaitLimit, 10*time.Millisecond)
	cluster.Kill()
	for _, n := range cluster.Nodes {
		n.Dialer.Credentials = remoting.Credentials{User: "root", Secret: transport.Secret(secret)}
	}
	require.NoError(t, n.Start())
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error { return second(n.Status(ctx)) }))
	denied(t, dial(t, n, remoting.Dialer{}, nil).ask(remoting.RequestDrain, nil))
	status, _ := fetch(t, n, remoting.Dialer{}, "/metrics", "")
	assert.Equal(t, http.StatusUnauthorized, status)

	require.NoError(t, cluster.Start(t.Context()))
	tminus(t, root, "user", "remove", "root").fails(t, 1, `"root" is the last user`)
	denied(t, dial(t, n, remoting.Dialer{}, nil).do(send("t", "")).Err())
	tminus(t, root, "user", "unlock").succeeds(t)
	awaitOpen(t, n)
}

func TestANodeWithAnAdminRelaysNoStrangerToAnOpenLeader(t *testing.T) {
	t.Parallel()
	keys, cluster := rig.MakeKeys(t), rig.Start(t, rig.Options{Nodes: 1})
	locked, err := cluster.Add()
	require.NoError(t, err)
	locked.Args, locked.Dialer.Credentials = []string{"--admin-secret-file", keys.File("admin.secret")}, keys.Admin.Credentials
	require.NoError(t, cluster.Start(t.Context()))
	denied(t, dial(t, locked, remoting.Dialer{}, nil).do(send("t", "")).Err())
}

func TestANodeBeyondLoopbackSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	keys, data := rig.MakeKeys(t), filepath.Join(t.TempDir(), "data")
	// The address is reserved for examples, so a node that is let through cannot listen on it.
	serve := []string{"serve", "--data", data, "--listen", "192.0.2.1:9876"}
	certs, admin := []string{"--certs", keys.Dir}, []string{"--admin-secret-file", keys.File("admin.secret")}

	tminus(t, nil, serve...).fails(t, 1, `add "--certs DIR --admin-secret-file DIR/admin.secret"; or, on a network that you trust, add --insecure`)
	tminus(t, nil, append(serve, admin...)...).fails(t, 1, "beyond loopback: without --certs anyone can pass for a node.")
	tminus(t, nil, append(serve, certs...)...).fails(t, 1, "beyond loopback: without --admin-secret-file it may serve any client.")
	tminus(t, []string{"TMINUS_INSECURE=true"}, append(serve, "--insecure=false")...).fails(t, 1, "beyond loopback")
	tminus(t, nil, append(serve, "--certs", t.TempDir())...).fails(t, 1, "node.crt")
	tminus(t, nil, append(serve, "--tls-cert", keys.File("node.crt"))...).fails(t, 1, "give both")
	tminus(t, nil, append(serve, "--admin-secret-file", os.DevNull)...).fails(t, 1, "a secret must be")
	tminus(t, nil, append(serve, "--admin-secret-file=")...).fails(t, 2, "is empty")
	assert.NoDirExists(t, data)
}
