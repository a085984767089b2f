package client

import (
	"context"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Activity returns the leader's message rates and lateness, second by second,
// for the last five minutes or since it was elected. RocketMQ has no such report.
// Of several Raft groups it has the sum of the rates and the worst lateness.
func (c *Client) Activity(ctx context.Context) (transport.Activity, error) {
	results, err := query[transport.Activity](ctx, c, "read the activity", remoting.RequestActivity, nil)
	return merge.Activity(results), err
}
