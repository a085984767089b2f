package core

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
)

// LocalOperation is something that a client asks of the node that it is connected to.
// It needs no leader.
type LocalOperation[A, R any] struct {
	rights rights[A]
	do     func(n *Node, user *auth.User, argument A) (R, error) // user is nil if the broker is open
}

// Do carries the operation out, if the signer may. It can wait for a second.
func (op LocalOperation[A, R]) Do(ctx context.Context, n *Node, signature transport.Signature, argument A) (reply R, err error) {
	if n.guard.Open() {
		return op.do(n, nil, argument)
	}
	user, err := op.rights.check(n.guard, signature, argument)
	if transport.IsDenial(err) { // the right may have been given a moment ago
		_ = n.guard.CatchUp(ctx) // without a leader, what this node knows must do
		user, err = op.rights.check(n.guard, signature, argument)
	}
	if err != nil {
		return reply, err
	}
	return op.do(n, user, argument)
}

// Any client needs these three in order to find the leader and to learn the levels.
var (
	ClusterInfo = LocalOperation[None, transport.ClusterInfo]{anyUser[None], (*Node).clusterInfo}
	Status      = LocalOperation[None, transport.Status]{anyUser[None], (*Node).status}
	Settings    = LocalOperation[None, transport.Settings]{anyUser[None], (*Node).settings}
)

func (n *Node) clusterInfo(*auth.User, None) (transport.ClusterInfo, error) {
	return n.cluster.Info(), nil
}

func (n *Node) status(user *auth.User, _ None) (transport.Status, error) {
	s := scopeOf(user)
	status, err := n.cluster.Status(!s.isLimited())
	if l := n.serving(); l != nil {
		status.Warnings = append(status.Warnings, l.members.clashes(s)...)
	}
	if err == nil && s.isLimited() {
		err = n.limitStatus(&status, s)
	}
	return status, err
}

// settings first catches up, so that it shows a change that was just made.
func (n *Node) settings(*auth.User, None) (all transport.Settings, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := n.cluster.CatchUp(ctx); err != nil {
		all.Warning = "the settings of the cluster may be out of date: " + err.Error()
	}
	all.Settings = n.config.InForce(n.state)
	return all, nil
}

// Drain takes the node out of routes and out of leadership or, given false, puts it back.
var Drain = LocalOperation[bool, None]{admins[bool], (*Node).drain}

func (n *Node) drain(_ *auth.User, draining bool) (None, error) {
	n.logger.Info("an operator has changed whether this node drains", zap.Bool("draining", draining))
	n.cluster.Drain(draining)
	return None{}, nil
}
