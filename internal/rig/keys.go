package rig

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Keys is a directory that "tminus certs" has filled.
type Keys struct {
	Dir   string
	Admin remoting.Dialer // connects as the admin, over TLS
}

// MakeKeys makes keys for nodes on loopback. They last as long as the test.
func MakeKeys(t testing.TB) Keys {
	t.Helper()
	binary, err := Binary()
	require.NoError(t, err)
	k := Keys{Dir: t.TempDir()}
	output, err := exec.Command(binary, "certs", k.Dir).CombinedOutput()
	require.NoError(t, err, "%s", output)

	secret, err := transport.LoadSecret(k.File("admin.secret"))
	require.NoError(t, err)
	authority, err := os.ReadFile(k.File("ca.crt"))
	require.NoError(t, err)
	k.Admin = remoting.Dialer{Credentials: remoting.Credentials{User: "admin", Secret: secret}, TLS: &tls.Config{RootCAs: x509.NewCertPool()}}
	require.True(t, k.Admin.TLS.RootCAs.AppendCertsFromPEM(authority))
	return k
}

// File returns the path of one of the files.
func (k Keys) File(name string) string { return filepath.Join(k.Dir, name) }

// Secure switches on all of a node's protection. It fits [Options.Customize].
func (k Keys) Secure(n *Node) {
	n.Args = append(n.Args, "--certs", k.Dir, "--admin-secret-file", k.File("admin.secret"),
		"--tls-cert", k.File("node.crt"), "--tls-key", k.File("node.key"))
	n.Dialer = k.Admin
}
