package deploy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/e2e/internal/daemon"
	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
)

// site is a network of machines that know each other by name, through DNS.
type site struct {
	t       *testing.T
	dir     string
	user    int
	program string // the path of tminus on each machine
	network *sandbox.Network
	zone    *zone
	hosts   []*sandbox.Host
}

// machine stands for a container or a server.
type machine struct {
	*sandbox.Container
	site  *site
	name  string
	env   []string
	serve []string // the command line of its node
	node  *daemon.Daemon
}

func newSite(t *testing.T, user int, program string) *site {
	sandbox.Require(t)
	dir := t.TempDir()
	network, err := sandbox.NewNetwork()
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, network.Close()) })
	writeFile(t, dir, "resolv.conf", "nameserver "+network.OwnIP()+"\n")
	return &site{t: t, dir: dir, user: user, program: program, network: network, zone: startZone(t, network.OwnIP())}
}

// newMachine returns one whose name does not resolve yet.
func (s *site) newMachine(name string) *machine {
	binary, err := rig.Binary()
	require.NoError(s.t, err)
	host, err := s.network.AddHost(filepath.Join(s.dir, name+".net"))
	require.NoError(s.t, err)
	s.hosts = append(s.hosts, host)
	container, err := sandbox.NewContainer(host, s.user, filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, container.Close()) })
	m := &machine{Container: container, site: s, name: name}
	m.mount(binary, s.program, false)
	m.mount("/proc", "/proc", false)
	m.mount(filepath.Join(s.dir, "resolv.conf"), "/etc/resolv.conf", false)
	return m
}

// forgetNeighbours empties the ARP caches, which would send an address's packets to its last
// owner for half a minute. A container network announces such a change.
func (s *site) forgetNeighbours() {
	succeed(s.t, tool(s.t, "ip", "neighbour", "flush", "to", s.network.OwnIP()+"/24"))
	for _, host := range s.hosts {
		line := host.Command("ip", "neighbour", "flush", "all")
		succeed(s.t, tool(s.t, line[0], line[1:]...))
	}
}

// volume returns the folder of that name, which belongs to the site's user.
func (s *site) volume(name string) string {
	path := filepath.Join(s.dir, "volumes", name)
	require.NoError(s.t, os.MkdirAll(path, 0o700))
	require.NoError(s.t, os.Chown(path, s.user, s.user))
	return path
}

func (m *machine) mount(source, target string, writable bool) {
	require.NoError(m.site.t, m.Mount(source, target, writable))
}

// move gives it an address that nobody has had. DNS is not told.
func (m *machine) move() { require.NoError(m.site.t, m.Host.Move(m.site.network.NewIP())) }

// command prepares a command line, whose first word must be tminus.
func (m *machine) command(ctx context.Context, line []string) *exec.Cmd {
	require.Contains(m.site.t, []string{"tminus", m.site.program}, line[0])
	cmd := exec.CommandContext(ctx, m.site.program, line[1:]...)
	cmd.Env = append([]string{}, m.env...) // never nil, which would mean the test's own
	return cmd
}

func (m *machine) run(line ...string) (string, error) {
	var printed, complaint bytes.Buffer
	cmd := m.command(patiently(m.site.t), line)
	cmd.Stdout, cmd.Stderr = &printed, &complaint
	err := m.Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		err = fmt.Errorf("%s on %s: %w: %s", cmd, m.name, err, &complaint)
	}
	return printed.String(), err
}

// succeed repeats a command that is safe to repeat, since a busy machine can
// cause an election at any moment.
func (m *machine) succeed(line ...string) (printed string) {
	m.site.t.Helper()
	require.NoError(m.site.t, rig.Until(m.site.t.Context(), func(context.Context) (err error) {
		printed, err = m.run(line...)
		return err
	}))
	return printed
}

func (m *machine) spawn(line ...string) *daemon.Daemon {
	return daemon.StartBy(m.site.t, m.Start, m.command(context.Background(), line))
}

// start starts its node. Nothing starts it again if it exits.
func (m *machine) start() { m.node = m.spawn(m.serve...) }
