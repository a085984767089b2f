package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// callTimeout bounds one attempt of [Cluster.Call].
const callTimeout = 10 * time.Second

// Call makes one request on a connection of its own. A reply other than
// success comes back together with its [*transport.ReplyError].
func Call(ctx context.Context, addr string, request *remoting.Frame) (*remoting.Frame, error) {
	return callWith(ctx, remoting.Dialer{}, addr, request)
}

func callWith(ctx context.Context, dialer remoting.Dialer, addr string, request *remoting.Frame) (*remoting.Frame, error) {
	conn, err := dialer.Dial(ctx, addr, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", transport.ErrNotSent, err)
	}
	defer conn.Close()
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return reply, reply.Err()
}

// Call is like [Call], but tries the running nodes until the cluster gives a
// definite answer. The request must be safe to repeat.
func (c *Cluster) Call(ctx context.Context, request *remoting.Frame) (reply *remoting.Frame, err error) {
	err = Until(ctx, func(ctx context.Context) (err error) {
		nodes := c.Running()
		if len(nodes) == 0 {
			return errors.New("no node is running")
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		reply, err = Call(ctx, nodes[rand.IntN(len(nodes))].Addr(), request)
		if reply == nil {
			return err
		}
		switch reply.Code {
		case transport.ReplyBusy, transport.ReplyUnavailable, transport.ReplyOutcomeUnknown:
			return err
		default:
			return nil
		}
	})
	if err != nil {
		return nil, err
	}
	return reply, reply.Err()
}

// CreateTopic creates a topic, and waits until each running node has its route.
func (c *Cluster) CreateTopic(ctx context.Context, topic string, queues int32) error {
	header := &remoting.UpdateTopicHeader{
		Topic: topic, ReadQueues: queues, WriteQueues: queues, Perm: transport.PermRead | transport.PermWrite,
	}
	_, err := c.Call(ctx, remoting.NewRequest(remoting.RequestUpdateTopic, header, nil))
	for _, n := range c.Running() {
		if err == nil {
			err = Until(ctx, func(ctx context.Context) error {
				_, err := Call(ctx, n.Addr(), routeRequest(topic))
				return err
			})
		}
	}
	if err != nil {
		return fmt.Errorf("create topic %q: %w", topic, err)
	}
	return nil
}

func routeRequest(topic string) *remoting.Frame {
	return remoting.NewRequest(remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil)
}

// AwaitBodies waits until a topic holds at least so many messages, and returns their bodies.
func (c *Cluster) AwaitBodies(ctx context.Context, topic string, count int) (bodies []string, err error) {
	err = Until(ctx, func(ctx context.Context) error {
		records, err := c.ReadTopic(ctx, topic)
		bodies = nil
		for _, r := range records {
			bodies = append(bodies, string(r.Body))
		}
		if err == nil && len(bodies) < count {
			err = fmt.Errorf("the topic has %d of %d messages", len(bodies), count)
		}
		return err
	})
	return bodies, err
}

// ReadTopic returns all that is in this group's part of a topic, queue after queue.
func (c *Cluster) ReadTopic(ctx context.Context, topic string) ([]record.Record, error) {
	var route transport.Route
	reply, err := c.Call(ctx, routeRequest(topic))
	if err == nil {
		err = reply.DecodeBody(&route)
	}
	if err != nil {
		return nil, fmt.Errorf("route of %q: %w", topic, err)
	}
	var all []record.Record
	for _, queues := range route.Queues {
		if len(route.Queues) > 1 && queues.Broker != c.BrokerName {
			continue
		}
		for id := range queues.ReadQueues {
			records, err := c.ReadQueue(ctx, remoting.QueueHeader{Topic: topic, QueueID: id})
			if err != nil {
				return nil, err
			}
			all = append(all, records...)
		}
	}
	return all, nil
}

// ReadQueue returns all that is in a queue, in order.
func (c *Cluster) ReadQueue(ctx context.Context, queue remoting.QueueHeader) ([]record.Record, error) {
	var all []record.Record
	for offset := int64(0); ; {
		reply, err := c.Call(ctx, PullRequest(queue, offset, 0))
		var records []record.Record
		var next int64
		if reply != nil {
			records, next, err = DecodePull(reply)
		}
		if err != nil {
			return nil, fmt.Errorf("read %v at %d: %w", queue, offset, err)
		}
		// A relay also says "nothing new" when the leader changes under a pull.
		if reply.Code == transport.ReplyNothingNew {
			end, err := c.MaxOffset(ctx, queue)
			if err != nil || offset >= end {
				return all, err
			}
		}
		all, offset = append(all, records...), next
	}
}

// CommittedOffset returns a group's offset in a queue.
func (c *Cluster) CommittedOffset(ctx context.Context, group string, queue remoting.QueueHeader) (int64, error) {
	header := &remoting.QueryOffsetHeader{QueueHeader: queue, Group: group, StoredOnly: true}
	return c.offset(ctx, remoting.NewRequest(remoting.RequestQueryOffset, header, nil))
}

// MaxOffset returns where a queue ends.
func (c *Cluster) MaxOffset(ctx context.Context, queue remoting.QueueHeader) (int64, error) {
	return c.offset(ctx, remoting.NewRequest(remoting.RequestMaxOffset, &queue, nil))
}

func (c *Cluster) offset(ctx context.Context, request *remoting.Frame) (int64, error) {
	var answer remoting.OffsetReply
	reply, err := c.Call(ctx, request)
	if err == nil {
		err = reply.Decode(&answer)
	}
	return answer.Offset, err
}

// SendRequest returns a send of one message. Level 0 is no delay.
func SendRequest(queue remoting.QueueHeader, uniqueKey string, level int, body []byte) *remoting.Frame {
	properties := record.Properties("").With(record.PropertyUniqueKey, uniqueKey)
	if level > 0 {
		properties = properties.With(record.PropertyDelayLevel, strconv.Itoa(level))
	}
	return remoting.NewRequest(remoting.RequestSend, &remoting.SendHeader{
		ProducerGroup: "rig", Topic: queue.Topic, QueueID: queue.QueueID, Template: transport.TemplateTopic,
		TemplateQueues: 4, BornMillis: time.Now().UnixMilli(), Properties: properties,
	}, body)
}

// PullRequest returns a pull without a filter that may be held for hold.
func PullRequest(queue remoting.QueueHeader, offset int64, hold time.Duration) *remoting.Frame {
	header := &remoting.PullHeader{
		QueueHeader: queue, Group: "rig", Offset: offset, MaxMessages: 1024,
		Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: "*", HoldMillis: hold.Milliseconds(),
	}
	if hold > 0 {
		header.Flags |= remoting.PullMayHold
	}
	return remoting.NewRequest(remoting.RequestPull, header, nil)
}

// DecodePull returns the records of a pull's reply, and where to pull next.
func DecodePull(reply *remoting.Frame) (records []record.Record, next int64, err error) {
	switch reply.Code {
	case transport.ReplySuccess, transport.ReplyNothingNew, transport.ReplyNothingMatched, transport.ReplyOffsetMoved:
		var header remoting.PullReply
		if err := reply.Decode(&header); err != nil {
			return nil, 0, err
		}
		records, err = record.DecodeAll(reply.Body)
		return records, header.NextOffset, err
	default:
		return nil, 0, reply.Err()
	}
}
