package core

import (
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
)

// GroupPolicy says in what order a group gets its messages, and how they are retried.
type GroupPolicy struct {
	FIFO       bool              // a queue leases out nothing while one of its messages is hidden
	MaxRetries int32             // how often a message comes again before it is a dead letter
	Delays     transport.Backoff // empty leaves them to the kind of consumer
}

func policyOf(p command.Policy) GroupPolicy { return GroupPolicy{p.FIFO, p.MaxRetries, p.Delays} }

// defaultLeaseDelays are those of RocketMQ's proxy.
var defaultLeaseDelays = transport.Backoff{
	time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 3 * time.Minute, 4 * time.Minute, 5 * time.Minute,
	6 * time.Minute, 7 * time.Minute, 8 * time.Minute, 9 * time.Minute, 10 * time.Minute,
	20 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour,
}

// LeaseDelays returns the delays of a consumer that receives. They are never empty.
func (p GroupPolicy) LeaseDelays() transport.Backoff {
	if len(p.Delays) == 0 {
		return defaultLeaseDelays
	}
	return p.Delays
}

// KnownPolicy returns a group's policy as this node's replica has it, or else the default.
// It needs no leader.
func (n *Node) KnownPolicy(group string) GroupPolicy {
	policy, err := n.state.View().Policy(group)
	if err != nil { // the node is stopping
		return policyOf(command.DefaultPolicy())
	}
	return policyOf(policy)
}

// PolicyRequest names a group, and what to change of its policy.
type PolicyRequest struct {
	Group  string
	Change transport.PolicyChange
}

// ChangePolicy creates the group if need be, so that its policy can precede its first message.
var ChangePolicy = declare(Spec{Name: "change policy", Class: Change},
	func(u *auth.User, r PolicyRequest) error { return u.MayManageGroup(r.Group) }, background((*call).changePolicy))

func (c *call) changePolicy(r PolicyRequest) (None, error) {
	if err := r.Change.Check(); err != nil {
		return None{}, invalidf("%v", err)
	}
	err := c.updatePolicy(r.Group, func(old command.Policy) command.Policy { return changed(old, r.Change) })
	if err == nil {
		c.audit("an operator has changed a group's policy", zap.String("group", r.Group), zap.Reflect("change", r.Change))
	}
	return None{}, err
}

func (l *leader) updatePolicy(group string, update func(command.Policy) command.Policy) error {
	if err := checkGroup(group); err != nil {
		return err
	}
	l.groupSettings.Lock()
	defer l.groupSettings.Unlock()
	old, err := l.state.View().Policy(group)
	if err != nil {
		return err
	}
	_, err = l.log.Apply(&command.PutPolicy{Group: group, Policy: update(old)})
	return err
}

func changed(p command.Policy, change transport.PolicyChange) command.Policy {
	if change.Reset {
		p = command.DefaultPolicy()
	}
	if change.Attempts != nil {
		p.MaxRetries, p.LimitsPulls = int32(*change.Attempts-1), true
	}
	if len(change.Delays) > 0 {
		p.Delays = change.Delays
	}
	if change.FIFO != nil {
		p.FIFO = *change.FIFO
	}
	p.Pinned = p.Pinned || change.Sets()
	return p
}

// replaced is for RocketMQ's tools, which send a default for whatever their user has left out. A
// default undoes what they set earlier, as in RocketMQ. But nobody may have meant it, so it
// overrides neither a pinned policy nor a pull consumer's own limit.
func replaced(p command.Policy, sent GroupPolicy) command.Policy {
	if !p.Pinned {
		p = command.DefaultPolicy()
	}
	if sent.MaxRetries != command.DefaultRetries {
		p.MaxRetries, p.LimitsPulls = sent.MaxRetries, true
	}
	if len(sent.Delays) > 0 {
		p.Delays = sent.Delays
	}
	p.FIFO = p.FIFO || sent.FIFO
	return p
}
