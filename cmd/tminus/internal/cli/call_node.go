package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const pollInterval = 100 * time.Millisecond

// callNode makes one request of one particular node, which package client, being for
// the cluster as a whole, does not.
func callNode(ctx context.Context, node string, request *remoting.Frame) (*remoting.Frame, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := dialerFrom(ctx).Dial(ctx, node, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply, reply.Err()
}

func statusOf(ctx context.Context, node string) (status transport.Status, err error) {
	reply, err := callNode(ctx, node, remoting.NewRequest(remoting.RequestStatus, nil, nil))
	if err == nil {
		err = reply.DecodeBody(&status)
	}
	return status, err
}

// awaitStatus asks a node for its status until check accepts it, for a while.
func awaitStatus(ctx context.Context, node string, check func(transport.Status) error) error {
	for deadline := time.Now().Add(callTimeout); ; {
		status, err := statusOf(ctx, node)
		if err != nil {
			return err
		}
		if err = check(status); err == nil {
			return nil
		}
		if time.Now().After(deadline) || !ctxtime.Sleep(ctx, pollInterval) {
			return fmt.Errorf("%w (see tminus status)", err)
		}
	}
}
