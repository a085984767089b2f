package core

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualHasEveryJob(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/migration.md")
	require.NoError(t, err)
	for _, j := range jobs {
		assert.Contains(t, string(manual), fmt.Sprintf("| %s | %.0f s | %s |", j.name, j.period.Seconds(), j.does))
	}
}
