package broker

import (
	"context"
	"errors"
	"net"
	"slices"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/cluster"
)

// listenForVIP opens the second client port, if it is free. Few programs need it, so a node runs without.
func listenForVIP(ctx context.Context, config cluster.Config) []net.Listener {
	// That node may not have started yet, and could not without its port.
	needsIt := func(other cluster.Address) bool { return config.AdvertisePeer.Overlaps(cluster.PortVIP, other) }
	listener, err := net.Listener(nil), errors.New("a node in --join needs that port")
	if !slices.ContainsFunc(config.Join, needsIt) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", config.Listen.At(cluster.PortVIP))
	}
	if err != nil {
		config.Logger.Warn("the VIP channel is off, which RocketMQ Dashboard uses by default; free its port, or set vipChannelEnable=false",
			zap.String("address", config.Listen.At(cluster.PortVIP)), zap.Error(err))
		return nil
	}
	return []net.Listener{listener}
}
