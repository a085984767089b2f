package raftnode

import "net/netip"

// Host returns the address that is stamped on this term's entries, at which
// clients reach its leader.
func (t *Term) Host() netip.AddrPort { return t.node.config.Host() }
