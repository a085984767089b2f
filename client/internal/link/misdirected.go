package link

import (
	"context"
	"fmt"
	"time"

	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// While DNS is out of date, a node's name can lead to a node of another Raft group. That one
// would take each request for its own, and a consumer would commit one group's offsets in the
// other. So such a connection is closed, and the next one looks the name up again.

func errMisdirected(address, found, wanted string) error {
	return fmt.Errorf("%s leads to a node of the broker %q, not of %q; its address may be out of date", address, found, wanted)
}

// probeOwn is [Network.probe] for an address that should be one of b's nodes.
func (b *broker) probeOwn(address string) node {
	answer := b.network.probe(address)
	if answer.status == nil || len(answer.status.Brokers) <= 1 || answer.status.BrokerName == b.name {
		return answer
	}
	if known, err := b.network.control.connect(b.network.ctx, address); err == nil {
		known.conn.Close()
	}
	return node{address: address, err: errMisdirected(address, answer.status.BrokerName, b.name)}
}

// callBroker is [pool.call] for a node that must have a broker name. It asks each connection once.
func (p *pool) callBroker(ctx context.Context, address, broker string, request *remoting.Frame, timeout time.Duration) (*remoting.Frame, error) {
	known, err := p.connect(ctx, address)
	if err == nil && known.broker.Load() == nil {
		err = known.identify(ctx)
	}
	if err == nil && *known.broker.Load() != broker {
		known.conn.Close()
		err = errMisdirected(address, *known.broker.Load(), broker)
	}
	if err != nil {
		return nil, outcome.Mark(err, transport.ErrNotSent)
	}
	return known.call(ctx, request, timeout)
}

func (p *peer) identify(ctx context.Context) error {
	reply, err := p.call(ctx, remoting.NewRequest(remoting.RequestStatus, nil, nil), replyTimeout)
	if err != nil {
		return err
	}
	var status transport.Status
	if err = reply.Err(); err == nil {
		err = remoting.DecodeReply(reply, &status)
	}
	if err == nil {
		p.broker.Store(&status.BrokerName)
	}
	return err
}
