package cluster

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// Port is the distance of one of a node's ports from the one that clients use.
type Port int

// The ports of a node.
const (
	PortClient Port = iota
	PortPeer
	PortGossip
	PortHTTP

	// PortVIP is where RocketMQ's Java programs look for a broker if their VIP channel is on.
	PortVIP Port = -2
)

// Address is a node's HOST:PORT for clients, from which its other ports follow.
type Address struct {
	host string
	port int
}

// ParseAddress reads HOST:PORT.
func ParseAddress(text string) (Address, error) {
	const highest = math.MaxUint16 - int(PortHTTP)
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		return Address{}, fmt.Errorf("%q is not HOST:PORT", text)
	}
	port, err := strconv.Atoi(portText)
	if err != nil || port < 1 || port > highest {
		return Address{}, fmt.Errorf("the port in %q must be 1 to %d, since a node also takes the next three", text, highest)
	}
	if host == "" {
		host = "0.0.0.0"
	}
	return Address{host, port}, nil
}

// At returns HOST:PORT for one of the node's ports.
func (a Address) At(p Port) string { return net.JoinHostPort(a.host, strconv.Itoa(a.port+int(p))) }

// Overlaps reports whether one of a's ports is one of the four that a node at b must have.
func (a Address) Overlaps(p Port, b Address) bool {
	offset := Port(a.port + int(p) - b.port)
	return a.host == b.host && PortClient <= offset && offset <= PortHTTP
}

// IsWildcard reports whether the address means every interface, and so can be
// listened on but not told to others.
func (a Address) IsWildcard() bool { return net.ParseIP(a.host).IsUnspecified() }

// lookUp returns at least one address. IPv4 comes first, as when listening on a host name.
func (a Address) lookUp(ctx context.Context) ([]netip.Addr, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", a.host)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	slices.SortStableFunc(ips, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return ips, err
}

func (a Address) withIP(ip netip.Addr, p Port) netip.AddrPort {
	return netip.AddrPortFrom(ip, uint16(a.port+int(p)))
}

// portsOf turns nodes' peer addresses into those of another of their ports.
func portsOf(peers []string, p Port) (addresses []string) {
	for _, text := range peers {
		if peer, err := ParseAddress(text); err == nil { // a restored node has none at first
			addresses = append(addresses, peer.At(p-PortPeer))
		}
	}
	return addresses
}
