package release

import (
	"archive/zip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/variant"
	"github.com/tminusmq/tminus/transport/remoting"
)

var newFixtures = flag.String("write-fixtures", "", "first write fixtures with $TMINUS_BINARY or this build, as testdata/`NAME`-*")

func TestFixtures(t *testing.T) {
	if *newFixtures != "" {
		writeFixtures(t, filepath.Join("testdata", *newFixtures))
	}
	binary, err := variant.Build("tminus-skewable", variant.Skewable...)
	require.NoError(t, err)
	fixtures, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, fixtures)
	for _, fixture := range fixtures {
		t.Run(fixture.Name(), func(t *testing.T) { testFixture(t, binary, filepath.Join("testdata", fixture.Name())) })
	}
}

func testFixture(t *testing.T, binary, dir string) {
	var want contents
	require.NoError(t, json.Unmarshal([]byte(readFile(t, dir, contentsFile)), &want))
	require.NotEmpty(t, want.Topics)
	cluster := startFixture(t, binary, dir, want)

	// Only the leader answers, and each replica has come to its state in its own way.
	for _, n := range cluster.Nodes {
		t.Run("on "+n.Name, func(t *testing.T) {
			newCaller(t, cluster).makeLeader(n)
			findContents(t, cluster, want)
		})
	}
	for _, deleted := range want.DeletedTopics {
		t.Run(deleted.Name, func(t *testing.T) { newCaller(t, cluster).findDeleted(deleted) })
	}
	if want.Backup {
		admin := newCaller(t, cluster)
		require.NoError(t, admin.client.Resume(admin.ctx))
	}
	for _, topic := range want.Topics {
		t.Run("consume "+topic.Name, func(t *testing.T) { reader{newCaller(t, cluster), topic}.consumeTheRest() })
	}
}

func findContents(t *testing.T, cluster *rig.Cluster, want contents) {
	admin := newCaller(t, cluster)
	settings, err := admin.client.Config(admin.ctx)
	require.NoError(t, err)
	assert.Subset(t, settings, want.Settings)
	admin.findUsers(want.Users)
	for _, topic := range want.Topics {
		t.Run(topic.Name, func(t *testing.T) { reader{newCaller(t, cluster), topic}.findAll() })
	}
}

// startFixture starts nodes on a fixture's data. Their clocks go on from when it was
// written, so on whichever date this runs, none of it has fallen due or expired.
func startFixture(t *testing.T, binary, dir string, want contents) *rig.Cluster {
	home := t.TempDir()
	clockFile := filepath.Join(home, "skew")
	require.NoError(t, variant.SetSkew(clockFile, time.Until(want.WrittenAt)))
	cluster := rig.Prepare(t, rig.Options{Nodes: want.Nodes, Binary: binary, Customize: func(n *rig.Node) {
		n.DataDir = filepath.Join(home, n.Name)
		n.Env = []string{variant.ClockVariable + "=" + clockFile}
		n.Dialer.Credentials = credentialsOf(want.Users[0])
	}})

	archive, first := filepath.Join(dir, want.Archive), cluster.Nodes[0]
	if want.Archive == zipFile {
		data, err := zip.OpenReader(archive)
		require.NoError(t, err)
		require.NoError(t, os.CopyFS(first.DataDir, data))
		require.NoError(t, data.Close())
	} else {
		succeed(t, exec.Command("tar", "-xzf", archive, "-C", home))
	}
	if want.Backup {
		succeed(t, exec.Command(binary, "restore", "--data", first.DataDir, filepath.Join(home, backupFile)))
	}
	for _, n := range cluster.Nodes {
		succeed(t, exec.Command(binary, "verify", "--data", n.DataDir))
	}

	require.NoError(t, cluster.Start(t.Context()))
	_, err := cluster.WaitConverged(t.Context())
	require.NoError(t, err)
	return cluster
}

// makeLeader drains all nodes but one, and waits until that one leads.
func (c caller) makeLeader(chosen *rig.Node) {
	for _, n := range c.cluster.Nodes {
		drain := remoting.NewRequest(remoting.RequestDrain, &remoting.DrainHeader{Cancel: n == chosen}, nil)
		require.NoError(c.t, rig.Until(c.ctx, func(ctx context.Context) error {
			_, err := rig.Call(ctx, n.Addr(), c.credentials.Sign(drain))
			return err
		}))
	}
	require.NoError(c.t, rig.Until(c.ctx, func(ctx context.Context) error {
		leader, err := c.cluster.Leader(ctx)
		if err == nil && leader != chosen {
			err = fmt.Errorf("%s leads, not %s", leader, chosen)
		}
		return err
	}))
}
