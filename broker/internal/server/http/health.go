package http

import (
	"fmt"
	"net/http"
)

// health succeeds without a quorum too, since restarting this node would not
// bring one back. A node that a restart would fix exits by itself.
func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	if s.Node.Ready() {
		say(w, http.StatusOK, "running")
	} else {
		say(w, http.StatusOK, "running, but no leader is serving")
	}
}

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	switch {
	case !s.Node.Ready():
		say(w, http.StatusServiceUnavailable, "no leader is serving")
	case s.Node.Draining():
		say(w, http.StatusServiceUnavailable, "draining")
	case !s.Node.CaughtUp():
		say(w, http.StatusServiceUnavailable, "catching up")
	default:
		say(w, http.StatusOK, "ready")
	}
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text) // if the caller has gone, nobody is left to tell
}
