package http

import (
	"context"
	"net/http"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/transport"
)

// loginKey is where a request's context has the signature that was accepted for it.
type loginKey struct{}

// signatureOf returns zero before the login, and if the broker is open.
func signatureOf(r *http.Request) transport.Signature {
	signature, _ := r.Context().Value(loginKey{}).(transport.Signature)
	return signature
}

// login returns a request's signature, or else answers it. That is zero if the
// broker is open. right may be nil.
func (s *Server) login(w http.ResponseWriter, r *http.Request, right func(*auth.User) error) (_ transport.Signature, ok bool) {
	open, err := s.Guard.AwaitOpen(r.Context())
	if err != nil {
		busy(w, err)
		return transport.Signature{}, false
	}
	if open {
		return transport.Signature{}, true
	}
	signature, user := s.authenticate(r)
	if user == nil {
		askForLogin(w)
		return signature, false
	}
	if right != nil {
		if err := right(user); err != nil {
			forbid(w, err)
			return signature, false
		}
	}
	return signature, true
}

// authenticate throttles each request, not each connection: a balancer may pass a
// stranger's requests over the connection that it opened for a user.
func (s *Server) authenticate(r *http.Request) (transport.Signature, *auth.User) {
	if accepted := signatureOf(r); accepted.User != "" {
		user, _ := s.Guard.Verify(accepted)
		return accepted, user
	}
	name, secret, given := r.BasicAuth()
	if !given {
		return transport.Signature{}, nil
	}
	signature := auth.Login(name, transport.Secret(secret))
	user, err := s.Guard.Authenticate(r.Context(), signature)
	if transport.IsDenial(err) {
		s.Logger.Warn("refused a login", zap.String("from", r.RemoteAddr))
	}
	return signature, user
}

// requiring lets through those who have a right or, if that is nil, any user.
func (s *Server) requiring(right func(*auth.User) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signature, ok := s.login(w, r, right); ok {
			keepConnection(r)
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), loginKey{}, signature)))
		}
	})
}
