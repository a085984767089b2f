package deploy

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
)

// group is the machines of one Raft group, or of several.
type group []*machine

func (s *site) newGroup(names ...string) (g group) {
	for _, name := range names {
		g = append(g, s.newMachine(name))
	}
	return g
}

func (g group) t() *testing.T { return g[0].site.t }

func (g group) publishNames() {
	for _, m := range g {
		m.site.zone.publish(m.name, m)
	}
}

func (g group) start() {
	for _, m := range g {
		m.start()
	}
}

// stop stops the nodes as Docker and systemd do.
func (g group) stop() {
	for _, m := range g {
		m.node.Stop(syscall.SIGTERM)
	}
}

// killAndRotate kills all nodes, and gives each machine the address of the next. DNS is not told.
func (g group) killAndRotate() {
	var addresses []string
	for _, m := range g {
		m.node.Kill()
		addresses = append(addresses, m.Host.IP)
	}
	for i, m := range g {
		require.NoError(g.t(), m.Host.Move(addresses[(i+1)%len(addresses)]))
	}
	g[0].site.forgetNeighbours()
}

func (m *machine) status(t require.TestingT) (status transport.Status) {
	printed, err := m.run("tminus", "status", "--json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(printed), &status))
	return status
}

// awaitWhole waits until all nodes vote, and have applied all that was acknowledged
// before the call. It returns the machine of the leader.
func (g group) awaitWhole() (leader *machine) {
	g.t().Helper()
	var target uint64
	eventually(g.t(), func(c *assert.CollectT) {
		status := g[0].status(c)
		require.True(c, status.Ready && status.NodeID == status.LeaderID, "no leader answers: %+v", status)
		target = cmp.Or(target, status.AppliedIndex)
		nodes := slices.DeleteFunc(status.Nodes, func(n transport.NodeStatus) bool { return n.Broker != status.BrokerName })
		require.Len(c, nodes, len(g))
		for _, n := range nodes {
			i := slices.IndexFunc(g, func(m *machine) bool { return n.Address == m.name+":9876" })
			require.True(c, i >= 0 && n.Reachable && n.Role != transport.RoleLearner && n.AppliedIndex >= target,
				"a node is not known by name, or not a voter at index %d: %+v", target, n)
			if n.ID == status.LeaderID {
				leader = g[i]
			}
		}
	})
	return leader
}

// requireServes sends a message from a machine, and waits until every node has it.
func (g group) requireServes(from *machine, body string) (leader *machine) {
	g.t().Helper()
	from.succeed("tminus", "send", "--idempotency-key", body, "orders", body)
	return g.awaitWhole()
}

// releaseNow moves a pending message of "orders". An attempt whose outcome is unknown may have done that.
func (m *machine) releaseNow(key string) {
	var inDoubt bool
	eventually(m.site.t, func(c *assert.CollectT) {
		_, err := m.run("tminus", "pending", "move", "--now", "--key", key, "orders")
		if err != nil && (!inDoubt || !strings.Contains(err.Error(), "has been delivered")) {
			m.site.t.Log(err)
			inDoubt = inDoubt || strings.Contains(err.Error(), "unknown")
			c.Errorf("%v", err)
		}
	})
}

// trusting returns what a client needs to check a machine's certificate.
func (m *machine) trusting() *tls.Config {
	authority := x509.NewCertPool()
	require.True(m.site.t, authority.AppendCertsFromPEM([]byte(readFile(m.site.t, m.site.volume("certs"), "ca.crt"))))
	return &tls.Config{RootCAs: authority, ServerName: m.name}
}

// requireLocked checks that a caller needs a login, and that clients and HTTP get TLS.
func (g group) requireLocked() {
	t := g.t()
	t.Helper()
	stranger := *g[0]
	stranger.env = slices.DeleteFunc(slices.Clone(stranger.env), func(variable string) bool {
		return strings.HasPrefix(variable, "TMINUS_USER=") || strings.HasPrefix(variable, "TMINUS_SECRET_FILE=")
	})
	_, err := stranger.run("tminus", "send", "orders", "unsigned")
	require.ErrorContains(t, err, "denied")

	for _, port := range []string{"9876", "9879"} {
		conn, err := (&tls.Dialer{Config: stranger.trusting()}).DialContext(patiently(t), "tcp", stranger.Host.IP+":"+port)
		require.NoError(t, err)
		require.NoError(t, conn.Close())
	}
}
