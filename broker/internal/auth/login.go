package auth

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tminusmq/tminus/internal/ctxtime"
	"github.com/tminusmq/tminus/transport"
)

// catchUpTimeout is how long a caller waits for this node to hear of a new user or topic.
const catchUpTimeout = time.Second

// ErrBehind comes with a denial from a node that may not know all the users.
var ErrBehind = errors.New("this node could not catch up with a leader")

// Login returns a signature for a caller who has sent the secret itself.
func Login(user string, secret transport.Secret) transport.Signature {
	signature := transport.Signature{User: user}
	signature.MAC = signature.Digest(secret)
	return signature
}

// Authenticate is [Guard.Verify] for a caller who may be guessing. It may wait; see [throttle].
// If ctx ends, a right and a wrong secret get the same error, since a caller can bring that about.
func (g *Guard) Authenticate(ctx context.Context, signature transport.Signature) (*User, error) {
	if signature.User == "" {
		return nil, ErrUnsigned
	}
	return g.authenticate(ctx, func() *User {
		user, _ := g.Verify(signature)
		return user
	})
}

// authenticate throttles verify, which returns nil for a caller who is not known.
func (g *Guard) authenticate(ctx context.Context, verify func() *User) (*User, error) {
	user := verify()
	notBefore := time.Now().Add(g.throttle.delay(user))
	current := true
	if user == nil { // it may have been made a moment ago
		current = g.CatchUp(ctx) == nil
		user = verify()
	}
	switch {
	case !ctxtime.Sleep(ctx, time.Until(notBefore)):
		return nil, ctx.Err()
	case user != nil:
		return user, nil
	case current:
		return nil, errStranger
	default:
		return nil, errors.Join(errStranger, ErrBehind)
	}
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
