package http

import (
	"context"
	"net/http"
	"time"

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
		askForLogin(w, r)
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
	user, err := s.identify(r)
	if transport.IsDenial(err) {
		s.Logger.Warn("refused a login", zap.String("from", r.RemoteAddr))
	}
	if user == nil {
		return transport.Signature{}, nil
	}
	return auth.Login(user.Name, user.Secret), user
}

// identify returns neither a user nor an error for a request that claims to be nobody.
func (s *Server) identify(r *http.Request) (*auth.User, error) {
	// A browser that was once asked for a secret, as by /metrics, adds it to the
	// console's requests by itself. Its user could then never log out.
	if name, secret, given := r.BasicAuth(); given && (!isFromConsole(r) || r.URL.Path == loginPath) {
		return s.Guard.Authenticate(r.Context(), auth.Login(name, transport.Secret(secret)))
	}
	// A token must not buy a newer one, or it would never expire.
	if cookie, err := r.Cookie(cookieName); err == nil && r.URL.Path != loginPath {
		return s.Guard.AuthenticateToken(r.Context(), cookie.Value, time.Now())
	}
	return nil, nil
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
