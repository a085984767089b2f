package console

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

func TestARestoredClusterIsResumed(t *testing.T) {
	t.Parallel()
	old, backup := rig.Start(t, rig.Options{Nodes: 1}), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(backup, []byte(scene{node: old.Nodes[0]}.get(t, "/api/backup").body), 0o600))
	old.Kill()
	restored := rig.Prepare(t, rig.Options{Nodes: 1})
	output, err := exec.Command(restored.Nodes[0].Binary, "restore", "--data", restored.Nodes[0].DataDir, backup).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, restored.Start(t.Context()))

	s := sceneOf(t, restored)
	decoded[struct{}](t, s.post(t, "/api/topics/held/messages", `{"body": "x", "after": "1ms"}`))
	page := s.open(t, "/cluster")
	page.See("Held since the cluster was restored")
	page.Click("Resume")
	page.Click("Resume")
	_, err = restored.AwaitBodies(t.Context(), "held", 1)
	require.NoError(t, err)
}
