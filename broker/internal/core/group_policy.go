package core

import (
	"github.com/tminusmq/tminus/fsm/command"
)

// GroupPolicy says how a group's messages are leased. It means nothing to a consumer that pulls.
type GroupPolicy struct {
	FIFO       bool  // a queue gives out nothing while one of its messages is hidden
	MaxRetries int32 // how often a message comes again before it is a dead letter
}

// KnownPolicy returns a group's policy as this node's replica has it, or else the default.
// It needs no leader.
func (n *Node) KnownPolicy(group string) GroupPolicy {
	policy, err := n.state.View().Policy(group)
	if err != nil { // the node is stopping
		return GroupPolicy{MaxRetries: command.DefaultRetries}
	}
	return GroupPolicy(policy)
}
