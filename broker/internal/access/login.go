package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"sync"
	"time"

	"github.com/tminusmq/tminus/transport/remoting"
)

// catchUpTimeout is how long a caller waits for this node to hear of a new user or topic.
const catchUpTimeout = time.Second

// ErrBehind comes with a denial from a node that may not know all the users.
var ErrBehind = errors.New("this node could not catch up with a leader")

// AuthenticateRequest returns the user who signed a request. It may wait; see [throttle].
func (g *Guard) AuthenticateRequest(ctx context.Context, signature remoting.Signature) (*User, error) {
	if signature.User == "" {
		return nil, ErrUnsigned
	}
	return g.authenticate(ctx, func() *User { return g.signer(signature) })
}

// AuthenticateLogin is [Guard.AuthenticateRequest] for a caller who sends the secret itself.
func (g *Guard) AuthenticateLogin(ctx context.Context, c remoting.Credentials) (*User, error) {
	return g.authenticate(ctx, func() *User { return g.Login(c) })
}

// authenticate gives a right and a wrong secret the same error if ctx ends, since a
// caller can bring that about.
func (g *Guard) authenticate(ctx context.Context, identify func() *User) (*User, error) {
	user := identify()
	notBefore := time.Now().Add(g.throttle.delay(user))
	current := true
	if user == nil { // it may have been made a moment ago
		current = g.CatchUp(ctx) == nil
		user = identify()
	}
	switch err := waitUntil(ctx, notBefore); {
	case err != nil:
		return nil, err
	case user != nil:
		return user, nil
	case current:
		return nil, errStranger
	default:
		return nil, errors.Join(errStranger, ErrBehind)
	}
}

func (g *Guard) signer(signature remoting.Signature) *User {
	user := g.User(signature.User)
	if !signature.MadeWith(user.secret()) {
		return nil
	}
	return user
}

// Login returns the user who has these credentials, or nil. It is not throttled, so
// it is for credentials that have been accepted before.
func (g *Guard) Login(c remoting.Credentials) *User {
	user := g.User(c.User)
	given, want := sha256.Sum256([]byte(c.Secret)), sha256.Sum256([]byte(user.secret()))
	if subtle.ConstantTimeCompare(given[:], want[:]) == 0 {
		return nil
	}
	return user
}

// catchUps lets those who wait to catch up share one attempt. Each takes a
// connection to the leader, and any stranger can cause one.
type catchUps struct {
	mu    sync.Mutex // guards the fields below, and is held during an attempt
	began time.Time
	err   error
}

// CatchUp waits until this node has applied all that the leader had at the call.
func (g *Guard) CatchUp(ctx context.Context) error {
	asked, last := time.Now(), &g.catchUps
	last.mu.Lock()
	defer last.mu.Unlock()
	if !last.began.After(asked) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), catchUpTimeout)
		defer cancel()
		last.began = time.Now()
		last.err = g.config.CatchUp(ctx)
	}
	return last.err
}
