package raftnode

import (
	"strings"

	"github.com/hashicorp/raft"
)

// Member is a node in the Raft group.
type Member struct {
	ID      string
	Address string // of its peer port
	Voter   bool
}

// raftAddress includes the id, because that is all that Raft gives the dialer.
func (m Member) raftAddress() raft.ServerAddress { return raft.ServerAddress(m.ID + "@" + m.Address) }

func parseAddress(address raft.ServerAddress) Member {
	id, hostPort, _ := strings.Cut(string(address), "@")
	return Member{ID: id, Address: hostPort}
}

// alone returns the configuration of a group whose only member is m.
func (m Member) alone() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(m.ID), Address: m.raftAddress()}}}
}

// Members returns the group as this node knows it, in the order of joining.
func (n *Node) Members() []Member { return membersOf(n.raft.GetConfiguration().Configuration()) }

func membersOf(configuration raft.Configuration) (members []Member) {
	for _, server := range configuration.Servers {
		m := parseAddress(server.Address)
		m.Voter = server.Suffrage == raft.Voter
		members = append(members, m)
	}
	return members
}

func addressesOf(members []Member) (addresses []string) {
	for _, m := range members {
		addresses = append(addresses, m.Address)
	}
	return addresses
}

// PutMember adds a member, gives it a vote or changes its address. It never
// takes a vote away.
func (t *Term) PutMember(m Member) error {
	put := t.node.raft.AddNonvoter
	if m.Voter {
		put = t.node.raft.AddVoter
	}
	return classify(put(raft.ServerID(m.ID), m.raftAddress(), 0, rpcTimeout).Error())
}

// RemoveMember takes a node out of the group. The caller has made sure that a
// majority of the rest is running.
func (t *Term) RemoveMember(id string) error {
	return classify(t.node.raft.RemoveServer(raft.ServerID(id), 0, rpcTimeout).Error())
}
