// Package filelimit divides the process's limit on open files among a node's
// parts, so that clients cannot take the descriptors that storage needs.
package filelimit

import (
	"math"
	"syscall"
)

// reserved covers what is opened briefly, or in small numbers: the Raft log,
// snapshots, listeners, gossip, and connections for Raft and probes.
const reserved = 64

// Shares is how many files each part may have open.
type Shares struct {
	Limit       int // of the process
	Segments    int // of the commit log
	IndexTables int
	Sockets     int // of clients, relays and HTTP together
}

// Current divides the limit that the process has now.
func Current() Shares {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for a bad argument
	return divide(int(min(limit.Cur, math.MaxInt32)))
}

func divide(limit int) Shares {
	s := Shares{Limit: limit, Segments: min(max(limit/16, 4), 256), IndexTables: min(max(limit/4, 16), 1000)}
	s.Sockets = max(limit-reserved-s.Segments-s.IndexTables, 0)
	return s
}
