package workload

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tminusmq/tminus/jepsen/internal/history"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	callTimeout = 3 * time.Second // that of a stock client's send
	// callsPerNode is how long a session stays, on average, with a node that answers.
	callsPerNode = 100
)

// session makes single requests, one at a time, and wanders among its nodes.
type session struct {
	addrs  []string
	random *rand.Rand
	conn   *remoting.Conn // nil between nodes

	// serve, if set, takes the broker's own requests. It must not block.
	serve func(*remoting.Frame)
}

func (p *process) newSession() *session {
	return &session{addrs: p.cluster.Addrs(), random: rand.New(rand.NewPCG(p.random.Uint64(), 0))}
}

// call returns the reply, if there is one, and what it says about the request.
func (s *session) call(ctx context.Context, request *remoting.Frame) (*remoting.Frame, history.Outcome) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if s.conn == nil {
		conn, err := remoting.Dial(ctx, s.addrs[s.random.IntN(len(s.addrs))], s.serve)
		if err != nil {
			return nil, history.Refused
		}
		s.conn = conn
	}
	reply, err := s.conn.Call(ctx, request)
	if err != nil || reply.Code == transport.ReplyUnavailable || s.random.IntN(callsPerNode) == 0 {
		s.close()
	}
	switch {
	case errors.Is(err, transport.ErrNotSent):
		return nil, history.Refused
	case err != nil, reply.Code == transport.ReplyOutcomeUnknown:
		return reply, history.Unknown
	case reply.Code == transport.ReplySuccess:
		return reply, history.Done
	default:
		return reply, history.Refused
	}
}

func (s *session) close() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
