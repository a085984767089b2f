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

// Roll is a cluster's broker names, each list sorted. Only tminus tells of those
// that are down; RocketMQ forgets them.
type Roll struct {
	Up, Down []string

	// Waiting are among those, but hold no message, and know no user yet.
	Waiting []string
}

// All returns every name, sorted.
func (r Roll) All() []string { return slices.Sorted(slices.Values(slices.Concat(r.Up, r.Down))) }

// InService returns the roll without those that are waiting.
func (r Roll) InService() Roll {
	without := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(r.Waiting, name) })
	}
	return Roll{Up: without(r.Up), Down: without(r.Down)}
}

// Holders asks a name server for the broker names that may hold messages.
func (n *Network) Holders(ctx context.Context) (Roll, error) {
	roll, err := n.Roll(ctx)
	return roll.InService(), err
}

// Roll asks a name server for the broker names. At least one is up.
func (n *Network) Roll(ctx context.Context) (Roll, error) {
	reply, err := n.askNameServer(ctx, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	if err != nil {
		return Roll{}, err
	}
	var info remoting.ClusterInfo
	if err := DecodeBody(reply, &info); err != nil {
		return Roll{}, err
	}
	if len(info.Brokers) == 0 {
		return Roll{}, Mark(errors.New("the name server knows no broker"), ErrUnavailable)
	}
	for name, b := range info.Brokers {
		n.broker(name).learn(b.Addresses)
	}
	return Roll{Up: slices.Sorted(maps.Keys(info.Brokers)), Down: n.learnAbsent(info.Absent), Waiting: info.Waiting}, nil
}

// Brokers asks a name server for all of the broker names, up or down, and sorts them.
func (n *Network) Brokers(ctx context.Context) ([]string, error) {
	roll, err := n.Roll(ctx)
	return roll.All(), err
}

func (n *Network) learnAbsent(brokers []remoting.RouteBroker) (names []string) {
	for _, b := range brokers {
		n.broker(b.Name).learn(b.Addresses)
		names = append(names, b.Name)
	}
	return names
}

// Ailing reports whether a broker name had no leader when it was last asked.
// It waits for nothing, and asks again in the background.
func (n *Network) Ailing(name string) bool {
	b := n.broker(name)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chosen == nil || b.chosen.standing >= relaying {
		return false
	}
	if time.Now().After(b.chosen.expires) {
		b.startSurvey()
	}
	return true
}

// StatusOf returns a Raft group's own view of itself, as [Network.Status] does.
func (n *Network) StatusOf(ctx context.Context, group transport.BrokerStatus) (*transport.Status, error) {
	best := survey(ctx, group.Addresses, statusPatience, n.probe)
	if best.status == nil || best.status.BrokerName != group.Name {
		return nil, errors.Join(errors.New("none of its nodes answers"), best.err)
	}
	return best.status, nil
}
