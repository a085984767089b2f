package grpc

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const (
	// replyMargin is how long before its deadline a call is answered, if no leader has.
	replyMargin = 200 * time.Millisecond
	// longestWait stands in for a deadline that is absent or far off.
	longestWait = 30 * time.Second
)

var service = grpc.ServiceDesc{ServiceName: "apache.rocketmq.v2.MessagingService", Streams: []grpc.StreamDesc{
	unary("QueryRoute", (*call).queryRoute),
	unary("QueryAssignment", (*call).queryAssignment),
	unary("Heartbeat", (*call).heartbeat),
	unary("NotifyClientTermination", (*call).terminate),
	{StreamName: "Telemetry", Handler: serveTelemetry, ClientStreams: true, ServerStreams: true},

	unary(sendMessage, (*call).send),
	unary("EndTransaction", (*call).endTransaction),
	unary("RecallMessage", (*call).recall),

	{StreamName: "ReceiveMessage", Handler: serveReceive, ServerStreams: true},
	unary("AckMessage", (*call).ack),
	unary("ChangeInvisibleDuration", (*call).changeInvisibility),
	unary("ForwardMessageToDeadLetterQueue", (*call).giveUp),
	unary("SyncLiteSubscription", (*call).syncLiteSubscription),
}}

const sendMessage = "SendMessage"

// call is one gRPC call, from a caller who has been authenticated.
type call struct {
	*connection
	client    *client
	stream    grpc.ServerStream
	signature transport.Signature
	bytes     int
	deadline  time.Time // for the reply
	admitted  func()    // says that the request counts against the node's limits now
}

// begin returns a call, which the caller must end.
func begin(stream grpc.ServerStream) (_ *call, err error) {
	ctx := stream.Context()
	c := &call{connection: connectionOf(ctx), stream: stream, signature: signatureOf(ctx), deadline: time.Now().Add(longestWait), admitted: func() {}}
	if deadline, set := ctx.Deadline(); set && deadline.Before(c.deadline) {
		c.deadline = deadline.Add(-min(replyMargin, time.Until(deadline)/4))
	}
	if err := c.authenticate(ctx, c.signature); err != nil {
		return nil, err
	}
	c.client, err = c.acquire(header(ctx, "x-mq-client-id"), languageOf(header(ctx, "x-mq-language")))
	return c, err
}

func (c *call) end() {
	c.admitted()
	c.client.release()
}

// languageOf returns a name that RocketMQ's tools know. Node's SDK calls itself HTTP.
func languageOf(sent string) string {
	names := map[string]string{"JAVA": "JAVA", "CPP": "CPP", "PYTHON": "PYTHON", "RUST": "RUST", "GO": "GO", "GOLANG": "GO", "DOTNET": "DOTNET", "HTTP": "HTTP"}
	return cmp.Or(names[sent], "OTHER")
}

func (c *call) read(request proto.Message) error {
	in := incoming{message: request}
	if err := c.stream.RecvMsg(&in); err != nil {
		return err
	}
	c.bytes = in.bytes
	if in.malformed != nil {
		return refusalf(wire.Code_BAD_REQUEST, "the request is malformed: %v", in.malformed)
	}
	return nil
}

type pointerTo[T any] interface {
	*T
	proto.Message
}

// unary serves a call with one request and one reply. The handler fills the reply, as far as it
// comes. Its error becomes the reply's status, and gRPC's own status stays OK.
func unary[Request, Reply any, In pointerTo[Request], Out pointerTo[Reply]](name string, handle func(*call, In, Out) error) grpc.StreamDesc {
	statusField := Out(nil).ProtoReflect().Descriptor().Fields().ByName("status")
	answer := func(stream grpc.ServerStream, reply Out) error {
		c, err := begin(stream)
		if err != nil {
			return err
		}
		defer c.end()
		if name == sendMessage {
			if err := c.awaitRoom(); err != nil {
				return err
			}
		}
		request := In(new(Request))
		if err := c.read(request); err != nil {
			return err
		}
		return handle(c, request, reply)
	}
	return grpc.StreamDesc{StreamName: name, Handler: func(_ any, stream grpc.ServerStream) error {
		reply := Out(new(Reply))
		reply.ProtoReflect().Set(statusField, protoreflect.ValueOfMessage(statusOf(answer(stream, reply)).ProtoReflect()))
		return stream.SendMsg(reply)
	}}
}

var errTimedOut = refusalf(wire.Code_PROXY_TIMEOUT, "no leader has answered in time, so the request may or may not take effect")

// start passes an operation to the leader of a Raft group. It is held through an election,
// since SDKs use up their attempts within milliseconds.
func start[A, R any](c *call, broker string, op *core.Operation[A, R], argument A, done func(R, error)) {
	request := op.New(core.Envelope{Signature: c.signature, Bytes: c.bytes, LeaderWait: max(time.Until(c.deadline), 1)}, argument)
	session, err := c.client.session(broker)
	if err != nil {
		done(request.Reply, err)
		return
	}
	session.Handle(request, func(err error) { done(request.Reply, err) })
	c.admitted()
}

type outcome[R any] struct {
	reply R
	err   error
}

// ask is [start], and waits for as long as the caller does.
func ask[A, R any](c *call, broker string, op *core.Operation[A, R], argument A) (reply R, _ error) {
	finished := make(chan outcome[R], 1)
	start(c, broker, op, argument, func(reply R, err error) { finished <- outcome[R]{reply, err} })
	timeout := time.NewTimer(time.Until(c.deadline) + replyMargin/2)
	defer timeout.Stop()
	select {
	case o := <-finished:
		return o.reply, o.err
	case <-timeout.C:
	case <-c.stream.Context().Done():
	}
	return reply, errTimedOut
}

// askAll asks each Raft group that is up. One success will do, as a client cannot use more detail.
func askAll[A any](c *call, op *core.Operation[A, core.None], argument A) error {
	brokers := slices.DeleteFunc(c.Brokers(), func(b transport.BrokerStatus) bool { return !b.Up || b.Waiting })
	outcomes := make(chan error, len(brokers))
	for _, b := range brokers {
		start(c, b.Name, op, argument, func(_ core.None, err error) { outcomes <- err })
	}
	err := forward.ErrNoLeader
	for i := 0; i < len(brokers) && err != nil; i++ {
		err = <-outcomes
	}
	return err
}
