package leaseload

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	wire "github.com/tminusmq/tminus/transport/grpcwire"
)

const (
	callTimeout = 3 * time.Second // that of an SDK's call
	// callsPerNode is how long a session stays, on average, with a node that answers.
	callsPerNode = 100
	// retryPause keeps a client from spinning while the nodes are down.
	retryPause = 50 * time.Millisecond
)

// session makes single requests, one at a time, and wanders among its nodes.
type session struct {
	clientID string
	addrs    []string
	random   *rand.Rand
	conn     *grpc.ClientConn // nil between nodes
}

// result is what a reply, or the lack of one, says about a request.
type result struct {
	outcome history.Outcome
	stale   bool // it was refused for its receipt
	cause   string
}

func resultOf(status *wire.Status, err error) result {
	if err != nil {
		return result{outcome: history.Unknown, cause: err.Error()}
	}
	switch code := status.GetCode(); code {
	case wire.Code_OK, wire.Code_MESSAGE_NOT_FOUND:
		return result{outcome: history.Done}
	case wire.Code_PROXY_TIMEOUT, wire.Code_INTERNAL_SERVER_ERROR, wire.Code_CODE_UNSPECIFIED:
		return result{outcome: history.Unknown, cause: status.String()}
	default:
		return result{outcome: history.Refused, stale: code == wire.Code_INVALID_RECEIPT_HANDLE, cause: status.String()}
	}
}

// isFinal reports whether a repeat would change nothing.
func (r result) isFinal() bool { return r.outcome == history.Done || r.stale }

// rpc makes one request, and returns the status in its reply.
type rpc func(context.Context, wire.MessagingServiceClient) (*wire.Status, error)

func (s *session) call(ctx context.Context, request rpc) result {
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, "x-mq-client-id", s.clientID), callTimeout)
	defer cancel()
	if err := s.connect(ctx); err != nil {
		s.close()
		return result{outcome: history.Refused, cause: err.Error()}
	}
	r := resultOf(request(ctx, wire.NewMessagingServiceClient(s.conn)))
	if !r.isFinal() || s.random.IntN(callsPerNode) == 0 {
		s.close()
	}
	return r
}

// connect waits for the connection. A call would not say whether it failed before it was sent.
func (s *session) connect(ctx context.Context) (err error) {
	if s.conn == nil {
		target := "passthrough:///" + s.addrs[s.random.IntN(len(s.addrs))]
		s.conn, err = grpc.NewClient(target, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
		if err != nil {
			return err
		}
	}
	for state := s.conn.GetState(); state != connectivity.Ready; state = s.conn.GetState() {
		s.conn.Connect()
		if state == connectivity.TransientFailure || !s.conn.WaitForStateChange(ctx, state) {
			return errors.New("the node takes no connection")
		}
	}
	return nil
}

// receive hands over nothing of a reply that was cut short, like the SDKs.
func (s *session) receive(ctx context.Context, request *wire.ReceiveMessageRequest) ([]*wire.Message, result) {
	var messages []*wire.Message
	r := s.call(ctx, func(ctx context.Context, service wire.MessagingServiceClient) (status *wire.Status, _ error) {
		stream, err := service.ReceiveMessage(ctx, request)
		if err != nil {
			return nil, err
		}
		for {
			frame, err := stream.Recv()
			switch {
			case errors.Is(err, io.EOF):
				return status, nil
			case err != nil:
				return nil, err
			case frame.GetMessage() != nil:
				messages = append(messages, frame.GetMessage())
			default:
				status = frame.GetStatus()
			}
		}
	})
	if r.outcome != history.Done {
		return nil, r
	}
	return messages, r
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Close() // it fails only if it is closed already
		s.conn = nil
	}
}
