package broker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/config"
)

func TestWhereANodeMayListen(t *testing.T) {
	for listen, private := range map[string]bool{
		"127.0.0.1:1": true, "127.8.0.1:1": true, "[::1]:1": true, "[::ffff:127.0.0.1]:1": true, "localhost:1": true,
		":1": false, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false,
	} {
		starts := func(f config.File) bool {
			f.Listen = listen
			return checkExposure(t.Context(), &f, zap.NewNop()) == nil
		}
		assert.Equal(t, private, starts(config.File{}), listen)
		assert.Equal(t, private, starts(config.File{CertsDir: "d", TLSCert: "c"}), listen)
		assert.Equal(t, private, starts(config.File{AdminSecretFile: "f", TLSCert: "c"}), listen)
		assert.True(t, starts(config.File{CertsDir: "d", AdminSecretFile: "f"}), listen)
		assert.True(t, starts(config.File{Insecure: true}), listen)
	}
}

func TestMakingCertsAgainRenewsOnlyTheNodes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "certs")
	contents := func() map[string]string {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		files := map[string]string{}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			require.NoError(t, err)
			files[entry.Name()] = string(text)
			info, err := entry.Info()
			require.NoError(t, err)
			assert.Equal(t, filepath.Ext(entry.Name()) == ".crt", info.Mode()&0o077 != 0, "who can read %s", entry.Name())
		}
		return files
	}
	_, _, err := MakeCerts(dir, []string{"node1", "192.0.2.1"})
	require.NoError(t, err)
	first := contents()
	assert.Len(t, first, 6)

	hosts, _, err := MakeCerts(dir, []string{"node2"})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"node1", "node2", "192.0.2.1", "localhost", "127.0.0.1", "::1"}, hosts)
	for name, text := range contents() {
		assert.Equal(t, name != "node.crt", text == first[name], name)
	}

	_, _, err = MakeCerts(dir, []string{"node1:9876"})
	assert.ErrorContains(t, err, "without a port")
	require.NoError(t, os.Remove(filepath.Join(dir, "ca.key")))
	_, _, err = MakeCerts(dir, nil)
	assert.ErrorContains(t, err, "but not ca.key", "a node's copy must not get an authority of its own")
}
