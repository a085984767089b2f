package broker

import (
	"context"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/tminusmq/tminus/broker/internal/access"
	"github.com/tminusmq/tminus/broker/internal/console"
	"github.com/tminusmq/tminus/transport"
)

// loginPatience is how long a login waits for this node to hear of a new user.
const loginPatience = time.Second

// login returns a request's credentials, or else answers it. They are zero if the
// broker is open. right may be nil.
func (s site) login(w http.ResponseWriter, r *http.Request, right func(*access.User) error) (_ transport.Credentials, ok bool) {
	if s.guard.Open() {
		return transport.Credentials{}, true
	}
	name, secret, given := r.BasicAuth()
	credentials := transport.Credentials{User: name, Secret: transport.Secret(secret)}
	user := s.guard.Login(credentials)
	if user == nil && given {
		ctx, cancel := context.WithTimeout(r.Context(), loginPatience)
		defer cancel()
		_ = s.node.CatchUp(ctx) // without a leader, what this node knows must do
		if user = s.guard.Login(credentials); user == nil {
			s.logger.Warn("refused a login", zap.String("from", r.RemoteAddr))
		}
	}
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

// requiring guards a page that this node makes by itself.
func (s site) requiring(right func(*access.User) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, ok := s.login(w, r, right); ok {
			next.ServeHTTP(w, r)
		}
	})
}
