package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/internal/ctxtime"
)

const (
	lookupInterval = time.Second
	lookupTimeout  = 2 * time.Second
)

// ownAddress follows one of this node's names. Gossip and message ids need an IP
// address, and a container's name may resolve late, or at first to its predecessor's.
type ownAddress struct {
	name     Address
	port     Port
	current  atomic.Pointer[netip.AddrPort]
	resolved bool // used by refresh alone
}

// newOwnAddress goes by where the node listens, until the name resolves.
func newOwnAddress(ctx context.Context, name Address, port Port, listen netip.Addr) *ownAddress {
	a := &ownAddress{name: name, port: port}
	if a.refresh(ctx) != nil {
		a.current.Store(new(name.withIP(interfaceAddress(listen), port)))
	}
	return a
}

func (a *ownAddress) get() netip.AddrPort { return *a.current.Load() }

// refresh fails only while the name has never resolved. After that, the last answer holds.
func (a *ownAddress) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, err := a.name.lookUp(ctx)
	switch {
	case err != nil && !a.resolved:
		return fmt.Errorf("this node's own name does not resolve, so clients may not find it; unless that passes, correct --advertise or --advertise-peer: %w", err)
	case err == nil && (!a.resolved || !slices.Contains(ips, a.get().Addr())):
		a.resolved = true
		a.current.Store(new(a.name.withIP(ips[0], a.port)))
	}
	return nil
}

// interfaceAddress returns listen or, if that means every interface, the address of one.
func interfaceAddress(listen netip.Addr) netip.Addr {
	if !listen.IsUnspecified() {
		return listen
	}
	addresses, _ := net.InterfaceAddrs() // without them, loopback has to do
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// followOwnNames keeps this node's addresses up to date, until ctx ends.
func (n *Node) followOwnNames(ctx context.Context) {
	for ctxtime.Sleep(ctx, lookupInterval) {
		before, problem := n.gossipAddress.get(), n.clientAddress.refresh(ctx)
		if err := n.gossipAddress.refresh(ctx); err != nil {
			problem = err
		}
		if now := n.gossipAddress.get(); now != before {
			n.config.Logger.Info("this node's name has a new address", zap.Stringer("address", now.Addr()))
		}
		n.warnings.set(warnAddress, errors.Join(problem, n.pool.MoveTo(n.gossipAddress.get())))
	}
}
