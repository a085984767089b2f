package gossip

import (
	"maps"
	"net"
	"slices"
	"sync"
)

// Directory lists the nodes that are alive. Its zero value is empty.
type Directory struct {
	mu sync.Mutex
	// members is by memberlist's name. A node that has moved is there twice, until
	// gossip has given up on its old address.
	members map[string]NodeMeta
	nodes   map[string]NodeMeta // by id, the latest of those
	changed chan struct{}
}

// Changed returns a channel that is closed at the next change. Take it before reading.
func (d *Directory) Changed() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.changed
}

// Nodes returns the live nodes, this one included, in no order.
func (d *Directory) Nodes() []NodeMeta {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Values(d.nodes))
}

// Locate returns a live node's peer addresses, best first. The IP address that it
// gossips comes before its name, which may resolve late, to an old address or not at all.
func (d *Directory) Locate(nodeID string) []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	meta, alive := d.nodes[nodeID]
	if !alive {
		return nil
	}
	_, port, _ := net.SplitHostPort(meta.PeerAddress) // its node has parsed it
	return slices.Compact([]string{net.JoinHostPort(meta.IP, port), meta.PeerAddress})
}

func (d *Directory) update(change func(members map[string]NodeMeta)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.members == nil {
		d.members, d.nodes = map[string]NodeMeta{}, map[string]NodeMeta{}
	}
	change(d.members)
	clear(d.nodes)
	for _, meta := range d.members {
		if other, twice := d.nodes[meta.NodeID]; !twice || meta.Since > other.Since {
			d.nodes[meta.NodeID] = meta
		}
	}
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}
