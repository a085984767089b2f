package fsm

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/fsm/command"
)

// Package command's tests see to it that its files have every command.
func TestEveryCommandHasAFunction(t *testing.T) {
	files, err := filepath.Glob("command/testdata/*/commands.hex")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
			encoded, err := hex.DecodeString(digits)
			require.NoError(t, err)
			entry := command.Entry{Version: command.HighestVersion, Commands: []command.EncodedCommand{encoded}}
			_, err = openReplica(t).Apply([]Committed{{1, entry.Encode()}})
			assert.NotErrorIs(t, err, errUnhandled, name)
		}
	}
}
