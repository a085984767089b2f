package interop

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/record"
	"github.com/tminusmq/tminus/transport/remoting"
)

// inspectorGroup is the consumer group of pulls that only look.
const inspectorGroup = "inspector"

// inspector sets a scene and checks a broker's state with raw requests, so that
// a scenario need not take a client's word for what is stored.
type inspector struct {
	t          *testing.T
	nameServer *remoting.Conn
	broker     *remoting.Conn
}

func inspect(t *testing.T, on target) inspector {
	return inspector{t: t, nameServer: on.dial(t, on.nameServers[0], nil), broker: on.dial(t, on.broker, nil)}
}

func (on target) dial(t *testing.T, address string, handle func(*remoting.Frame)) *remoting.Conn {
	t.Helper()
	conn, err := on.dialer.Dial(t.Context(), address, handle)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// callOn returns the reply, whatever its code.
func (in inspector) callOn(conn *remoting.Conn, code transport.Code, header remoting.Header, body []byte) *remoting.Frame {
	in.t.Helper()
	ctx, cancel := context.WithTimeout(in.t.Context(), waitLimit)
	defer cancel()
	reply, err := conn.Call(ctx, remoting.NewRequest(code, header, body))
	require.NoError(in.t, err, "request %d", code)
	return reply
}

// call returns the broker's reply, whatever its code.
func (in inspector) call(code transport.Code, header remoting.Header, body []byte) *remoting.Frame {
	in.t.Helper()
	return in.callOn(in.broker, code, header, body)
}

// must returns the broker's reply, which has to be a success.
func (in inspector) must(code transport.Code, header remoting.Header, body []byte) *remoting.Frame {
	in.t.Helper()
	reply := in.call(code, header, body)
	require.NoError(in.t, reply.Err(), "request %d", code)
	return reply
}

// eventually polls ok on the test's own goroutine, so ok may fail the test.
func (in inspector) eventually(what string, ok func() bool) {
	in.t.Helper()
	for deadline := time.Now().Add(waitLimit); !ok(); time.Sleep(pollInterval) {
		require.True(in.t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// setQueues creates or resizes a topic, and waits until routes say so.
func (in inspector) setQueues(topic string, queues int32) {
	in.t.Helper()
	in.must(remoting.RequestUpdateTopic, &remoting.UpdateTopicHeader{
		Topic: topic, ReadQueues: queues, WriteQueues: queues, Perm: transport.PermRead | transport.PermWrite,
	}, nil)
	in.eventually("the route of "+topic, func() bool { return in.queues(topic) == queues })
}

// route returns a topic's route, which is empty if there is none.
func (in inspector) route(topic string) (route transport.Route) {
	in.t.Helper()
	reply := in.callOn(in.nameServer, remoting.RequestRoute, &remoting.TopicHeader{Topic: topic}, nil)
	if reply.Code != transport.ReplyNoTopic {
		require.NoError(in.t, reply.Err())
		require.NoError(in.t, reply.DecodeBody(&route))
		require.NotEmpty(in.t, route.Queues)
	}
	return route
}

// queues returns how many queues a topic has on its one broker, or 0 if there is no route.
func (in inspector) queues(topic string) int32 {
	in.t.Helper()
	route := in.route(topic)
	if len(route.Queues) == 0 {
		return 0
	}
	require.Len(in.t, route.Queues, 1)
	return route.Queues[0].ReadQueues
}

// trySend sends one message to a chosen queue, and returns the reply.
func (in inspector) trySend(topic string, queue int32, body string, properties record.Properties) *remoting.Frame {
	in.t.Helper()
	return in.call(remoting.RequestSend, &remoting.SendHeader{
		ProducerGroup: inspectorGroup, Topic: topic, Template: transport.TemplateTopic, TemplateQueues: 1,
		QueueID: queue, BornMillis: time.Now().UnixMilli(), Properties: properties,
	}, []byte(body))
}

// put stores plain messages in a chosen queue.
func (in inspector) put(topic string, queue int32, bodies ...string) {
	in.t.Helper()
	for _, body := range bodies {
		require.NoError(in.t, in.trySend(topic, queue, body, "").Err())
	}
}

// pull repeats a pull from offset 0 until the queue has nothing more for it.
func (in inspector) pull(header remoting.PullHeader) []record.Record {
	in.t.Helper()
	var all []record.Record
	header.MaxMessages = 32
	for {
		reply := in.call(remoting.RequestPull, &header, nil)
		if reply.Code == transport.ReplyNothingNew || reply.Code == transport.ReplyNoTopic {
			return all
		}
		if reply.Code != transport.ReplyNothingMatched {
			all = append(all, in.records(reply)...)
		}
		var next remoting.PullReply
		require.NoError(in.t, reply.Decode(&next))
		header.Offset = next.NextOffset
	}
}

func (in inspector) records(reply *remoting.Frame) []record.Record {
	in.t.Helper()
	require.NoError(in.t, reply.Err())
	records, err := record.DecodeAll(reply.Body)
	require.NoError(in.t, err)
	return records
}

// stored returns all that is in a topic, queue by queue.
func (in inspector) stored(topic string) []record.Record {
	in.t.Helper()
	var all []record.Record
	for queue := range in.queues(topic) {
		all = append(all, in.pull(remoting.PullHeader{
			QueueHeader: remoting.QueueHeader{Topic: topic, QueueID: queue},
			Group:       inspectorGroup, Flags: remoting.PullHasFilter, FilterKind: transport.FilterTag, Filter: "*",
		})...)
	}
	return all
}

// awaitStored waits until a topic holds at least n messages, and returns them all.
func (in inspector) awaitStored(topic string, n int) (records []record.Record) {
	in.t.Helper()
	in.eventually("messages in "+topic, func() bool {
		records = in.stored(topic)
		return len(records) >= n
	})
	return records
}

// awaitReadable waits for one message, whatever else the topic holds. RocketMQ
// acknowledges a send before its queue has it, and until then the queue's end,
// where a consumer may start, lies before the message.
func (in inspector) awaitReadable(topic, body string) {
	in.t.Helper()
	in.eventually(body+" in "+topic, func() bool { return slices.Contains(storedBodies(in.stored(topic)), body) })
}

// committed returns a group's offset in a queue, or -1 if it has none.
func (in inspector) committed(group, topic string, queue int32) int64 {
	in.t.Helper()
	reply := in.call(remoting.RequestQueryOffset, &remoting.QueryOffsetHeader{
		QueueHeader: remoting.QueueHeader{Topic: topic, QueueID: queue}, Group: group, StoredOnly: true,
	}, nil)
	if reply.Code == transport.ReplyNotFound {
		return -1
	}
	require.NoError(in.t, reply.Err())
	var offset remoting.OffsetReply
	require.NoError(in.t, reply.Decode(&offset))
	return offset.Offset
}

// members returns the client ids of a group.
func (in inspector) members(group string) []string {
	in.t.Helper()
	reply := in.call(remoting.RequestConsumerList, &remoting.GroupHeader{Group: group}, nil)
	if reply.Code == transport.ReplySystemError { // how an empty group is reported
		return nil
	}
	require.NoError(in.t, reply.Err())
	var list remoting.ConsumerList
	require.NoError(in.t, reply.DecodeBody(&list))
	return list.ClientIDs
}

// heartbeat makes conn a member of a group, and returns the reply.
func (in inspector) heartbeat(conn *remoting.Conn, group string, subscription remoting.Subscription) *remoting.Frame {
	in.t.Helper()
	subscription.Version = time.Now().UnixMilli()
	return in.callOn(conn, remoting.RequestHeartbeat, nil, remoting.EncodeBody(remoting.Heartbeat{
		ClientID: inspectorGroup + "@" + group,
		Consumers: []remoting.Consumer{{
			Group: group, Type: transport.ConsumePush, Model: transport.ModelClustering, From: transport.FromFirstOffset,
			Subscriptions: []remoting.Subscription{subscription},
		}},
	}))
}

func storedBodies(records []record.Record) []string {
	bodies := make([]string, len(records))
	for i, record := range records {
		bodies[i] = string(record.Body)
	}
	return bodies
}
