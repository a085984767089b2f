package link

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// BrokerList is a cluster's broker names, each list sorted. Only tminus tells of those
// that are down; RocketMQ forgets them.
type BrokerList struct {
	Up, Down []string

	// Waiting are among those, but hold no message, and know no user yet.
	Waiting []string
}

// All returns every name, sorted.
func (l BrokerList) All() []string { return slices.Sorted(slices.Values(slices.Concat(l.Up, l.Down))) }

// InService returns the list without those that are waiting.
func (l BrokerList) InService() BrokerList {
	without := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(l.Waiting, name) })
	}
	return BrokerList{Up: without(l.Up), Down: without(l.Down)}
}

// BrokersWithMessages asks a name server for the broker names that may hold messages.
func (n *Network) BrokersWithMessages(ctx context.Context) (BrokerList, error) {
	list, err := n.BrokerList(ctx)
	return list.InService(), err
}

// BrokerList asks a name server for the broker names. At least one is up.
func (n *Network) BrokerList(ctx context.Context) (BrokerList, error) {
	reply, err := n.askNameServer(ctx, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	if err != nil {
		return BrokerList{}, err
	}
	var info transport.ClusterInfo
	if err := DecodeBody(reply, &info); err != nil {
		return BrokerList{}, err
	}
	if len(info.Brokers) == 0 {
		return BrokerList{}, Mark(errors.New("the name server knows no broker"), ErrUnavailable)
	}
	for name, b := range info.Brokers {
		n.broker(name).learn(b.Addresses)
	}
	return BrokerList{Up: slices.Sorted(maps.Keys(info.Brokers)), Down: n.learnAbsent(info.Absent), Waiting: info.Waiting}, nil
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
		return nil, errors.Join(errors.New("none of its nodes answers"), best.err)
	}
	return best.status, nil
}
