// Package certs makes a cluster's certificates and keys, and gives a node the
// TLS configurations that follow their files as they are replaced.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tminusmq/tminus/internal/textfile"
)

// The files of a cluster's directory.
const (
	authorityCert = "ca.crt"
	authorityKey  = "ca.key"
	nodeCert      = "node.crt"
	nodeKey       = "node.key"
	gossipKey     = "gossip.key"
	adminSecret   = "admin.secret"
)

const (
	day = 24 * time.Hour

	authorityLifetime = 20 * 365 * day
	nodeLifetime      = 825 * day // the most that Apple's systems accept
	gossipKeyBytes    = 32
)

var hostName = regexp.MustCompile(`^(\*\.)?[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$`)

// Make fills dir with whichever of a cluster's files it lacks, and issues the
// nodes a new certificate: for hosts, for loopback, and for all that the last named.
func Make(dir string, hosts []string) (*x509.Certificate, error) {
	for _, host := range hosts {
		if net.ParseIP(host) == nil && !hostName.MatchString(host) {
			return nil, fmt.Errorf("%.100q is neither a host name nor an IP address; give it without a port", host)
		}
	}
	in := func(name string) string { return filepath.Join(dir, name) }
	if exists(in(authorityCert)) && !exists(in(authorityKey)) {
		return nil, fmt.Errorf("%s has %s but not %s, so it can issue nothing; use the directory in which they were made", dir, authorityCert, authorityKey)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, file := range []struct {
		name string
		make func() ([]byte, error)
	}{
		{authorityKey, newKey},
		{authorityCert, func() ([]byte, error) { return newAuthority(in(authorityKey)) }},
		{nodeKey, newKey},
		{gossipKey, newGossipKey},
		{adminSecret, func() ([]byte, error) { return []byte(rand.Text() + "\n"), nil }},
	} {
		if !exists(in(file.name)) {
			if err := write(in(file.name), file.make); err != nil {
				return nil, err
			}
		}
	}
	hosts = slices.Concat(hosts, []string{"localhost", "127.0.0.1", "::1"})
	if last, err := readPair(in(nodeCert), in(nodeKey)); err == nil {
		hosts = append(hosts, Hosts(last.Leaf)...)
	}
	if err := write(in(nodeCert), func() ([]byte, error) { return newNodeCert(dir, hosts) }); err != nil {
		return nil, err
	}
	issued, err := readPair(in(nodeCert), in(nodeKey))
	return issued.Leaf, err
}

// Hosts returns the names and addresses that a certificate is for.
func Hosts(c *x509.Certificate) []string {
	hosts := slices.Clone(c.DNSNames)
	for _, ip := range c.IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// write replaces a file in one step, since a running node may read it at any time.
func write(path string, produce func() ([]byte, error)) error {
	content, err := produce()
	if err != nil {
		return fmt.Errorf("make %s: %w", path, err)
	}
	mode := fs.FileMode(0o600)
	if filepath.Ext(path) == ".crt" {
		mode = 0o644
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	return errors.Join(err, os.RemoveAll(draft.Name()))
}

func newGossipKey() ([]byte, error) {
	key := make([]byte, gossipKeyBytes)
	rand.Read(key)
	return append(base64.StdEncoding.AppendEncode(nil, key), '\n'), nil
}

func newKey() ([]byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func readKey(path string) (crypto.Signer, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // nil after an error
		if signer, ok := key.(crypto.Signer); ok {
			return signer, nil
		}
	}
	return nil, fmt.Errorf("%s is not a private key in PKCS #8 and PEM", path)
}

func readPair(certPath, keyPath string) (tls.Certificate, error) {
	cert, certErr := textfile.Read(certPath)
	key, keyErr := textfile.Read(keyPath)
	if err := errors.Join(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

// template starts a day early, for the sake of clocks that are behind.
func template(name string, lifetime time.Duration) *x509.Certificate {
	start := time.Now().Add(-day)
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: start, NotAfter: start.Add(lifetime), BasicConstraintsValid: true}
}

func issue(c, parent *x509.Certificate, subject crypto.Signer, issuer crypto.PrivateKey) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, c, parent, subject.Public(), issuer)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), err
}

func newAuthority(keyPath string) ([]byte, error) {
	key, err := readKey(keyPath)
	if err != nil {
		return nil, err
	}
	c := template("tminus cluster "+rand.Text()[:8], authorityLifetime)
	c.IsCA, c.MaxPathLenZero, c.KeyUsage = true, true, x509.KeyUsageCertSign
	return issue(c, c, key, key)
}

func newNodeCert(dir string, hosts []string) ([]byte, error) {
	authority, authorityErr := readPair(filepath.Join(dir, authorityCert), filepath.Join(dir, authorityKey))
	key, err := readKey(filepath.Join(dir, nodeKey))
	if err := errors.Join(authorityErr, err); err != nil {
		return nil, err
	}
	c := template("tminus node", nodeLifetime)
	c.KeyUsage, c.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
		if ip := net.ParseIP(host); ip != nil {
			c.IPAddresses = append(c.IPAddresses, ip)
		} else {
			c.DNSNames = append(c.DNSNames, host)
		}
	}
	return issue(c, authority.Leaf, key, authority.PrivateKey)
}
