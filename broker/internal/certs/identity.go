package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/tminusmq/tminus/internal/textfile"
)

const (
	reloadInterval = time.Second
	expiryNotice   = 30 * day
)

// Identity is a certificate with its key, as their files last had them whole.
type Identity struct {
	paths   []string // the certificate, its key, and perhaps the cluster's authority
	current atomic.Pointer[loaded]

	// Trouble lasts, and would be logged at each look or each connection.
	logger, seldom *zap.Logger
}

type loaded struct {
	files       [][]byte
	certificate tls.Certificate
	authority   *x509.CertPool // the cluster's alone
}

// Load reads the certificate that a node shows to clients.
func Load(certFile, keyFile string, logger *zap.Logger) (*Identity, error) {
	return load(logger, certFile, keyFile)
}

// LoadCluster reads what nodes know each other by, from a directory as from [Make].
func LoadCluster(dir string, logger *zap.Logger) (node *Identity, gossip []byte, err error) {
	if node, err = load(logger, filepath.Join(dir, nodeCert), filepath.Join(dir, nodeKey), filepath.Join(dir, authorityCert)); err != nil {
		return nil, nil, err
	}
	path := filepath.Join(dir, gossipKey)
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	if gossip, err = base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text)); err != nil || len(gossip) != gossipKeyBytes {
		return nil, nil, fmt.Errorf("%s is not %d bytes in base64", path, gossipKeyBytes)
	}
	return node, gossip, nil
}

func load(logger *zap.Logger, paths ...string) (*Identity, error) {
	logger = logger.With(zap.String("certificate", paths[0]))
	id := &Identity{paths: paths, logger: logger, seldom: logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, 10*time.Minute, 1, 0)
	}))}
	_, err := id.reload()
	return id, err
}

func (id *Identity) reload() (changed bool, err error) {
	next := &loaded{files: make([][]byte, len(id.paths))}
	for i, path := range id.paths {
		if next.files[i], err = textfile.Read(path); err != nil {
			return false, err
		}
	}
	if last := id.current.Load(); last != nil && slices.EqualFunc(last.files, next.files, bytes.Equal) {
		return false, nil
	}
	if next.certificate, err = tls.X509KeyPair(next.files[0], next.files[1]); err != nil {
		return false, fmt.Errorf("%s and %s are not a certificate and its key, in PEM: %w", id.paths[0], id.paths[1], err)
	}
	if len(id.paths) > 2 {
		next.authority = x509.NewCertPool()
		next.authority.AppendCertsFromPEM(next.files[2])
		if err := next.checkOwn(); err != nil {
			return false, fmt.Errorf("other nodes would refuse %s, going by %s: %w", id.paths[0], id.paths[2], err)
		}
	}
	id.current.Store(next)
	return true, nil
}

func (l *loaded) checkOwn() error {
	chain, err := x509.ParseCertificates(slices.Concat(l.certificate.Certificate...))
	if err != nil {
		return err
	}
	return l.checkPeer(chain)
}

// checkPeer takes any certificate of the cluster's authority for a node's. Names
// would add nothing, since every node may do everything, and addresses change.
func (l *loaded) checkPeer(chain []*x509.Certificate) error {
	if len(chain) == 0 {
		return errors.New("it showed no certificate")
	}
	options := x509.VerifyOptions{Roots: l.authority, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for _, c := range chain[1:] {
		options.Intermediates.AddCert(c)
	}
	_, err := chain[0].Verify(options)
	return err
}

// Follow takes up new files until ctx ends. Connections that are open stay so.
func (id *Identity) Follow(ctx context.Context) {
	for ticks := time.Tick(reloadInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		changed, err := id.reload()
		expires := id.current.Load().certificate.Leaf.NotAfter
		switch {
		case err != nil:
			id.seldom.Warn("keeping the certificate in use, since its files are not usable", zap.Error(err))
		case changed:
			id.logger.Info("took up a new certificate", zap.Time("expires", expires))
		case time.Until(expires) < expiryNotice:
			id.seldom.Warn("a certificate needs to be renewed", zap.Time("expires", expires))
		}
	}
}

// Server returns the configuration of a port for clients.
func (id *Identity) Server() *tls.Config {
	return &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &id.current.Load().certificate, nil },
	}
}

// Peer returns the configuration for both ends of a connection between nodes.
// The identity must be from [LoadCluster].
func (id *Identity) Peer() *tls.Config {
	config := id.Server()
	config.MinVersion, config.SessionTicketsDisabled = tls.VersionTLS13, true
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &id.current.Load().certificate, nil
	}
	// The library's own check wants a host name and a fixed authority. This one replaces it.
	config.InsecureSkipVerify, config.ClientAuth = true, tls.RequireAnyClientCert
	config.VerifyConnection = func(state tls.ConnectionState) error {
		err := id.current.Load().checkPeer(state.PeerCertificates)
		if err != nil {
			id.seldom.Warn("refused a peer; all nodes need --certs from one run of tminus certs", zap.Error(err))
		}
		return err
	}
	return config
}
