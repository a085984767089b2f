package rig

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

// Blocks lie below 32768, where the kernel starts to pick the ports of
// outgoing connections. One of those could take a killed node's port.
const (
	lowestPort   = 12000
	blockCount   = 2900
	portsPerNode = 4
	vipDistance  = 2 // a node also listens that far below its first port
)

// Ports is a block of loopback ports that no other rig will use.
type Ports struct {
	First int
	// Listening on one more port is the lock: it works across processes, holds
	// while the node is down, and ends with its owner.
	lock io.Closer
}

// ReservePorts finds a free block. The caller must close it.
func ReservePorts() (*Ports, error) {
	var err error
	for range 100 {
		first := lowestPort + rand.IntN(blockCount)*(vipDistance+portsPerNode+1)
		var lock net.Listener
		if lock, err = net.Listen("tcp", loopback(first+portsPerNode)); err != nil {
			continue
		}
		if err = checkFree(first); err == nil {
			return &Ports{First: first, lock: lock}, nil
		}
		err = errors.Join(err, lock.Close())
	}
	return nil, fmt.Errorf("found no free block of ports: %w", err)
}

// Close gives the block up.
func (p *Ports) Close() error { return p.lock.Close() }

func checkFree(first int) error {
	for port := first - vipDistance; port < first+portsPerNode; port++ {
		tcp, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return err
		}
		udp, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			return errors.Join(err, tcp.Close())
		}
		if err := errors.Join(tcp.Close(), udp.Close()); err != nil {
			return err
		}
	}
	return nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
