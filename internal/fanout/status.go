package fanout

import (
	"context"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/merge"
	"github.com/tminusmq/tminus/transport"
)

// otherStatusTimeout is how long a Raft group that is said to be up has to give its status.
const otherStatusTimeout = 2 * time.Second

// AddOtherBrokers makes one Raft group's status that of the cluster. It asks each of the
// others once. An error of ask becomes a warning, so it should be a few plain words.
func AddOtherBrokers(ctx context.Context, status *transport.Status, ask func(context.Context, transport.BrokerStatus) (*transport.Status, error)) {
	ctx, cancel := context.WithTimeout(ctx, otherStatusTimeout)
	defer cancel()
	others := make([]brokerResult[*transport.Status], len(status.Brokers))
	var asking sync.WaitGroup
	for i, b := range status.Brokers {
		if b.Name != status.BrokerName {
			asking.Go(func() { others[i].Value, others[i].err = ask(ctx, b) })
		}
	}
	asking.Wait()
	for i, other := range others {
		switch b := &status.Brokers[i]; {
		case b.Name == status.BrokerName:
		case other.err == nil:
			b.Up = other.Value.Ready || b.Up
			merge.AddStatus(status, other.Value)
		default:
			b.Up = false
			merge.AddStatus(status, silentStatus(*b, other.err))
		}
	}
}

// silentStatus stands in for a Raft group that gave none.
func silentStatus(b transport.BrokerStatus, cause error) *transport.Status {
	status := &transport.Status{BrokerName: b.Name, Warnings: []string{cause.Error() + ", so its messages are not counted"}}
	addresses := b.Members
	if len(addresses) == 0 { // it has not been recorded yet
		addresses = b.Addresses
	}
	for _, address := range addresses {
		status.Nodes = append(status.Nodes, transport.NodeStatus{Broker: b.Name, Address: address})
	}
	return status
}
