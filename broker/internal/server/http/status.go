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
	own, err := core.Status.Do(r.Context(), r.server.Core, signatureOf(r.Request), core.None{})
	if err != nil {
		return nil, describe(outcome.WithCause(err), "read the status")
	}
	status := &own
	if own.LeaderID != "" && own.LeaderID != own.NodeID {
		ctx, cancel := context.WithTimeout(r.Context(), leaderStatusTimeout)
		defer cancel()
		if leaders, err := r.leaderStatus(ctx, own.BrokerName); err == nil {
			status = leaders
		}
	}
	fanout.AddOtherBrokers(r.Context(), status, func(ctx context.Context, b transport.BrokerStatus) (*transport.Status, error) {
		if !b.Up {
			return nil, errNoLeaderAnswers // or each status would wait for one
		}
		return r.leaderStatus(ctx, b.Name)
	})
	return status, nil
}

func (r *request) leaderStatus(ctx context.Context, broker string) (*transport.Status, error) {
	status, err := forward.Ask(r.caller, core.LeaderStatus, core.None{})(ctx, broker)
	if err != nil {
		return nil, errNoLeaderAnswers
	}
	return &status, nil
}
