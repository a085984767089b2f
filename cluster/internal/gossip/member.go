package gossip

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/zap"
)

// member is this node in the pool, at one address. It implements memberlist's
// Delegate, EventDelegate and AliveDelegate.
//
// memberlist cannot change a member's address, and refuses a known name at a new one
// until it has given up on the old, which takes seconds. So the name includes the address.
type member struct {
	config    Config
	directory *Directory
	since     time.Time
	list      *memberlist.Memberlist

	leaving  sync.Once
	replaced bool // set under the directory's lock, by the one caller of [Pool.MoveTo]
}

func startMember(config Config, directory *Directory) (*member, error) {
	m := &member{config: config, directory: directory, since: time.Now()}
	// memberlist panics at metadata that is too long, so this allows for all that may be added.
	const laterBytes = 128
	if size, room := len(m.NodeMeta(0)), memberlist.MetaMaxSize-laterBytes; size > room {
		return nil, fmt.Errorf("the broker name and this node's addresses are too long to gossip: %d bytes of %d", size, room)
	}
	c := memberlist.DefaultLANConfig()
	c.Name = config.NodeMeta().NodeID + "@" + config.Advertise.String()
	c.BindAddr, c.BindPort = config.Listen.Addr().String(), int(config.Listen.Port())
	c.AdvertiseAddr, c.AdvertisePort = config.Advertise.Addr().String(), int(config.Advertise.Port())
	c.SecretKey = config.Key
	c.TCPTimeout, c.GossipInterval, c.RetransmitMult = streamTimeout, gossipInterval, retransmitMult
	c.PushPullInterval = exchangeInterval
	c.Delegate, c.Events, c.Alive = m, m, m

	var err error
	if c.Logger, err = zap.NewStdLogAt(config.Logger, zap.DebugLevel); err != nil {
		return nil, err
	}
	if c.Transport, err = listen(config.Listen, c.Logger); err != nil {
		return nil, fmt.Errorf("listen for gossip: %w", err)
	}
	if m.list, err = memberlist.Create(c); err != nil {
		return nil, fmt.Errorf("start gossip: %w", err)
	}
	return m, nil
}

func (m *member) leave() (err error) {
	m.leaving.Do(func() {
		_ = m.list.Leave(broadcastTimeout) // if nobody hears, they notice the silence
		err = m.list.Shutdown()
	})
	return err
}

// forget empties the directory, and keeps this member from writing to it again, since
// memberlist's timers go on after its shutdown.
func (m *member) forget() {
	m.directory.update(func(members map[string]NodeMeta) {
		m.replaced = true
		clear(members)
	})
}

func (m *member) NodeMeta(int) []byte {
	meta := m.config.NodeMeta()
	meta.Since = m.since.UnixMilli()
	encoded, _ := json.Marshal(meta) // strings and numbers always encode
	return encoded
}

func (*member) NotifyMsg([]byte)                {}
func (*member) GetBroadcasts(int, int) [][]byte { return nil }
func (*member) LocalState(bool) []byte          { return nil }
func (*member) MergeRemoteState([]byte, bool)   {}

func metaOf(node *memberlist.Node) (meta NodeMeta, _ error) {
	meta.NodeID, _, _ = strings.Cut(node.Name, "@")
	ip, _ := netip.AddrFromSlice(node.Addr)
	meta.IP = ip.Unmap().String()
	err := json.Unmarshal(node.Meta, &meta)
	return meta, err
}

func (m *member) NotifyAlive(node *memberlist.Node) error {
	meta, err := metaOf(node)
	own := m.config.NodeMeta()
	if err == nil && meta.BrokerName == own.BrokerName &&
		meta.ClusterID != "" && own.ClusterID != "" && meta.ClusterID != own.ClusterID {
		m.config.Refused(meta)
		return errors.New("it belongs to another cluster")
	}
	return err
}

func (m *member) NotifyJoin(node *memberlist.Node) { m.NotifyUpdate(node) }

func (m *member) NotifyUpdate(node *memberlist.Node) {
	meta, _ := metaOf(node) // NotifyAlive has read it
	m.directory.update(func(members map[string]NodeMeta) {
		if !m.replaced {
			members[node.Name] = meta
		}
	})
}

func (m *member) NotifyLeave(node *memberlist.Node) {
	m.directory.update(func(members map[string]NodeMeta) {
		if !m.replaced {
			delete(members, node.Name)
		}
	})
}
