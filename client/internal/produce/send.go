package produce

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tminusmq/tminus/client/internal/codec"
	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// attempts is what the tries at one request remember.
type attempts struct {
	*Producer
	request *Request

	queue    remoting.Queue // that of the last attempt
	pinned   bool           // its broker may have stored the request, and would know a repeat
	rerouted bool
	replacement
}

func (p *Producer) send(ctx context.Context, request *Request) (receipts []Receipt, err error) {
	a := attempts{Producer: p, request: request}
	err = outcome.Retry(ctx, func(ctx context.Context) (err error) {
		receipts, err = a.next(ctx)
		cancelled := a.total()
		if err == nil {
			receipts[0].Replaced += cancelled
		} else if cancelled > 0 {
			err = outcome.MarkAmbiguous(fmt.Errorf("the message to replace was cancelled on another broker, but then: %w", err))
		}
		return err
	})
	return receipts, err
}

func (a *attempts) next(ctx context.Context) ([]Receipt, error) {
	if !a.pinned {
		if err := a.chooseQueue(ctx); err != nil {
			return nil, err
		}
	}
	isTminus, err := a.session.IsTminus(ctx, a.queue.Broker)
	if err == nil && !isTminus {
		err = a.checkRocketMQ(ctx)
	} else if err == nil && a.request.replaces() && !a.pinned {
		err = a.cancelElsewhere(ctx)
	}
	if err != nil {
		return nil, err
	}
	reply, err := a.session.Try(ctx, a.request.forQueue(a.queue))
	if err == nil {
		return a.request.receipts(a.queue, reply)
	}
	a.pinned = a.pinned || isTminus && outcome.IsAmbiguous(err)
	if !a.rerouted && (link.HasCode(err, transport.ReplyNoTopic) || link.HasCode(err, transport.ReplyInvalidParameter)) {
		// The topic may have gone or lost queues since its route was fetched.
		a.rerouted = true
		a.session.ForgetRoute(a.queue.Topic)
		return nil, outcome.Mark(err, outcome.ErrUnavailable)
	}
	return nil, err
}

func (a *attempts) chooseQueue(ctx context.Context) error {
	route, err := a.session.SendRoute(ctx, a.request.header.Topic)
	if err != nil {
		return err
	}
	if len(route.Writable) == 0 {
		a.session.ForgetRoute(a.request.header.Topic)
		if route.ReadOnly {
			return outcome.Mark(errors.New("the topic is read-only"), outcome.ErrInvalid)
		}
		return outcome.Mark(errors.New("no broker of the topic has a master"), outcome.ErrUnavailable)
	}
	if key := a.request.ShardingKey(); key != "" {
		a.queue = queueOfKey(route.Keyed, key)
		return nil
	}
	var avoided []string
	if len(route.Brokers) > 1 {
		avoided = slices.DeleteFunc(slices.Clone(route.Brokers), func(name string) bool { return name != a.queue.Broker && !a.session.Unhealthy(name) })
	}
	a.queue = nextQueue(route.Writable, a.roundRobin.Add(1), avoided)
	return nil
}

// queueOfKey chooses as Java's SelectMessageQueueByHash, so both kinds of producer agree.
func queueOfKey(queues []remoting.Queue, key string) remoting.Queue {
	index := int(codec.JavaHash(key)) % len(queues)
	return queues[max(index, -index)]
}

// nextQueue goes round robin, away from the broker names that have failed if it can.
func nextQueue(queues []remoting.Queue, roundRobin uint32, avoided []string) remoting.Queue {
	if len(avoided) > 0 {
		others := slices.DeleteFunc(slices.Clone(queues), func(q remoting.Queue) bool { return slices.Contains(avoided, q.Broker) })
		if len(others) > 0 {
			queues = others
		}
	}
	return queues[roundRobin%uint32(len(queues))]
}

// checkRocketMQ refuses a request that RocketMQ would accept and then mishandle.
func (a *attempts) checkRocketMQ(ctx context.Context) error {
	if a.request.replaces() {
		return outcome.Mark(errors.New("RocketMQ cannot replace a pending message, and would deliver both"), outcome.ErrUnsupported)
	}
	if a.request.Delayed && a.request.header.Batch {
		return outcome.Mark(errors.New("RocketMQ ignores delays within a batch; send delayed messages one by one"), outcome.ErrUnsupported)
	}
	if _, known := a.timers.Load(a.queue.Broker); known || !a.request.Timed {
		return nil
	}
	settings, err := a.session.Settings(ctx, a.queue.Broker)
	if err != nil {
		return err
	}
	for name, value := range settings {
		if name == "timerWheelEnable" && value == "true" {
			a.timers.Store(a.queue.Broker, struct{}{})
			return nil
		}
	}
	return outcome.Mark(errors.New("this RocketMQ broker has no timers; use a delay level, or version 5 with timerWheelEnable"), outcome.ErrUnsupported)
}
