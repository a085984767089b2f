package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
)

const unitName = "tminus.service"

// readUnit returns the unit's settings, by name.
func readUnit(t *testing.T) map[string]string {
	settings := make(map[string]string)
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, deployDir, unitName), "\\\n", " ")) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			settings[name] = value
		}
	}
	return settings
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	verify := tool(t, "systemd-analyze", "verify", "--recursive-errors=no")
	binary, err := rig.Binary()
	require.NoError(t, err)
	installed := strings.Fields(readUnit(t)["ExecStart"])[0] // which must exist
	unit := writeFile(t, t.TempDir(), unitName, strings.Replace(readFile(t, deployDir, unitName), installed, binary, 1))
	verify.Args = append(verify.Args, unit)
	complaints, err := verify.CombinedOutput()
	assert.NoError(t, err)
	assert.NotContains(t, string(complaints), unitName)
}

// certsLine is where the deployment guide makes the keys for systemd's nodes.
var certsLine = regexp.MustCompile(`(?m)^tminus certs (\S+) [^#\n]*`)

func TestUnitFormsACluster(t *testing.T) {
	t.Parallel()
	const anySystemUser = 999
	unit := readUnit(t)
	serve := strings.Fields(unit["ExecStart"])
	s := newSite(t, anySystemUser, serve[0])

	certs := certsLine.FindStringSubmatch(readFile(t, deployDir, "README.md"))
	require.NotNil(t, certs, "the guide makes no keys")
	desk := s.newMachine("desk")
	desk.mount(s.volume("certs"), certs[1], true)
	desk.succeed(strings.Fields(certs[0])...)
	require.NoError(t, os.Remove(filepath.Join(s.volume("certs"), "ca.key")), "which stays off the nodes")

	nodes := s.newGroup("node1", "node2", "node3")
	nodes.publishNames()
	for _, m := range nodes {
		etc := s.volume(m.name + "-etc")
		succeed(t, tool(t, "cp", "-a", s.volume("certs")+"/.", etc))
		writeFile(t, etc, "broker.conf", strings.Replace(readFile(t, deployDir, "broker.conf"), "advertise=node1", "advertise="+m.name, 1))
		m.mount(etc, "/etc/tminus", false)
		m.mount(s.volume(m.name+"-state"), "/var/lib/"+unit["StateDirectory"], true)
		m.serve = serve
		m.start()
		// The node has started without these. They are the operator's.
		m.env = []string{
			"TMINUS_SERVER=node1:9876", "TMINUS_TLS_CA=/etc/tminus/ca.crt", "TMINUS_USER=admin", "TMINUS_SECRET_FILE=/etc/tminus/admin.secret",
		}
	}
	nodes.requireServes(nodes[2], "formed")
	nodes.requireLocked()
	nodes.stop()
}
