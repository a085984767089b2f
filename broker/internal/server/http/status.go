package http

import (
	"context"
	"errors"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
)

// leaderStatusTimeout is how long a status waits for the leader before this node's own will do.
const leaderStatusTimeout = time.Second

var errNoLeaderAnswers = errors.New("no leader answers")

func (r *request) status() (*transport.Status, error) {
	status, err := r.ownBrokerStatus()
	if err != nil {
		return nil, describe(outcome.WithCause(err), "read the status")
	}
	fanout.AddOtherBrokers(r.Context(), status, func(ctx context.Context, b transport.BrokerStatus) (*transport.Status, error) {
		if !b.Up {
			return nil, errNoLeaderAnswers // or each status would wait for one
		}
		return r.leaderStatus(ctx, b.Name)
	})
	for _, b := range status.Brokers {
		if !b.Up && b.Name != status.BrokerName {
			r.noteMissing(b.Name)
		}
	}
	return status, nil
}

func (r *request) ownBrokerStatus() (*transport.Status, error) {
	local := func() (*transport.Status, error) {
		status, err := core.Status.Do(r.Context(), r.server.Core, signatureOf(r.Request), core.None{})
		return &status, err
	}
	own, err := local()
	if err != nil || own.LeaderID == "" || own.LeaderID == own.NodeID {
		return own, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), leaderStatusTimeout)
	defer cancel()
	if leaders, err := r.leaderStatus(ctx, own.BrokerName); err == nil {
		return leaders, nil
	}
	return local() // the first still had that leader
}

func (r *request) leaderStatus(ctx context.Context, broker string) (*transport.Status, error) {
	status, err := forward.Ask(r.caller, core.LeaderStatus, core.None{})(ctx, broker)
	if err != nil {
		return nil, errNoLeaderAnswers
	}
	return &status, nil
}
