package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Broker counts the messages that one Raft group holds, by its broker name.
// [Client.Status] lists the names. For any other, the error matches [ErrNotFound].
func (c *Client) Broker(ctx context.Context, name string) (report transport.BrokerReport, err error) {
	err = c.retry(ctx, fmt.Sprintf("describe the broker %.130q", name), func(ctx context.Context) error {
		if _, err := c.brokerListWith(ctx, name); err != nil {
			return err
		}
		report, err = askJSON[transport.BrokerReport](c, remoting.RequestBrokerReport, nil)(ctx, name)
		return err
	})
	return report, err
}

// CloseBroker makes a Raft group read-only: it goes on delivering what it holds,
// but routes send producers elsewhere. After grace, which gives them time to ask
// for routes, it refuses sends. The last one that is writable cannot be closed.
func (c *Client) CloseBroker(ctx context.Context, name string, grace time.Duration) error {
	return c.setMode(ctx, "close", remoting.BrokerModeHeader{Broker: name, Mode: transport.ModeReadOnly, GraceMillis: grace.Milliseconds()})
}

// OpenBroker undoes [Client.CloseBroker].
func (c *Client) OpenBroker(ctx context.Context, name string) error {
	return c.setMode(ctx, "open", remoting.BrokerModeHeader{Broker: name, Mode: transport.ModeWritable})
}

func (c *Client) setMode(ctx context.Context, verb string, header remoting.BrokerModeHeader) error {
	return c.retry(ctx, fmt.Sprintf("%s the broker %.130q", verb, header.Broker), func(ctx context.Context) error {
		if _, err := c.brokerListWith(ctx, header.Broker); err != nil {
			return err
		}
		return c.sendMode(ctx, header.Broker, header)
	})
}

// RemoveBroker takes a Raft group out of the cluster for good. Unless the group
// is drained (see [transport.BrokerReport.Drained]), the error matches
// [ErrInvalid] and has the counts. With force it goes whatever it holds, even if
// it is down, and those messages are lost.
func (c *Client) RemoveBroker(ctx context.Context, name string, force bool) error {
	header := remoting.BrokerModeHeader{Broker: name, Mode: transport.ModeRemoved, Force: force}
	var list fanout.BrokerList // the first, since later ones may no longer have the name
	var removed bool
	return c.retry(ctx, fmt.Sprintf("remove the broker %.130q", name), func(ctx context.Context) (err error) {
		if list.Up == nil {
			if list, err = c.brokerListWith(ctx, name); err != nil {
				return err
			}
		}
		if !removed {
			err = c.sendMode(ctx, name, header)
			removed = err == nil
			if !removed && (!force || !errors.Is(err, ErrUnavailable) || len(list.All()) == 1) {
				return err
			}
		}
		// The others would hear of it from that group, or from each other. But its
		// nodes may be stopped as soon as this returns.
		forget := remoting.BrokerModeHeader{Broker: name, Mode: transport.ModeRemoved, Force: true}
		var noted bool
		for _, other := range slices.DeleteFunc(slices.Clone(list.Up), func(other string) bool { return other == name }) {
			failure := c.sendMode(ctx, other, forget)
			noted = noted || failure == nil
			if failure != nil {
				err = failure
			}
		}
		if noted || err == nil {
			return nil
		} else if removed {
			return outcome.MarkAmbiguous(err)
		}
		return err
	})
}

func (c *Client) sendMode(ctx context.Context, broker string, header remoting.BrokerModeHeader) error {
	_, err := c.tryTminus(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(remoting.RequestSetBrokerMode, &header, nil), Changes: true})
	return err
}

// brokerListWith returns the cluster's broker names, if name is among them.
func (c *Client) brokerListWith(ctx context.Context, name string) (fanout.BrokerList, error) {
	list, err := c.network.BrokerList(ctx)
	if err == nil && !slices.Contains(list.All(), name) {
		return fanout.BrokerList{}, outcome.Mark(fmt.Errorf("there is no such broker; the cluster has %v", list.All()), ErrNotFound)
	}
	return list, err
}
