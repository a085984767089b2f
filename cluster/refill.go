package cluster

import (
	"context"
	"errors"

	"github.com/tminusmq/tminus/raftnode"
)

// OpenOrRefill is [Open]. But if the node's data is damaged or has diverged, it
// waits until the group can refill the node, and then opens it as a new member.
func OpenOrRefill(ctx context.Context, config Config) (*Node, error) {
	n, err := Open(ctx, config)
	unusable, ok := errors.AsType[*raftnode.UnusableError](err)
	if !ok {
		return n, err
	}
	refill := raftnode.RefillConfig{Advertise: config.AdvertisePeer.At(PortPeer), TLS: config.PeerTLS, Logger: config.Logger}
	for _, address := range config.Join {
		refill.Peers = append(refill.Peers, address.At(PortPeer))
	}
	if err := unusable.AwaitRefill(ctx, refill); err != nil {
		return nil, err
	}
	return Open(ctx, config)
}
