package consume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	heartbeatInterval = 20 * time.Second

	// handoverDelay gives a queue's last owner time to finish and commit.
	// Starting sooner would be safe, but would repeat more messages.
	handoverDelay = 300 * time.Millisecond
)

// acceptedHeartbeat is the last heartbeat that a broker accepted.
type acceptedHeartbeat struct {
	at         time.Time
	reconnects int64 // the consumer's count at the time
}

// share returns one member's queues as Java's AllocateMessageQueueAveragely
// does, so that both kinds of consumer can be in one group: each member in
// order takes a run of queues, and the first ones take one more.
func share(queues []remoting.Queue, members []string, id string) []remoting.Queue {
	index := slices.Index(slices.Sorted(slices.Values(members)), id)
	if index < 0 {
		return nil
	}
	each, extra := len(queues)/len(members), len(queues)%len(members)
	start := func(index int) int { return index*each + min(index, extra) }
	return queues[start(index):start(index+1)]
}

// rebalance starts and stops readers. A topic that cannot be divided now keeps
// those that it has. complete is false while a topic does not exist.
func (c *consumer) rebalance(ctx context.Context) (complete bool, err error) {
	complete = true
	members := map[string][]string{} // by broker name, asked once a round
	for _, s := range c.subscriptions {
		failure := c.rebalanceTopic(ctx, s, members)
		if _, isFatal := errors.AsType[fatal](failure); isFatal {
			return false, failure
		}
		if err == nil {
			err = failure
		}
		complete = complete && failure == nil && len(c.routes[s.Topic].Brokers) > 0
	}
	return complete, err
}

// rebalanceTopic brings the readers of one topic up to date with our share of it.
func (c *consumer) rebalanceTopic(ctx context.Context, s remoting.Subscription, members map[string][]string) error {
	route, err := c.refreshRoute(ctx, s.Topic)
	if err != nil {
		return err
	}
	if len(route.Brokers) == 0 {
		c.assign(ctx, s, nil, 0)
		return nil
	}
	if err := c.checkFilter(ctx, s, route.Brokers[0]); err != nil {
		return err
	}
	if c.Broadcast {
		c.assign(ctx, s, route.Readable, 0)
		return nil
	}
	// Every broker must know us, since other members may ask any of them.
	var memberIDs []string
	for _, broker := range route.Brokers {
		if members[broker] == nil {
			var failure error
			members[broker], failure = c.join(ctx, broker)
			if failure != nil {
				err = failure
			}
		}
		if memberIDs == nil {
			memberIDs = members[broker]
		}
	}
	_, isFatal := errors.AsType[fatal](err)
	if memberIDs == nil || isFatal {
		return err
	}
	var delay time.Duration
	if len(memberIDs) > 1 && !c.Orderly {
		delay = handoverDelay
	}
	c.assign(ctx, s, share(route.Readable, memberIDs, c.id), delay)
	return err
}

func (c *consumer) refreshRoute(ctx context.Context, topic string) (*link.Route, error) {
	route, err := c.session.Route(ctx, topic)
	if errors.Is(err, outcome.ErrNotFound) {
		route, err = new(link.Route), nil
	}
	if err != nil {
		return nil, err
	}
	if c.routes[topic] == nil {
		for _, queue := range route.Readable {
			c.initialQueues[queue] = true
		}
	}
	c.routes[topic] = route
	return route, nil
}

// checkFilter has the broker parse an SQL filter, so that a bad one stops the
// consumer with the reason and is not mistaken for a quiet topic.
func (c *consumer) checkFilter(ctx context.Context, s remoting.Subscription, broker string) error {
	if s.FilterKind != transport.FilterSQL || c.checked[s.Topic] {
		return nil
	}
	body := remoting.EncodeBody(remoting.FilterCheck{ClientID: c.id, Group: c.Group, Subscription: s})
	_, err := c.do(ctx, link.Request{Broker: broker, Frame: remoting.NewRequest(remoting.RequestCheckFilter, nil, body)})
	if link.HasCode(err, transport.ReplySystemError) { // RocketMQ, with SQL filters off
		return fatal{outcome.Mark(err, outcome.ErrUnsupported)}
	}
	c.checked[s.Topic] = err == nil
	return fatalIfInvalid(err)
}

func fatalIfInvalid(err error) error {
	if errors.Is(err, outcome.ErrInvalid) {
		return fatal{err}
	}
	return err
}

// join makes sure that a broker counts us as a member, and returns them all.
func (c *consumer) join(ctx context.Context, broker string) ([]string, error) {
	last, now := c.heartbeats[broker], acceptedHeartbeat{time.Now(), c.reconnects.Load()}
	if now.reconnects != last.reconnects || now.at.Sub(last.at) > heartbeatInterval {
		if err := c.sendHeartbeat(ctx, broker); err != nil {
			return nil, fatalIfInvalid(err)
		}
		c.heartbeats[broker] = now
	}
	frame := remoting.NewRequest(remoting.RequestConsumerList, &remoting.GroupHeader{Group: c.Group}, nil)
	reply, err := c.do(ctx, link.Request{Broker: broker, Frame: frame})
	var list remoting.ConsumerList
	if err == nil {
		err = remoting.DecodeReply(reply, &list)
	}
	if err == nil && !slices.Contains(list.ClientIDs, c.id) {
		err = fmt.Errorf("the broker %q does not list this consumer as a member", broker)
	}
	if err != nil {
		c.heartbeats[broker] = acceptedHeartbeat{}
		return nil, err
	}
	return list.ClientIDs, nil
}

// sendHeartbeat goes on waiting for a while after ctx ends. RocketMQ may let an
// unregistration overtake a heartbeat, and then keeps the member for two minutes.
func (c *consumer) sendHeartbeat(ctx context.Context, broker string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(bestEffortLimit, cancel) })()
	_, err := c.do(lingering, link.Request{Broker: broker, Frame: c.heartbeat()})
	return err
}

func (c *consumer) heartbeat() *remoting.Frame {
	return remoting.NewRequest(remoting.RequestHeartbeat, nil, remoting.EncodeBody(remoting.Heartbeat{
		ClientID: c.id,
		Consumers: []remoting.Consumer{{
			Group: c.Group, Type: transport.ConsumePush, Model: transport.ModelClustering,
			From: c.From, Subscriptions: c.subscriptions,
		}},
	}))
}

// assign makes queues the only ones of a topic that are read.
func (c *consumer) assign(ctx context.Context, s remoting.Subscription, queues []remoting.Queue, delay time.Duration) {
	for queue, r := range c.readers {
		if queue.Topic == s.Topic && !slices.Contains(queues, queue) {
			r.revoked = true
			r.stop()
		}
	}
	for _, queue := range queues {
		previous := c.readers[queue]
		if previous != nil && !previous.revoked {
			continue
		}
		r := &reader{consumer: c, queue: queue, subscription: s, isNew: !c.initialQueues[queue], done: make(chan struct{})}
		var reading context.Context
		reading, r.stop = context.WithCancel(ctx)
		c.readers[queue] = r
		c.running.Go(func() {
			defer close(r.done)
			if previous != nil {
				<-previous.done
			}
			if ctxtime.Sleep(reading, delay) {
				r.run(reading)
			}
		})
	}
}
