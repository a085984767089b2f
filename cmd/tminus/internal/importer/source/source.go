// Package source reads a running RocketMQ, 4.9 or 5.x, by the requests of its own
// tools and slaves. It has no call that changes anything there: it joins no group,
// commits no offset, and pulls as a group that every broker already has.
package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tminusmq/tminus/cmd/tminus/internal/importer/internal/peer"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// The requests that only RocketMQ is asked.
const (
	requestConsumerOffsets transport.Code = 43
	requestDelayOffsets    transport.Code = 45
	requestTimerCheckpoint transport.Code = 60
)

// nameServerTimeout is short, since the usual cause is a mistyped address.
const nameServerTimeout = 10 * time.Second

// Cluster is all the brokers that some name servers know.
type Cluster struct {
	nameServers []string
	pool        *peer.Pool
}

// Open connects to nothing yet.
func Open(nameServers []string, dialer remoting.Dialer) *Cluster {
	return &Cluster{nameServers: nameServers, pool: peer.NewPool(dialer)}
}

// Close closes the connections.
func (c *Cluster) Close() { c.pool.Close() }

// Broker is the master of one broker name.
type Broker struct {
	Cluster, Name string

	address []string
	pool    *peer.Pool
}

// Brokers returns the masters by name, which is the order in which producers list queues.
func (c *Cluster) Brokers(ctx context.Context) (brokers []*Broker, _ error) {
	ctx, cancel := context.WithTimeout(ctx, nameServerTimeout)
	defer cancel()
	info, err := peer.Ask[transport.ClusterInfo](ctx, c.pool, c.nameServers, remoting.NewRequest(remoting.RequestClusterInfo, nil, nil))
	if err != nil {
		return nil, fmt.Errorf("ask RocketMQ's name servers for its brokers: %w", err)
	}
	if len(info.Brokers) == 0 {
		return nil, errors.New("RocketMQ's name servers know no broker; start its brokers first")
	}
	for _, name := range slices.Sorted(maps.Keys(info.Brokers)) {
		master, up := info.Brokers[name].Addresses[0]
		if !up {
			return nil, fmt.Errorf("RocketMQ's broker %q has no master, and a slave may lack messages; start the master first", name)
		}
		brokers = append(brokers, &Broker{Cluster: info.Brokers[name].Cluster, Name: name, address: []string{master}, pool: c.pool})
	}
	return brokers, nil
}

func (b *Broker) call(ctx context.Context, code transport.Code, header remoting.Header) (*remoting.Frame, error) {
	return b.pool.Call(ctx, b.address, remoting.NewRequest(code, header, nil))
}

func ask[T any](ctx context.Context, b *Broker, code transport.Code, header remoting.Header) (T, error) {
	return peer.Ask[T](ctx, b.pool, b.address, remoting.NewRequest(code, header, nil))
}

// explain names the broker in an error, and says what to do about a refusal. Those
// have no code of their own: 4.9 reports them as it does any exception.
func (b *Broker) explain(what string, err error) error {
	switch code := transport.CodeOf(err); {
	case err == nil:
		return nil
	case code == transport.ReplyNotSupported:
		return fmt.Errorf("%s of the broker %q: %w; is it RocketMQ, and of a version that has this?", what, b.Name, err)
	case errors.As(err, new(*transport.ReplyError)) && (code == transport.ReplyNoPermission || code == transport.ReplySystemError):
		return fmt.Errorf("%s of RocketMQ's broker %q: %w; with ACL, give an admin's --from-user and --from-secret-file", what, b.Name, err)
	}
	return fmt.Errorf("%s of RocketMQ's broker %q: %w", what, b.Name, err)
}
