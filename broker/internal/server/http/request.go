package http

import (
	"context"
	"net/http"
	"net/netip"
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
}

// query serves a route that changes nothing.
func query[Reply any](s *Server, answer func(*request) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
		defer cancel()
		// The pages stay useful while a Raft group is down, and scripts can tell.
		ctx = fanout.AllowPartial(ctx, func(broker string) {
			if !slices.Contains(w.Header().Values(missingHeader), broker) {
				w.Header().Add(missingHeader, broker)
			}
		})
		address, _ := netip.ParseAddrPort(r.RemoteAddr) // the listener is TCP
		caller := s.Forwarder.NewCaller(ctx, forward.CallerConfig{
			Address: address, Envelope: core.Envelope{Signature: signatureOf(r)}, Cluster: s.Node.Info,
		})
		if reply, err := answer(&request{r.WithContext(ctx), s, caller}); err != nil {
			fail(w, err)
		} else {
			respond(w, http.StatusOK, reply)
		}
	}
}

// action serves a route that changes something, as its JSON body says.
func action[Body, Reply any](s *Server, act func(*request, Body) (Reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := decode[Body](w, r)
		if err == nil {
			err = s.awaitLeader(r.Context())
		}
		if err != nil {
			fail(w, err)
			return
		}
		query(s, func(r *request) (Reply, error) { return act(r, body) })(w, r)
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
