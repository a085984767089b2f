package broker

import (
	"context"
	"net/http"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/console"
	"github.com/tminusmq/tminus/transport"
	"github.com/tminusmq/tminus/transport/remoting"
)

// loginKey is where a request's context has the credentials that were accepted for it.
type loginKey struct{}

// login returns a request's credentials, or else answers it. They are zero if the
// broker is open. right may be nil.
func (s site) login(w http.ResponseWriter, r *http.Request, right func(*auth.User) error) (_ remoting.Credentials, ok bool) {
	open, err := s.guard.AwaitOpen(r.Context())
	if err != nil {
		console.Busy(w, err)
		return remoting.Credentials{}, false
	}
	if open {
		return remoting.Credentials{}, true
	}
	credentials, user := s.authenticate(r)
	if user == nil {
		console.AskForLogin(w)
		return credentials, false
	}
	if right != nil {
		if err := right(user); err != nil {
			console.Forbid(w, err)
			return credentials, false
		}
	}
	return credentials, true
}

// authenticate throttles each request, not each connection: a balancer may pass a
// stranger's requests over the connection that it opened for a user.
func (s site) authenticate(r *http.Request) (remoting.Credentials, *auth.User) {
	if accepted, ok := r.Context().Value(loginKey{}).(remoting.Credentials); ok {
		user, _ := s.guard.Verify(auth.Login(accepted.User, accepted.Secret))
		return accepted, user
	}
	name, secret, given := r.BasicAuth()
	if !given {
		return remoting.Credentials{}, nil
	}
	credentials := remoting.Credentials{User: name, Secret: transport.Secret(secret)}
	user, err := s.guard.Authenticate(r.Context(), auth.Login(name, credentials.Secret))
	if transport.IsDenial(err) {
		s.logger.Warn("refused a login", zap.String("from", r.RemoteAddr))
	}
	return credentials, user
}

// requiring lets through those who have a right or, if that is nil, any user.
func (s site) requiring(right func(*auth.User) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if credentials, ok := s.login(w, r, right); ok {
			keepConnection(r)
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), loginKey{}, credentials)))
		}
	})
}
