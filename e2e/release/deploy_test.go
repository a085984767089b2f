package release

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/sandbox"
)

// composeUp does what "docker compose up" would with the Compose file and the Dockerfile.
func composeUp(t *testing.T) *site {
	sandbox.Require(t)
	a := unpackedArchive(t)
	im, services := readImage(t, a), readServices(t, a)
	s := newSite(t, a, im.user, im.program)
	equip := func(m *machine) {
		service := services[m.name]
		m.serve, m.env = slices.Concat(im.entrypoint, service.Command), slices.Clone(im.env)
		for name, value := range service.Environment {
			m.env = append(m.env, name+"="+value)
		}
		for _, volume := range service.Volumes {
			parts := strings.Split(volume, ":")
			require.Contains(t, im.owned, parts[1], "Docker would give this volume to root")
			m.mount(s.volume(parts[0]), parts[1], !strings.HasSuffix(volume, ":ro"))
		}
	}

	bare := s.newMachine("bare", s.machines[0].Host)
	bare.env = im.env
	_, err := bare.run(slices.Concat(im.entrypoint, im.command, []string{"--advertise", "node1:9876"})...)
	require.ErrorContains(t, err, "--insecure", "by itself, the image must not serve strangers")

	certs := s.newMachine("certs", s.machines[0].Host)
	equip(certs)
	certs.succeed(certs.serve...)
	for _, m := range s.machines {
		equip(m)
		m.start()
	}
	for _, m := range s.machines {
		m.succeed(services[m.name].Healthcheck.Test[1:]...)
	}
	return s
}

func TestComposeSurvivesNewAddresses(t *testing.T) {
	t.Parallel()
	s := composeUp(t)
	first := s.machines[0]
	leader := s.requireServes(first, "formed")
	s.requireLocked()
	first.succeed("tminus", "send", "--after", "1h", "--replace", "waiting", "orders", "waited")
	before, err := first.status()
	require.NoError(t, err)

	t.Log("the leader is killed, and comes back at a new address")
	leader.node.kill()
	require.NoError(t, leader.Host.Move(s.network.NewIP()))
	s.publishNames()
	leader.start()
	s.requireServes(leader, "one-moved")

	t.Log("all are killed, and each comes back at the address of another")
	var addresses []string
	for _, m := range s.machines {
		m.node.kill()
		addresses = append(addresses, m.Host.IP)
	}
	for i, m := range s.machines {
		require.NoError(t, m.Host.Move(addresses[(i+1)%len(addresses)]))
	}
	s.publishNames()
	s.start()
	leader = s.requireServes(first, "all-moved")

	t.Log("the leader's address changes while it runs")
	require.NoError(t, leader.Host.Move(s.network.NewIP()))
	s.publishNames()
	s.requireServes(leader, "moved-running")

	after, err := first.status()
	require.NoError(t, err)
	assert.Equal(t, before.ClusterID, after.ClusterID)
	first.succeed("tminus", "pending", "move", "--now", "--key", "waiting", "orders")
	consumed := first.succeed("tminus", "consume", "--count", "5", "orders")
	for _, body := range []string{"formed", "one-moved", "all-moved", "moved-running", "waited"} {
		assert.Equal(t, 1, strings.Count(consumed, body), "%s in:\n%s", body, consumed)
	}
	s.stop()
}

// certsLine is where the deployment guide makes the keys for systemd's nodes.
var certsLine = regexp.MustCompile(`(?m)^tminus certs (\S+) [^#\n]*`)

func TestUnitFormsACluster(t *testing.T) {
	t.Parallel()
	sandbox.Require(t)
	const anySystemUser = 999
	a := unpackedArchive(t)
	unit := readUnit(t, a)
	serve := strings.Fields(unit["ExecStart"])
	s := newSite(t, a, anySystemUser, serve[0])

	certs := certsLine.FindStringSubmatch(readFile(t, a.unpacked, deployDir, "README.md"))
	require.NotNil(t, certs, "the guide makes no keys")
	desk := s.newMachine("desk", s.machines[0].Host)
	desk.mount(s.volume("certs"), certs[1], true)
	desk.succeed(strings.Fields(certs[0])...)
	require.NoError(t, os.Remove(filepath.Join(s.volume("certs"), "ca.key")), "which stays off the nodes")

	conf := readFile(t, a.unpacked, deployDir, "broker.conf")
	for _, m := range s.machines {
		etc := s.volume(m.name + "-etc")
		succeed(t, tool(s.volume("certs"), "cp", "-a", ".", etc))
		s.publish(filepath.Join("volumes", m.name+"-etc", "broker.conf"), strings.Replace(conf, "advertise=node1", "advertise="+m.name, 1))
		m.mount(etc, "/etc/tminus", false)
		m.mount(s.volume(m.name+"-state"), "/var/lib/"+unit["StateDirectory"], true)
		m.serve = serve
		m.start()
		// The node has started without these. They are the operator's.
		m.env = []string{
			"TMINUS_SERVER=node1:9876", "TMINUS_TLS_CA=/etc/tminus/ca.crt", "TMINUS_USER=admin", "TMINUS_SECRET_FILE=/etc/tminus/admin.secret",
		}
	}
	s.requireServes(s.machines[2], "formed")
	s.requireLocked()
	s.stop()
}
