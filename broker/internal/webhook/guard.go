package webhook

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
)

// Two clouds serve their machines' credentials outside the link-local ranges.
var metadataAddresses = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// nat64 leads to the IPv4 address in its last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// guardDial is a [net.Dialer.Control]. It runs after a name is resolved and before each
// connection, so no answer from DNS, then or later, gets past it.
func guardDial(_, address string, _ syscall.RawConn) error {
	dialled, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("%q is not an IP address and a port", address)
	}
	return checkAddress(dialled.Addr())
}

// CheckURL refuses early what the dialer would refuse for certain. It resolves no name.
func CheckURL(text string) error {
	if target, err := url.Parse(text); err == nil {
		if address, err := netip.ParseAddr(target.Hostname()); err == nil {
			return checkAddress(address)
		}
	}
	return nil
}

// checkAddress allows loopback and private addresses, since that is where most targets are.
func checkAddress(given netip.Addr) error {
	address := given.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLinkLocalUnicast(), slices.Contains(metadataAddresses, address):
		return fmt.Errorf("a webhook may not go to %s, which is link-local or a cloud's metadata service", given)
	case address.IsMulticast(), address.IsUnspecified():
		return fmt.Errorf("a webhook may not go to %s, which is not the address of one host", given)
	}
	return nil
}
