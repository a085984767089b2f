package variant

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEditAppliesExactlyOnceOrFails(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "a.go")
	require.NoError(t, os.WriteFile(path, []byte("one two two"), 0o600))

	sources, err := apply(root, []Edit{{"a.go", "one", "1"}, {"a.go", "two two", "2"}})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{path: "1 2"}, sources)

	_, err = apply(root, []Edit{{"a.go", "three", "3"}})
	require.ErrorContains(t, err, `a.go has "three" 0 times`)
	_, err = apply(root, []Edit{{"a.go", "two", "2"}})
	require.ErrorContains(t, err, `a.go has "two" 2 times`)
	_, err = apply(root, []Edit{{"moved.go", "one", "1"}})
	require.ErrorIs(t, err, os.ErrNotExist)
}
