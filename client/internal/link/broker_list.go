package link

import (
	"context"
	"errors"
	"time"

	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// BrokersWithMessages asks a name server for the broker names that may hold messages.
func (n *Network) BrokersWithMessages(ctx context.Context) (fanout.BrokerList, error) {
	list, err := n.BrokerList(ctx)
	return list.InService(), err
}

// BrokerList asks a name server for the broker names. At least one is up.
func (n *Network) BrokerList(ctx context.Context) (fanout.BrokerList, error) {
	reply, err := n.askNameServer(ctx, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	if err != nil {
		return fanout.BrokerList{}, err
	}
	var info transport.ClusterInfo
	if err := remoting.DecodeReply(reply, &info); err != nil {
		return fanout.BrokerList{}, err
	}
	if len(info.Brokers) == 0 {
		return fanout.BrokerList{}, outcome.Mark(errors.New("the name server knows no broker"), outcome.ErrUnavailable)
	}
	for name, b := range info.Brokers {
		n.broker(name).learn(b.Addresses)
	}
	n.learnAbsent(info.Absent)
	return fanout.BrokersOf(info), nil
}

// Brokers asks a name server for all of the broker names, up or down, and sorts them.
func (n *Network) Brokers(ctx context.Context) ([]string, error) {
	list, err := n.BrokerList(ctx)
	return list.All(), err
}

func (n *Network) learnAbsent(brokers []transport.RouteBroker) (names []string) {
	for _, b := range brokers {
		n.broker(b.Name).learn(b.Addresses)
		names = append(names, b.Name)
	}
	return names
}

// Unhealthy reports whether a broker name had no leader when it was last asked.
// It waits for nothing, and asks again in the background.
func (n *Network) Unhealthy(name string) bool {
	b := n.broker(name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chosen == nil || b.chosen.fitness >= relaying {
		return false
	}
	if time.Now().After(b.chosen.expires) {
		b.startProbing()
	}
	return true
}

// StatusOf returns a Raft group's own view of itself, as [Network.Status] does.
func (n *Network) StatusOf(ctx context.Context, broker transport.BrokerStatus) (*transport.Status, error) {
	best := probeAll(ctx, broker.Addresses, statusTimeout, n.probe)
	if best.status == nil || best.status.BrokerName != broker.Name {
		return nil, errors.New("no node answers")
	}
	return best.status, nil
}
