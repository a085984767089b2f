package release

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// snapshotTaken is what a node logs for each snapshot.
const snapshotTaken = "took a snapshot"

// writeFixtures writes three fixtures, whose folders' names start with prefix.
func writeFixtures(t *testing.T, prefix string) {
	writeStoppedAndBackup(t, prefix+"-stopped", prefix+"-backup")
	writeKilled(t, prefix+"-killed")
}

func writeStoppedAndBackup(t *testing.T, stoppedDir, backupDir string) {
	w, dataDirs := startWriter(t, 1)
	node := w.cluster.Nodes[0]
	written := w.history(func() { w.restart(node) })

	backup := exec.Command(node.Binary, "backup", "--server", node.Addr(), "--user", w.credentials.User, filepath.Join(dataDirs, backupFile))
	backup.Env = append(os.Environ(), "TMINUS_SECRET="+string(w.credentials.Secret))
	succeed(t, backup)
	require.NoError(t, node.Stop(w.ctx))

	w.save(stoppedDir, written, dataDirs, node.Name)
	written.Backup = true
	w.save(backupDir, written, dataDirs, backupFile)
}

// writeKilled kills one node before the history, and the others after it. Those
// replay its second half over a snapshot. The first is sent all of it as entries,
// so a later build has to reach the same state by applying them.
func writeKilled(t *testing.T, dir string) {
	w, dataDirs := startWriter(t, 3)
	behind, others := w.cluster.Nodes[2], w.cluster.Nodes[:2]
	behind.Kill()
	require.NoError(t, w.cluster.WaitReady(w.ctx))

	var snapshots int
	written := w.history(func() {
		w.restart(others...)
		snapshots = countSnapshots(others)
	})
	w.cluster.Kill()
	require.Equal(t, snapshots, countSnapshots(others), "a snapshot has left less to replay")
	w.save(dir, written, dataDirs, others[0].Name, others[1].Name, behind.Name)
}

func countSnapshots(nodes []*rig.Node) (count int) {
	for _, n := range nodes {
		count += strings.Count(n.Log(), snapshotTaken)
	}
	return count
}

// startWriter starts a cluster that has an admin. It returns the folder of its data directories.
func startWriter(t *testing.T, nodes int) (_ writer, dataDirs string) {
	dataDirs = t.TempDir()
	cluster := rig.Start(t, rig.Options{Nodes: nodes, Customize: func(n *rig.Node) {
		n.Host = "127.0.0.77" // whoever opens the data calls its old address, where no other test's node must be
		n.DataDir = filepath.Join(dataDirs, n.Name)
	}})
	require.NoError(t, connect(t, cluster, remoting.Credentials{}).PutUser(patiently(t), fixtureUsers[0]))
	for _, n := range cluster.Nodes {
		n.Dialer.Credentials = credentialsOf(fixtureUsers[0])
	}
	return writer{newCaller(t, cluster)}, dataDirs
}

// restart stops nodes cleanly, which takes a snapshot, and starts them.
func (w writer) restart(nodes ...*rig.Node) {
	for _, n := range nodes {
		require.NoError(w.t, n.Stop(w.ctx))
		require.Contains(w.t, n.Log(), snapshotTaken)
	}
	for _, n := range nodes {
		require.NoError(w.t, n.Start())
	}
	_, err := w.cluster.WaitCaughtUp(w.ctx)
	require.NoError(w.t, err)
}

// save makes a fixture of the named files and folders in from. It replaces none.
func (w writer) save(dir string, written contents, from string, names ...string) {
	written.WrittenBy = succeed(w.t, exec.Command(w.cluster.Nodes[0].Binary, "version"))
	written.WrittenAt, written.Archive, written.Nodes = time.Now().UTC(), tarFile, len(w.cluster.Nodes)
	list, err := json.MarshalIndent(written, "", "\t")
	require.NoError(w.t, err)

	require.NoError(w.t, os.Mkdir(dir, 0o750))
	require.NoError(w.t, os.WriteFile(filepath.Join(dir, contentsFile), append(list, '\n'), 0o600))
	pack := []string{"--sparse", "--sort=name", "--owner=0", "--group=0", "-czf", filepath.Join(dir, tarFile), "-C", from}
	succeed(w.t, exec.Command("tar", append(pack, names...)...))
}
