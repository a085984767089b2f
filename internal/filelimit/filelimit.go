// Package filelimit divides the process's limit on open files among a node's
// parts, so that none can take the descriptors that another needs.
//
// The shares are fixed, and none is lent. Storage ends the process when it cannot
// open a file, and a socket that was lent to an idle client would not come back.
package filelimit

import (
	"fmt"
	"math"
	"syscall"
)

const (
	// Minimum is the lowest limit that a node runs under.
	Minimum = 200

	// MaxClients bounds the memory of client connections, however high the limit is.
	MaxClients = 10_000

	// reserved covers what is opened briefly, or in small numbers: the Raft log,
	// snapshots, listeners, gossip, and connections for Raft and probes.
	reserved    = 64
	fewReserved = 8

	// minIndexTables is the smallest file cache that Pebble makes, whatever it is asked for.
	minIndexTables = 64
)

// Shares is how many files each part may have open.
type Shares struct {
	Limit       int // of the process
	Segments    int // of the commit log
	IndexTables int

	Clients  int // connections to the client port, from before their TLS handshake
	HTTP     int // connections to the HTTP port
	Webhooks int // connections to their targets

	// Relays counts those from other nodes, each of which has one to a leader. This node's own are as many at most.
	Relays int

	// Connections to the peer port before their greeting, and to the gossip port.
	// Both also take a few of the reserved files.
	Greetings, Gossip int
}

// Current divides the limit that the process has now.
func Current() Shares {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for a bad argument
	return Divide(int(min(limit.Cur, math.MaxInt32)))
}

// Divide returns the shares of a limit. Below [Minimum] they add up to more than it.
func Divide(limit int) Shares {
	files := max(limit, Minimum)
	s := Shares{Limit: limit, Segments: min(files/16, 256), IndexTables: min(max(files/4, minIndexTables), 1000)}

	sockets := files - reserved - s.Segments - s.IndexTables
	s.HTTP = min(max(sockets/8, 12), 512)
	s.Relays = min(max(sockets/64, 6), 128)
	s.Greetings, s.Gossip = s.Relays+fewReserved, s.Relays+fewReserved
	s.Webhooks = min(max(sockets/32, 4), 256)
	s.Clients = min(sockets-s.HTTP-s.Webhooks-4*s.Relays, MaxClients) // relays in and out, greetings and gossip
	return s
}

// Check returns an error if the limit is too low to run a node under.
func (s Shares) Check() error {
	if s.Limit < Minimum {
		return fmt.Errorf("the limit on open files is %d, and a node needs at least %d; %s", s.Limit, Minimum, remedy)
	}
	return nil
}

const remedy = `raise it with "ulimit -n", or LimitNOFILE under systemd`

// Exhausted returns the error for something that was refused, because all that
// its share allows is in use. what names those, in the plural.
func (s Shares) Exhausted(share int, what string) error {
	return fmt.Errorf("the node has %d %s, which is all that its limit of %d open files has room for; %s", share, what, s.Limit, remedy)
}
