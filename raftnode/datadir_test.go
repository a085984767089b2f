package raftnode

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStartingUpgradesTheFormatAndVerifyingDoesNot(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.send(0, 3, 100)
	g.stop(n)
	name := filepath.Join(n.config.Dir, formatFile)
	says := func() string {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return string(text)
	}
	require.NoError(t, os.WriteFile(name, []byte(format1), 0o600))

	_, err := Verify(n.config.Dir)
	require.NoError(t, err)
	assert.Equal(t, format1, says())

	n = g.start(n.config.Dir)
	assert.Equal(t, "tminus data directory, format 2\n", says())
	g.requireHolds(n, 3)
}

func TestBackupsOfEveryEarlierVersionRestore(t *testing.T) {
	t.Parallel()
	g := newGroup(t)
	n := g.form(1)[0]
	g.send(0, 3, 100)
	stream, _, err := n.Backup()
	require.NoError(t, err)
	backup, err := io.ReadAll(stream)
	require.NoError(t, errors.Join(err, stream.Close()))
	require.Contains(t, string(backup), `{"version":2,`)
	restoreAs := func(version string) error {
		relabelled := bytes.Replace(backup, []byte(`{"version":2,`), []byte(`{"version":`+version+`,`), 1)
		_, err := Restore(t.TempDir(), bytes.NewReader(relabelled))
		return err
	}
	assert.NoError(t, restoreAs("1"))
	assert.ErrorContains(t, restoreAs("3"), "format version 3")
}
