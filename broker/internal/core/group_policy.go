package core

import (
	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
)

// GroupPolicy says how a group's messages are leased. It means nothing to a consumer that pulls.
type GroupPolicy struct {
	FIFO       bool  // a queue gives out nothing while one of its messages is hidden
	MaxRetries int32 // how often a message comes again before it is a dead letter
}

// PutPolicyRequest replaces a group's policy.
type PutPolicyRequest struct {
	Group string
	GroupPolicy
}

// PutGroupPolicy also creates the group.
var PutGroupPolicy = declare(Spec{Name: "put group policy", Class: Repeatable},
	func(u *auth.User, r PutPolicyRequest) error { return u.MayManageGroup(r.Group) }, (*call).putGroupPolicy)

func (c *call) putGroupPolicy(r PutPolicyRequest, _ *None) error {
	if err := checkGroup(r.Group); err != nil {
		return err
	}
	return c.proposeAndAudit(&command.PutPolicy{Group: r.Group, Policy: command.Policy(r.GroupPolicy)},
		"an operator has set a group's policy", zap.String("group", r.Group), zap.Bool("fifo", r.FIFO), zap.Int32("maxRetries", r.MaxRetries))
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
