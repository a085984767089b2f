package remoting

import (
	"errors"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/forward"
	"github.com/tminusmq/tminus/transport"
	wire "github.com/tminusmq/tminus/transport/remoting"
)

// authenticate keeps a stranger's requests from the leader, and slows down guesses.
// Each request's signature is checked where it is carried out, with the rights.
func (r *request) authenticate() error {
	open, err := r.Guard.AwaitOpen(r.client.Context())
	switch {
	case err != nil:
		return transport.Errorf(transport.ReplyUnavailable, "%v, so nothing was done", err)
	case open:
		r.admit()
		return nil
	case r.frame.Code == wire.RequestRoute:
		return nil // the stock Go client spoils the signature when it turns to a second name server
	case r.user.SameLogin(r.Guard.User(r.signature.User)):
		return nil // that secret needs no guessing
	}

	user, err := r.Guard.Authenticate(r.client.Context(), r.signature)
	switch {
	case err == nil:
		r.user = user
		r.admit()
	case errors.Is(err, auth.ErrBehind) && leaderHandlers[r.frame.Code] != nil:
		if r.Ready() {
			return nil // a node that is being filled serves users that it has yet to hear of
		}
		return forward.ErrNoLeader
	case !transport.IsDenial(err):
		return forward.ErrStopping // or the connection was evicted, and gets no reply
	}
	return err
}

func (c *connection) admit() {
	if !c.admitted {
		c.admitted = true
		c.client.Keep()
		c.conn.LimitIntake(c.intake()) // between two frames, on the goroutine that reads them
	}
}
