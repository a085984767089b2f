package security

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/tminusmq/tminus/internal/rig"
)

func TestFilesMeanTheSameWhenWindowsHasSavedThem(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]encoding.Encoding{
		"UTF-8":    unicode.UTF8BOM,
		"UTF-16LE": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		t.Run(name, func(t *testing.T) {
			const typed = "sécret as typed"
			keys := rig.MakeKeys(t) // keys.Admin has what the files said at first
			require.NoError(t, os.WriteFile(keys.File("app.secret"), []byte(typed+"\n"), 0o600))
			paths, err := filepath.Glob(keys.File("*"))
			require.NoError(t, err)
			for _, path := range paths {
				text, err := os.ReadFile(path)
				require.NoError(t, err)
				saved, err := form.NewEncoder().String(strings.ReplaceAll(string(text), "\n", "\r\n"))
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
			}

			cluster := rig.Start(t, rig.Options{Nodes: 1, Customize: keys.Secure})
			where := []string{"TMINUS_SERVER=" + cluster.NameServers(), "TMINUS_TLS_CA=" + keys.File("ca.crt")}
			tminus(t, where, "user", "add", "app", "--new-secret-file", keys.File("app.secret"),
				"--user", "admin", "--secret-file", keys.File("admin.secret")).succeeds(t)
			tminus(t, append(where, "TMINUS_SECRET="+typed), "status", "--user", "app").succeeds(t)
			tminus(t, nil, "certs", keys.Dir).succeeds(t)
		})
	}
}
