//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	tminus "github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/e2e/interop/internal/driver"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// hasPythonClient says whether the package's wheel runs here.
	hasPythonClient = runtime.GOOS == "linux" && runtime.GOARCH == "amd64"

	pythonPackages = "../../bin/python"
)

// pythonScenarios are those that the package has the calls for. It has none for
// transactions, timers, SQL92, lookups or a retry limit, and a receipt has only an id.
var pythonScenarios = []string{
	"send-creates-topic", "send-async", "send-one-way", "send-compressed", "delay-level-above-table",
	"group-rebalances", "group-is-told-of-changes", "group-resumes", "groups-are-independent", "broadcast", "orderly",
	"start-from-last", "start-on-added-queue", "broadcast-starts-from-last", "topic-made-again",
	"reset-push", "reset-orderly", "retry-sent-back-twice",
	"filter-tags", "filter-tags-sharing-a-hash", "pull-limit",
	"cpp-batch", "cpp-reads-notices", "cpp-reads-check-backs", "cpp-retries-then-gives-up",
}

func installPythonClient() {
	if _, err := os.Stat(filepath.Join(pythonPackages, "rocketmq-0.4.4.dist-info")); err != nil && hasPythonClient {
		prepare("python3", "-m", "pip", "install", "--quiet", "--upgrade", "--target", pythonPackages, "--requirement", "python/requirements.txt")
	}
}

func pythonClient(environment ...string) client {
	command := append([]string{"env", "PYTHONPATH=" + pythonPackages}, environment...)
	return client{name: "python", family: python, command: append(command, "python3", "-B", "python/driver.py"), scenarios: pythonScenarios}
}

func needPythonClient(t *testing.T) {
	if !hasPythonClient {
		t.Skip("the Python package runs only on Linux on x86-64")
	}
}

// TestPythonWithCredentials is apart from TestCredentialsAndTLS because the client has no TLS.
func TestPythonWithCredentials(t *testing.T) {
	needPythonClient(t)
	t.Parallel()
	keys := rig.MakeKeys(t)
	asAdmin := remoting.Dialer{Credentials: keys.Admin.Credentials}
	cluster := rig.Start(t, rig.Options{Nodes: 1, Conf: strings.Join(settings(), "\n"), Customize: func(n *rig.Node) {
		n.Args, n.Dialer = append(n.Args, "--admin-secret-file", keys.File("admin.secret")), asAdmin
	}})
	admin, err := tminus.New(cluster.Addrs(), tminus.WithCredentials(asAdmin.Credentials.User, string(asAdmin.Credentials.Secret)))
	require.NoError(t, err)
	defer admin.Close()
	user := transport.User{Name: "python", Secret: "secret of python", Rights: transport.Rights{
		Send: []string{"topic-*"}, Consume: []string{"topic-*"}, Groups: []string{"group-*"},
	}}
	require.NoError(t, admin.PutUser(t.Context(), user))

	with := pythonClient(driver.AccessKeyVariable+"="+user.Name, driver.SecretKeyVariable+"="+string(user.Secret))
	with.scenarios = []string{"send-creates-topic", "send-one-way", "send-compressed", "cpp-batch", "orderly", "cpp-retries-then-gives-up"}
	play(t, target{nameServers: cluster.Addrs(), broker: cluster.Nodes[0].Addr(), cluster: cluster, dialer: asAdmin}, with)
	assert.NotContains(t, cluster.Nodes[0].Log(), "denied a request", "the client gets over some denials in silence")
}

// TestPythonRetriesWhatALostLeaderStored guards against a loss: the client sends a
// failed message back to the host in its record, and commits even if that fails.
func TestPythonRetriesWhatALostLeaderStored(t *testing.T) {
	needPythonClient(t)
	t.Parallel()
	on, with := startTminus(t), pythonClient()
	lost, err := on.cluster.Leader(t.Context())
	require.NoError(t, err)
	survivors := on.cluster.Others(lost)
	on.nameServers, on.broker = []string{survivors[0].Addr(), survivors[1].Addr()}, survivors[0].Addr()
	s := newScene(t, on, with, with.launch(t, on))
	s.setQueues(s.topic, 1)
	require.NoError(t, s.trySend(s.topic, 0, "again", property(driver.FailUntil, "1")).Err())

	lost.Kill()
	s.eventually("a route without the lost leader", func() bool {
		next, err := rig.LeaderAmong(t.Context(), survivors)
		require.NoError(t, err)
		return s.route(s.topic).Brokers[0].Addresses[0] == next.Addr()
	})
	got := s.join("a", driver.Subscription{}).await(2)
	assert.Equal(t, 1, got[1].Retries)
}
