package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/certs"
	"github.com/tminusmq/tminus/broker/internal/config"
	"github.com/tminusmq/tminus/cluster"
	"github.com/tminusmq/tminus/transport"
)

// MakeCerts is "tminus certs". It makes whichever of a cluster's keys dir lacks,
// and issues the nodes a certificate that is also for the given hosts. It returns
// all the hosts that the certificate is for, and when it expires.
func MakeCerts(dir string, hosts []string) (named []string, expires time.Time, err error) {
	issued, err := certs.Make(dir, hosts)
	if err != nil {
		return nil, time.Time{}, err
	}
	return certs.Hosts(issued), issued.NotAfter, nil
}

// keys are what a node has read from the files that its settings name. Each may be absent.
type keys struct {
	admin  transport.Secret
	peer   *certs.Identity // shown to other nodes
	public *certs.Identity // shown to clients and over HTTP

	selfSigned *tls.Config // for the client port, if public is absent
}

// loadKeys also gives the cluster what it needs of them.
func loadKeys(f *config.File, c *cluster.Config) (k keys, err error) {
	if f.CertsDir != "" {
		if k.peer, c.GossipKey, err = certs.LoadCluster(f.CertsDir, c.Logger); err != nil {
			return k, fmt.Errorf(`%s: %w; "tminus certs DIR" makes and renews the files`, f.Label("certs"), err)
		}
		c.PeerTLS = k.peer.Peer()
	}
	if (f.TLSCert == "") != (f.TLSKey == "") {
		return k, fmt.Errorf("%s and %s go together; give both", f.Label("tlsCert"), f.Label("tlsKey"))
	} else if f.TLSCert != "" {
		if k.public, err = certs.Load(f.TLSCert, f.TLSKey, c.Logger); err != nil {
			return k, fmt.Errorf("%s: %w", f.Label("tlsCert"), err)
		}
	} else if k.selfSigned, err = certs.SelfSigned(); err != nil {
		return k, fmt.Errorf("make a certificate: %w", err)
	}
	if f.AdminSecretFile != "" {
		if k.admin, err = transport.LoadSecret(f.AdminSecretFile); err != nil {
			return k, fmt.Errorf("%s: %w", f.Label("adminSecretFile"), err)
		}
	}
	return k, nil
}

// forClients returns nil if clients use no TLS.
func (k keys) forClients() *tls.Config {
	if k.public == nil {
		return nil
	}
	return k.public.Server()
}

// follow takes up new certificates until ctx ends.
func (k keys) follow(ctx context.Context) {
	var following sync.WaitGroup
	for _, identity := range []*certs.Identity{k.peer, k.public} {
		if identity != nil {
			following.Go(func() { identity.Follow(ctx) })
		}
	}
	following.Wait()
}

// checkExposure refuses a node that strangers could use. Users in the state do
// not count: a node that is new, or was wiped, has none until it has caught up.
// And whoever is let in at the peer port can read and write all of the state.
func checkExposure(ctx context.Context, f *config.File, logger *zap.Logger) error {
	if private, err := isLoopback(ctx, f.Listen); private || err != nil {
		return err
	}
	var holes []string
	if f.AdminSecretFile == "" {
		holes = append(holes, "without --admin-secret-file it may serve any client")
	}
	if f.CertsDir == "" {
		holes = append(holes, "without --certs anyone can pass for a node")
	}
	switch problem := strings.Join(holes, ", and "); {
	case problem != "" && !f.Insecure && len(f.Demands()) > 0: // --insecure is not what its operator wants
		return fmt.Errorf(`%s %s is beyond loopback: %s; and %s asks for protection. Run "tminus certs DIR --host NAME,..." once, `+
			`copy DIR to each node, and add "--certs DIR --admin-secret-file DIR/admin.secret"`, f.Label("listen"), f.Listen, problem, f.Demands()[0].Key)
	case problem != "" && !f.Insecure:
		return fmt.Errorf(`%s %s is beyond loopback: %s. Either run "tminus certs DIR --host NAME,..." once, copy DIR to each node, `+
			`and add "--certs DIR --admin-secret-file DIR/admin.secret"; or, on a network that you trust, add --insecure`,
			f.Label("listen"), f.Listen, problem)
	case problem != "":
		logger.Warn("this node is open to its network", zap.String("because", problem))
	case f.TLSCert == "":
		logger.Warn("clients use no TLS, so whoever sees their traffic can read it, repeat requests and take HTTP logins; add --tls-cert and --tls-key")
	}
	return nil
}

func isLoopback(ctx context.Context, address string) (bool, error) {
	host, _, _ := net.SplitHostPort(address) // it has been parsed before
	if host == "" {
		return false, nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return false, fmt.Errorf("find this node's address: %w", err)
	}
	return !slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !ip.Unmap().IsLoopback() }), nil
}

// checkDemands refuses a node that lacks what a key of RocketMQ's asks for.
// hasUsers says whether its replica has any.
func checkDemands(f *config.File, hasUsers bool) error {
	met := map[config.Need]bool{
		config.NeedUsers:     hasUsers || f.AdminSecretFile != "",
		config.NeedClientTLS: f.TLSCert != "",
		config.NeedPeerTLS:   f.CertsDir != "",
	}
	var unmet []error
	for _, demand := range f.Demands() {
		if !met[demand.Need] {
			unmet = append(unmet, demand.Unmet())
		}
	}
	return errors.Join(unmet...)
}

// newGuard returns the guard of a node that does not run yet, unless the node must not.
func newGuard(node *cluster.Node, locks *cluster.LockWatch, f *config.File, k keys) (*auth.Guard, error) {
	state := node.Replica().State()
	stored, err := state.View().Access()
	if err != nil {
		return nil, err
	}
	if err := checkDemands(f, stored.HasUsers); err != nil {
		return nil, err
	}
	return auth.NewGuard(auth.Config{
		State: state, Peers: locks, CatchUp: node.CatchUp, AdminSecret: k.admin, AlwaysLocked: f.DemandsUsers(),
	}), nil
}
