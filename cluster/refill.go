package cluster

import (
	"context"
	"errors"

	"github.com/tminusmq/tminus/raftnode"
)

// OpenOrRefill starts a node's replica and its gossip. If the node's data is damaged
// or has diverged, it waits until the Raft group can refill the node, and then opens
// it as a new member. The caller must call [Node.Run].
func OpenOrRefill(ctx context.Context, config Config) (*Node, error) {
	n, err := open(ctx, config)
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
	return open(ctx, config)
}
