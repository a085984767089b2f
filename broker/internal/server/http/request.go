package http

import (
	"context"
	"net/http"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/tminusmq/tminus/broker/internal/core"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/internal/fanout"
	"github.com/tminusmq/tminus/transport"
)

const (
	// callTimeout rides out an election, and then says that there is no leader.
	callTimeout = 8 * time.Second

	// How long, and how often, a change looks for a leader before it is attempted.
	leaderTimeout  = 4 * time.Second
	leaderInterval = 100 * time.Millisecond

	// missingHeader names each broker that is down, and that a reply leaves out.
	missingHeader = "Tminus-Missing-Broker"
)

// request is one to the API, on its way to a reply. It has a method for each route.
type request struct {
	*http.Request
	server *Server
	caller *forward.Caller

	replyHeader http.Header
}

// endpoint is a route's handler, with the types that openapi.yaml must describe.
type endpoint struct {
	http.HandlerFunc
	body, reply reflect.Type // body is nil for a query
	parameters  []string     // that its URL's query may have
}

// limits bound one request.
type limits struct {
	bodyBytes int64
	timeout   time.Duration
}

var (
	usualLimits   = limits{maxRequestBytes, callTimeout}
	sendLimits    = limits{maxSendBytes, callTimeout}
	receiveLimits = limits{maxRequestBytes, longestWait + callTimeout}
)

// query serves a route that has no body, and changes nothing in the cluster.
func query[Reply any](s *Server, answer func(*request) (Reply, error), parameters ...string) endpoint {
	serve := func(w http.ResponseWriter, r *http.Request) { run(s, w, r, callTimeout, answer) }
	return endpoint{serve, nil, reflect.TypeFor[Reply](), parameters}
}

// action serves a route that changes something, as its JSON body says.
func action[Body, Reply any](s *Server, act func(*request, Body) (Reply, error)) endpoint {
	return actionWithin(s, usualLimits, act)
}

func actionWithin[Body, Reply any](s *Server, l limits, act func(*request, Body) (Reply, error)) endpoint {
	serve := func(w http.ResponseWriter, r *http.Request) {
		size := l.bodyBytes // unless the request says how large it is
		if r.ContentLength >= 0 {
			size = min(size, r.ContentLength)
		}
		if !s.arrivingBytes.TryAcquire(size) {
			busy(w, forward.ErrBusy)
			return
		}
		defer s.arrivingBytes.Release(size)
		body, err := decode[Body](w, r, l.bodyBytes)
		if err == nil {
			err = s.awaitLeader(r.Context())
		}
		if err != nil {
			fail(w, err)
			return
		}
		run(s, w, r, l.timeout, func(r *request) (Reply, error) { return act(r, body) })
	}
	return endpoint{serve, reflect.TypeFor[Body](), reflect.TypeFor[Reply](), nil}
}

func run[Reply any](s *Server, w http.ResponseWriter, r *http.Request, timeout time.Duration, answer func(*request) (Reply, error)) {
	request, cancel := s.newRequest(w, r, timeout)
	defer cancel()
	if reply, err := answer(request); err != nil {
		fail(w, err)
	} else {
		respond(w, http.StatusOK, reply)
	}
}

func (s *Server) newRequest(w http.ResponseWriter, r *http.Request, timeout time.Duration) (*request, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	begun := &request{server: s, replyHeader: w.Header()}
	// The pages stay useful while a Raft group is down, and scripts can tell.
	ctx = fanout.AllowPartial(ctx, begun.noteMissing)
	address, _ := netip.ParseAddrPort(r.RemoteAddr) // the listener is TCP
	begun.Request = r.WithContext(ctx)
	begun.caller = s.Forwarder.NewCaller(ctx, forward.CallerConfig{Address: address, Envelope: core.Envelope{Signature: signatureOf(r)}, Cluster: s.Node.Info})
	return begun, cancel
}

func (r *request) noteMissing(broker string) {
	if !slices.Contains(r.replyHeader.Values(missingHeader), broker) {
		r.replyHeader.Add(missingHeader, broker)
	}
}

// awaitLeader lets a change be refused outright when there is no quorum. A leader
// that has just lost its quorum would take it, and leave its outcome unknown.
func (s *Server) awaitLeader(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	for !s.Node.Ready() && !s.anotherBrokerIsUp() {
		if !ctxtime.Sleep(ctx, leaderInterval) {
			return refusal(http.StatusServiceUnavailable, codeUnavailable,
				"no leader is serving; a majority of the nodes must be running and in touch")
		}
	}
	return nil
}

func (s *Server) anotherBrokerIsUp() bool {
	return slices.ContainsFunc(s.Node.Brokers(), func(b transport.BrokerStatus) bool { return b.Up && b.Name != s.BrokerName })
}
