package security

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// lockByUser adds an admin to an open cluster, whose nodes have no --admin-secret-file.
func lockByUser(t *testing.T, cluster *rig.Cluster) (root remoting.Dialer) {
	secret := tminus(t, []string{"TMINUS_SERVER=" + cluster.NameServers()}, "user", "add", "root", "--admin").succeeds(t)
	root.Credentials = remoting.Credentials{User: "root", Secret: transport.Secret(secret)}
	for _, n := range cluster.Nodes {
		n.Dialer = root
	}
	return root
}

func variablesOf(cluster *rig.Cluster, d remoting.Dialer) []string {
	return []string{"TMINUS_SERVER=" + cluster.NameServers(), "TMINUS_USER=" + d.Credentials.User, "TMINUS_SECRET=" + string(d.Credentials.Secret)}
}

// neverServes makes unsigned requests of a node from before its start, until stop is called.
func neverServes(t *testing.T, n *rig.Node) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for _, request := range []*remoting.Frame{send("t", ""), remoting.NewRequest(remoting.RequestSettings, nil, nil)} {
		callers.Go(func() {
			err := rig.Until(ctx, func(ctx context.Context) error {
				_, err := rig.Call(ctx, n.Addr(), request)
				return err
			})
			assert.Error(t, err, "%s served request %d to a stranger", n, request.Code)
		})
	}
	stop = func() {
		cancel()
		callers.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestNoNodeThatJoinsALockedClusterIsEverOpen(t *testing.T) {
	t.Parallel()
	a := rig.Start(t, rig.Options{})
	stale, wiped := a.Nodes[1], a.Nodes[2]
	stale.Kill()
	root := lockByUser(t, a)

	stop := neverServes(t, stale)
	require.NoError(t, a.Start(t.Context()))
	stop()

	require.NoError(t, wiped.Wipe())
	stop = neverServes(t, wiped)
	require.NoError(t, a.Start(t.Context()))
	stop()

	b, err := a.NewGroup("broker-b", rig.Options{Nodes: 1, Customize: func(n *rig.Node) { n.Dialer = root }})
	require.NoError(t, err)
	added := b.EndWith(t).Nodes[0]
	stop = neverServes(t, added)
	require.NoError(t, b.Start(t.Context()))
	dial(t, added, root, nil).store("t", "")
	stop()

	// Only this opens it, and neither group takes the lock back from the other.
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error {
		for _, n := range a.Nodes {
			if status, err := n.Status(ctx); err != nil || len(status.Brokers) != 2 || !status.Brokers[1].Up {
				return errors.Join(err, fmt.Errorf("%s has yet to hear of broker-b", n))
			}
		}
		return nil
	}))
	tminus(t, variablesOf(a, remoting.Dialer{}), "user", "unlock").fails(t, 1, "not signed")
	tminus(t, variablesOf(a, root), "user", "unlock").succeeds(t)
	for _, n := range append(a.Running(), added) {
		awaitOpen(t, n)
	}
}

// awaitOpen allows for a follower that has yet to hear of the change.
func awaitOpen(t *testing.T, n *rig.Node) {
	require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error { return second(rig.Call(ctx, n.Addr(), send("t", ""))) }))
}

func TestAClusterStaysLockedWithoutItsAdminsFile(t *testing.T) {
	t.Parallel()
	keys := rig.MakeKeys(t)
	admin := remoting.Dialer{Credentials: keys.Admin.Credentials}
	cluster := rig.Start(t, rig.Options{Nodes: 1, Customize: func(n *rig.Node) {
		n.Args, n.Dialer = []string{"--admin-secret-file", keys.File("admin.secret")}, admin
	}})
	n := cluster.Nodes[0]
	dial(t, n, admin, nil).store("t", "")
	tminus(t, variablesOf(cluster, admin), "user", "unlock").fails(t, 1, "restart the nodes without those")

	n.Args = nil
	require.NoError(t, n.Restart())
	awaitLog(t, n, "it serves nobody; start its nodes with --admin-secret-file")
	denied(t, dial(t, n, remoting.Dialer{}, nil).do(send("t", "")).Err())
	status, _ := fetch(t, n, remoting.Dialer{}, "/api/backup", "")
	assert.Equal(t, http.StatusUnauthorized, status)
}

func TestAKeyThatAsksForProtectionGetsItOrStopsTheStart(t *testing.T) {
	t.Parallel()
	for line, remedy := range map[string]string{
		"aclEnable=true":                `aclEnable asks for callers to be checked, but no users are set up. Run "tminus certs DIR"`,
		"authenticationEnabled=true":    "--admin-secret-file",
		"tls.server.mode=enforcing":     "tls.server.mode asks for TLS",
		"tls.client.authServer=true":    "--certs DIR",
		"rejectTransactionMessage=true": "Remove the key",
	} {
		n := rig.Prepare(t, rig.Options{Nodes: 1, Conf: line}).Nodes[0]
		tminus(t, nil, "serve", "-c", n.ConfPath, "--data", n.DataDir, "--listen", n.Addr(), "--insecure").fails(t, 1, remedy)
	}

	cluster := rig.Start(t, rig.Options{Nodes: 1, Conf: "aclEnable=false"})
	n, root := cluster.Nodes[0], lockByUser(t, cluster)
	require.NoError(t, n.Stop(t.Context()))
	require.NoError(t, os.WriteFile(n.ConfPath, []byte("aclEnable=true\n"), 0o600))
	require.NoError(t, cluster.Start(t.Context()), "it has a user")
	tminus(t, variablesOf(cluster, root), "user", "unlock").fails(t, 1, "aclEnable")

	keys := rig.MakeKeys(t)
	rig.Start(t, rig.Options{Nodes: 1, Customize: keys.Secure, Conf: "aclEnable=true\ntls.server.mode=enforcing\ntls.client.authServer=true"})

	// It is refused before it listens.
	exposed := tminus(t, nil, "serve", "-c", n.ConfPath, "--data", filepath.Join(t.TempDir(), "data"), "--listen", "192.0.2.1:9876")
	exposed.fails(t, 1, "aclEnable asks for protection")
	assert.NotContains(t, exposed.stderr, "--insecure")
}
