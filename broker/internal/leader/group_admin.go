package leader

import (
	"cmp"
	"fmt"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/fsm"
	"github.com/tminusmq/tminus/fsm/command"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const maxReasonBytes = 512

func configOf(g fsm.Group) remoting.GroupConfig {
	return remoting.GroupConfig{Name: g.Name, Enabled: g.Off == "", Reason: g.Off}
}

func (c *call) groupList() error {
	return c.background(func() error {
		groups, err := c.state.View().AllGroups()
		if err != nil {
			return err
		}
		list := remoting.GroupList{Groups: make(map[string]remoting.GroupConfig, len(groups))}
		for _, g := range groups {
			list.Groups[g.Name] = configOf(g)
		}
		return c.succeed(nil, remoting.EncodeBody(list))
	})
}

func (c *call) groupConfig() error {
	var h remoting.GroupConfigHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	g, err := c.state.View().Group(h.Group)
	if err != nil {
		return err
	}
	return c.succeed(nil, remoting.EncodeBody(configOf(g)))
}

func (c *call) updateGroup() error {
	config := remoting.GroupConfig{Enabled: true}
	if err := c.request.DecodeBody(&config); err != nil {
		return err
	}
	if err := transport.CheckGroup(config.Name); err != nil {
		return invalid(err)
	}
	if len(config.Reason) > maxReasonBytes {
		return invalid(fmt.Errorf("the reason has %d bytes; the limit is %d", len(config.Reason), maxReasonBytes))
	}
	return c.background(func() (err error) {
		put := &command.PutGroup{Name: config.Name}
		if !config.Enabled {
			put.Off = cmp.Or(config.Reason, "an operator asked for it")
		} else if put.BehindBytes, err = c.bytesBehind(config.Name); err != nil {
			return err
		}
		if err := c.applyPausing(put.Name, put); err != nil {
			return err
		}
		c.logger.Info("an operator has set up a group", zap.String("group", put.Name), zap.Bool("on", config.Enabled),
			zap.String("reason", put.Off), zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) deleteGroup() error {
	var h remoting.DeleteGroupHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.propose(&command.DeleteGroup{Name: h.Group, WithOffsets: h.WithOffsets}, func(command.Result) error {
		c.logger.Info("deleted a group", zap.String("group", h.Group), zap.Bool("offsets", h.WithOffsets), zap.Stringer("by", c.client.address))
		return c.succeed(nil, nil)
	})
}

func (c *call) consumerConnections() error {
	var h remoting.GroupHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	members := c.state.View().Members(h.Group)
	if len(members) == 0 {
		return transport.Errorf(transport.ReplyNotOnline, "the group %.130q has no consumer online", h.Group)
	}
	reply := remoting.ConsumerConnections{
		Subscriptions: make(map[string]remoting.Subscription),
		Type:          members[0].Type, Model: members[0].Model, From: members[0].From,
	}
	for _, m := range members {
		reply.Connections = append(reply.Connections, c.members.describe(Membership{h.Group, m.ClientID}))
		for _, s := range m.Subscriptions {
			if known, listed := reply.Subscriptions[s.Topic]; !listed || s.VersionMillis > known.Version {
				reply.Subscriptions[s.Topic] = wireSubscription(s)
			}
		}
	}
	return c.succeed(nil, remoting.EncodeBody(reply))
}

func wireSubscription(s command.Subscription) remoting.Subscription {
	wire := remoting.Subscription{Topic: s.Topic, FilterKind: s.FilterKind, Filter: s.Filter, Version: s.VersionMillis}
	if f, err := compile(s); err == nil {
		wire.Tags = f.Tags() // by which mqadmin tells "consumed" from "filtered out"
	}
	return wire
}

func (c *call) consumeStats() error {
	var h remoting.ConsumeStatsHeader
	if err := c.request.Decode(&h); err != nil {
		return err
	}
	return c.afterBarrier(func() error {
		lags, err := c.lagsOf(h)
		if err != nil {
			return err
		}
		stats := remoting.ConsumeStats{Queues: remoting.QueueTable[remoting.QueueProgress]{}, PerSecond: c.rates.ofGroup(h.Group)}
		for _, lag := range lags {
			last, _, err := c.messageAt(lag.Queue, lag.Next-1)
			if err != nil {
				return err
			}
			stats.Queues[c.wireQueue(lag.Queue)] = remoting.QueueProgress{End: lag.Max, Next: lag.Next, Pulled: lag.Next, LastMillis: last.StoreMillis}
		}
		return c.succeed(nil, remoting.EncodeBody(stats))
	})
}

func (c *call) lagsOf(h remoting.ConsumeStatsHeader) ([]fsm.Lag, error) {
	if _, err := c.state.View().Group(h.Group); err != nil {
		return nil, err
	}
	if h.Topic != "" {
		return c.state.View().Lags(h.Group, h.Topic)
	}
	return c.state.View().GroupLags(h.Group)
}
