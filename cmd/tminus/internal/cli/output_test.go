package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const steering = "é世\x1b[2J\r\n\x7f\u009b\u202e<"

func TestPrintableLeavesOnlyText(t *testing.T) {
	assert.Equal(t, `é世\x1b[2J\r\n\x7f\u009b\u202e<\xff`, printable(steering+"\xff"))
}

func TestWriteJSONLeavesOnlyTextAndLosesNothing(t *testing.T) {
	var out strings.Builder
	require.NoError(t, writeJSON(&out, steering))
	assert.False(t, strings.ContainsFunc(strings.TrimSuffix(out.String(), "\n"), isTerminalControl), out.String())
	var back string
	require.NoError(t, json.Unmarshal([]byte(out.String()), &back))
	assert.Equal(t, steering, back)
}
