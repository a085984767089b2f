package release

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/internal/sandbox"
	"github.com/tminusmq/tminus/transport"
)

var nodeNames = []string{"node1", "node2", "node3"}

// site is three machines that know each other by name, through a hosts file.
type site struct {
	t        *testing.T
	archive  archive
	dir      string
	user     int
	program  string // the path of tminus on each machine
	network  *sandbox.Network
	machines []*machine
}

// machine stands for a container or a server.
type machine struct {
	*sandbox.Container
	site  *site
	name  string
	env   []string
	serve []string // the command line of its node
	node  *daemon
}

func newSite(t *testing.T, a archive, user int, program string) *site {
	network, hosts := newHosts(t, len(nodeNames))
	s := &site{t: t, archive: a, dir: t.TempDir(), user: user, program: program, network: network}
	s.publish("hosts", "")
	for i, name := range nodeNames {
		s.machines = append(s.machines, s.newMachine(name, hosts[i]))
	}
	s.publishNames()
	return s
}

func (s *site) newMachine(name string, host *sandbox.Host) *machine {
	container, err := sandbox.NewContainer(host, s.user, filepath.Join(s.dir, name))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, container.Close()) })
	m := &machine{Container: container, site: s, name: name}
	m.mount(s.archive.binary(), s.program, false)
	m.mount(filepath.Join(s.dir, "hosts"), "/etc/hosts", false)
	return m
}

// publish writes a file that any user may read. It writes in place, so that a mount of it follows.
func (s *site) publish(name, content string) {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o644))
	require.NoError(s.t, os.Chmod(path, 0o644))
}

func (s *site) publishNames() {
	var hosts strings.Builder
	for _, m := range s.machines {
		fmt.Fprintln(&hosts, m.Host.IP, m.name)
	}
	s.publish("hosts", hosts.String())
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

func (m *machine) start() {
	m.node = startDaemonBy(m.site.t, m.Start, m.command(context.Background(), m.serve))
}

func (s *site) start() {
	for _, m := range s.machines {
		m.start()
	}
}

// stop stops the nodes as Docker and systemd do.
func (s *site) stop() {
	for _, m := range s.machines {
		m.node.stop(syscall.SIGTERM)
	}
}

func (m *machine) status() (status transport.Status, err error) {
	printed, err := m.run("tminus", "status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(printed), &status)
	}
	return status, err
}

// awaitWhole waits until all three nodes vote, and have applied all that was
// acknowledged before the call. It returns the machine of the leader.
func (s *site) awaitWhole() (leader *machine) {
	s.t.Helper()
	var target uint64
	require.NoError(s.t, rig.Until(s.t.Context(), func(context.Context) error {
		status, err := s.machines[0].status()
		if err != nil {
			return err
		}
		if !status.Ready || status.NodeID != status.LeaderID || len(status.Nodes) != len(s.machines) {
			return fmt.Errorf("no leader of three answers: %+v", status)
		}
		target = cmp.Or(target, status.AppliedIndex)
		for _, n := range status.Nodes {
			i := slices.IndexFunc(s.machines, func(m *machine) bool { return n.Address == m.name+":9876" })
			if i < 0 || !n.Reachable || n.Role == transport.RoleLearner || n.AppliedIndex < target {
				return fmt.Errorf("a node is not known by name, or not a voter at index %d: %+v", target, n)
			}
			if n.ID == status.LeaderID {
				leader = s.machines[i]
			}
		}
		return nil
	}))
	return leader
}

// requireServes sends a message from a machine, and waits until every node has it.
func (s *site) requireServes(from *machine, body string) (leader *machine) {
	s.t.Helper()
	from.succeed("tminus", "send", "--idempotency-key", body, "orders", body)
	return s.awaitWhole()
}

// requireLocked checks that a caller needs a login, and that clients and HTTP get TLS.
func (s *site) requireLocked() {
	s.t.Helper()
	stranger := *s.machines[0]
	stranger.env = slices.DeleteFunc(slices.Clone(stranger.env), func(variable string) bool {
		return strings.HasPrefix(variable, "TMINUS_USER=") || strings.HasPrefix(variable, "TMINUS_SECRET_FILE=")
	})
	_, err := stranger.run("tminus", "send", "orders", "unsigned")
	require.ErrorContains(s.t, err, "denied")

	for _, port := range []string{"9876", "9879"} {
		authority := x509.NewCertPool()
		require.True(s.t, authority.AppendCertsFromPEM([]byte(readFile(s.t, s.volume("certs"), "ca.crt"))))
		dialer := tls.Dialer{Config: &tls.Config{RootCAs: authority, ServerName: stranger.name}}
		conn, err := dialer.DialContext(patiently(s.t), "tcp", stranger.Host.IP+":"+port)
		require.NoError(s.t, err)
		require.NoError(s.t, conn.Close())
	}
}
