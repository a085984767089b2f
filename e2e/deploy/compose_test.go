package deploy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// service is a service as "docker compose config" spells it out.
type service struct {
	Command     []string
	Environment map[string]string
	Volumes     []struct {
		Source, Target string
		ReadOnly       bool `yaml:"read_only"`
	}
	Healthcheck struct{ Test []string }
}

// composeUp does what "docker compose up" would with the Compose file and the Dockerfile.
func composeUp(t *testing.T) group {
	var file struct{ Services map[string]service }
	require.NoError(t, yaml.Unmarshal([]byte(succeed(t, tool(t, "docker-compose", "--file", filepath.Join(deployDir, "compose.yaml"), "config"))), &file))
	im := readImage(t)
	s := newSite(t, im.user, im.program)
	equip := func(m *machine) {
		service := file.Services[m.name]
		m.serve, m.env = slices.Concat(im.entrypoint, service.Command), slices.Clone(im.env)
		for name, value := range service.Environment {
			m.env = append(m.env, name+"="+value)
		}
		for _, volume := range service.Volumes {
			require.Contains(t, im.owned, volume.Target, "Docker would give this volume to root")
			m.mount(s.volume(volume.Source), volume.Target, !volume.ReadOnly)
		}
	}

	certs := s.newMachine("certs")
	certs.env = im.env
	_, err := certs.run(slices.Concat(im.entrypoint, im.command, []string{"--advertise", "node1:9876"})...)
	require.ErrorContains(t, err, "--insecure", "by itself, the image must not serve strangers")
	equip(certs)
	certs.succeed(certs.serve...)

	nodes := s.newGroup("node1", "node2", "node3")
	for _, m := range nodes {
		equip(m)
		m.start()
	}
	first := nodes[0]
	first.node.Await("this node's own name does not resolve")
	nodes.publishNames()
	for _, m := range nodes {
		m.succeed(file.Services[m.name].Healthcheck.Test[1:]...)
	}
	return nodes
}

func TestComposeSurvivesNewAddresses(t *testing.T) {
	t.Parallel()
	nodes := composeUp(t)
	first := nodes[0]
	leader := nodes.requireServes(first, "formed")
	nodes.requireLocked()
	first.succeed("tminus", "send", "--after", "1h", "--replace", "waiting", "orders", "waited")
	before := first.status(t)

	t.Log("the leader is killed, and comes back at a new address, while its name still has the old one")
	leader.node.Kill()
	leader.move()
	leader.start()
	leader.node.Await("started")
	nodes.publishNames()
	leader.node.Await("this node's name has a new address")
	nodes.requireServes(leader, "one-moved")

	t.Log("all are killed, and each comes back at the address of another")
	nodes.killAndRotate()
	nodes.publishNames()
	nodes.start()
	leader = nodes.requireServes(first, "all-moved")

	t.Log("the leader's address changes while it runs")
	leader.move()
	nodes.publishNames()
	leader.node.Await("this node's name has a new address")
	nodes.requireServes(leader, "moved-running")

	assert.Equal(t, before.ClusterID, first.status(t).ClusterID)
	first.releaseNow("waiting")
	consumed := first.succeed("tminus", "consume", "--count", "5", "orders")
	for _, body := range []string{"formed", "one-moved", "all-moved", "moved-running", "waited"} {
		assert.Equal(t, 1, strings.Count(consumed, body), "%s in:\n%s", body, consumed)
	}
	nodes.stop()
}
