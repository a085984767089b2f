package security

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/internal/rig"
	"github.com/tminusmq/tminus/transport/remoting"
)

// A node's ports, from that for clients.
const clientPort, peerPort, gossipPort, httpPort = 0, 1, 2, 3

func portOf(n *rig.Node, port int) string { return net.JoinHostPort(n.Host, strconv.Itoa(n.Port+port)) }

func (s *site) clientsNeedTLS(t *testing.T) {
	n, plain := s.Nodes[0], remoting.Dialer{Credentials: s.keys.Admin.Credentials}
	assert.ErrorContains(t, dial(t, n, plain, nil).ask(remoting.RequestStatus, nil), "only TLS")
	status, _ := fetch(t, n, plain, "/api/status", "")
	assert.Equal(t, http.StatusBadRequest, status)

	_, err := rig.MakeKeys(t).Admin.Dial(t.Context(), n.Addr(), nil)
	assert.ErrorAs(t, err, new(x509.UnknownAuthorityError), "a client checks the node")
}

// probe returns what a node's peer port tells a caller about the node.
func probe(t *testing.T, n *rig.Node, secure *tls.Config) string {
	conn, err := net.Dial("tcp", portOf(n, peerPort))
	require.NoError(t, err)
	defer conn.Close() //nolint:errcheck // it was only read
	require.NoError(t, conn.SetDeadline(time.Now().Add(rig.WaitLimit)))
	if secure != nil {
		conn = tls.Client(conn, secure)
	}
	const greeting = `{"version":2,"service":"probe"}`
	// A node that refuses may close the connection at any point.
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(greeting))), greeting...))
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// showing returns a configuration that trusts the site, and shows the certificate of some keys.
func (s *site) showing(t *testing.T, keys rig.Keys) *tls.Config {
	pair, err := tls.LoadX509KeyPair(keys.File("node.crt"), keys.File("node.key"))
	require.NoError(t, err)
	return &tls.Config{RootCAs: s.keys.Admin.TLS.RootCAs, ServerName: "localhost", Certificates: []tls.Certificate{pair}}
}

func (s *site) peersNeedCertificates(t *testing.T) {
	n := s.Nodes[0]
	assert.Contains(t, probe(t, n, s.showing(t, s.keys)), "clusterId")
	assert.NotContains(t, probe(t, n, nil), "clusterId")
	assert.Empty(t, probe(t, n, &tls.Config{RootCAs: s.keys.Admin.TLS.RootCAs, ServerName: "localhost"}), "a client has only ca.crt")
	assert.Empty(t, probe(t, n, s.showing(t, rig.MakeKeys(t))), "another cluster's")
	assert.Contains(t, n.Log(), "refused a peer")
}

func (s *site) gossipNeedsKey(t *testing.T) {
	membersSeenWith := func(key []byte) int {
		config := memberlist.DefaultLocalConfig()
		config.BindAddr, config.BindPort, config.SecretKey, config.LogOutput, config.TCPTimeout = "127.0.0.1", 0, key, io.Discard, rig.WaitLimit
		list, err := memberlist.Create(config)
		require.NoError(t, err)
		_, _ = list.Join([]string{portOf(s.Nodes[0], gossipPort)}) // the count tells
		others := list.NumMembers() - 1
		require.NoError(t, list.Shutdown())
		return others
	}
	text, err := os.ReadFile(s.keys.File("gossip.key"))
	require.NoError(t, err)
	key, err := base64.StdEncoding.DecodeString(string(text))
	require.NoError(t, err)
	assert.Zero(t, membersSeenWith(nil))
	assert.Zero(t, membersSeenWith(make([]byte, len(key))))
	assert.Positive(t, membersSeenWith(key))
}

func (s *site) certificatesAreReloaded(t *testing.T) {
	n, config := s.Nodes[0], s.showing(t, s.keys)
	isFor := func(ctx context.Context, port int, host string) error {
		conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", portOf(n, port))
		if err != nil {
			return err
		}
		return errors.Join(conn.(*tls.Conn).VerifyHostname(host), conn.(*tls.Conn).NetConn().Close())
	}
	open := dial(t, n, s.keys.Admin, nil)
	require.Error(t, isFor(t.Context(), clientPort, "renamed.example"))

	good, err := os.ReadFile(s.keys.File("node.crt"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.keys.File("node.crt"), good[:len(good)/2], 0o600))
	require.Eventually(t, func() bool { return strings.Contains(n.Log(), "keeping the certificate in use") }, rig.WaitLimit, 10*time.Millisecond)
	require.NoError(t, isFor(t.Context(), clientPort, "localhost"))

	tminus(t, nil, "certs", s.keys.Dir, "--host", "renamed.example").succeeds(t)
	for _, port := range []int{clientPort, peerPort, httpPort} {
		require.NoError(t, rig.Until(t.Context(), func(ctx context.Context) error { return isFor(ctx, port, "renamed.example") }))
	}
	open.store("still", "")
	status, text := fetch(t, n, s.keys.Admin, "/api/topics", "")
	assert.Equal(t, http.StatusOK, status, text)
}
