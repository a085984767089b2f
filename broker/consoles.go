package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tminusmq/tminus/broker/internal/auth"
	"github.com/tminusmq/tminus/broker/internal/console"
	"github.com/tminusmq/tminus/client"
	"github.com/tminusmq/tminus/internal/filelimit"
	"github.com/tminusmq/tminus/transport/remoting"
)

const (
	// consoleWaitTimeout is how long a request waits for another user's console to become idle.
	consoleWaitTimeout = 4 * time.Second

	// connectionsPerAddress is what a client opens: one for routes and status, and one for the rest.
	connectionsPerAddress = 2
)

var errConsolesInUse = errors.New("all consoles are in use")

// consoles gives each user a console whose client signs as that user. So the leader
// judges each call by the same rules as any other, and the console needs none.
// It keeps only as many as its share of the limit on open files has room for.
type consoles struct {
	site
	files filelimit.Shares

	mu       sync.Mutex     // guards the fields below, and each console's requests
	open     []*userConsole // the least recently used first
	released chan struct{}  // closed and replaced when a request ends
}

type userConsole struct {
	http.Handler
	client   *client.Client
	identity consoleIdentity
	requests int // under way
}

// consoleIdentity is what a console's client was made with, and cannot change.
type consoleIdentity struct {
	credentials remoting.Credentials
	trusted     *x509.CertPool // nil without TLS
}

func newConsoles(s site, files filelimit.Shares) *consoles {
	return &consoles{site: s, files: files, released: make(chan struct{})}
}

func (c *consoles) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	credentials, ok := c.login(w, r, nil)
	if !ok {
		return
	}
	identity := consoleIdentity{credentials: credentials}
	if c.keys.public != nil {
		identity.trusted = c.keys.public.Trusted()
	}
	own, err := c.acquire(r.Context(), identity)
	switch {
	case errors.Is(err, errConsolesInUse):
		console.Busy(w, c.files.Exhausted(c.capacity(), "consoles in use by other users"))
	case err != nil:
		say(w, http.StatusInternalServerError, err.Error())
	default:
		defer c.release(own)
		own.ServeHTTP(w, r)
	}
}

// capacity allows for each console's client to connect to every node of the cluster.
func (c *consoles) capacity() int {
	replica := c.node.Replica()
	addresses := len(c.servers) + len(replica.Members())
	for _, neighbour := range replica.State().View().BrokerState().Neighbours {
		if !neighbour.Removed {
			addresses += len(neighbour.Peers)
		}
	}
	return max(c.files.Console/(connectionsPerAddress*addresses), 1)
}

// acquire returns a console, which the caller must release.
func (c *consoles) acquire(ctx context.Context, identity consoleIdentity) (*userConsole, error) {
	ctx, cancel := context.WithTimeout(ctx, consoleWaitTimeout)
	defer cancel()
	for {
		c.mu.Lock()
		own, err := c.take(identity)
		released := c.released
		c.mu.Unlock()
		if !errors.Is(err, errConsolesInUse) {
			return own, err
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, err
		}
	}
}

// take is one attempt of acquire. The caller holds c.mu.
func (c *consoles) take(identity consoleIdentity) (own *userConsole, err error) {
	if i := slices.IndexFunc(c.open, func(u *userConsole) bool { return u.identity == identity }); i >= 0 {
		own = c.open[i]
		c.open = slices.Delete(c.open, i, i+1)
	} else if !c.makeRoom(identity.trusted) {
		return nil, errConsolesInUse
	} else if own, err = c.connect(identity); err != nil {
		return nil, err
	}
	own.requests++
	c.open = append(c.open, own)
	return own, nil
}

// makeRoom closes idle consoles: those whose secret or certificates are out of date,
// and then the least recently used. It reports whether another fits.
func (c *consoles) makeRoom(trusted *x509.CertPool) bool {
	c.closeIdle(func(u *userConsole) bool {
		_, err := c.guard.Verify(auth.Login(u.identity.credentials.User, u.identity.credentials.Secret))
		return u.identity.trusted != trusted || err != nil
	})
	surplus := len(c.open) + 1 - c.capacity()
	c.closeIdle(func(*userConsole) bool {
		surplus--
		return surplus >= 0
	})
	return surplus <= 0
}

// closeIdle closes each console that has no request under way, and that chosen accepts.
func (c *consoles) closeIdle(chosen func(*userConsole) bool) {
	c.open = slices.DeleteFunc(c.open, func(u *userConsole) bool {
		if u.requests > 0 || !chosen(u) {
			return false
		}
		u.client.Close() // it has no call to wait for
		return true
	})
}

func (c *consoles) connect(identity consoleIdentity) (*userConsole, error) {
	var secure *tls.Config
	if identity.trusted != nil {
		secure = &tls.Config{RootCAs: identity.trusted}
	}
	user, secret := identity.credentials.User, string(identity.credentials.Secret)
	own, err := client.New(c.servers, client.WithCredentials(user, secret), client.WithTLS(secure))
	if err != nil {
		return nil, err
	}
	return &userConsole{Handler: console.New(own), client: own, identity: identity}, nil
}

func (c *consoles) release(own *userConsole) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own.requests--
	close(c.released)
	c.released = make(chan struct{})
}

func (c *consoles) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, u := range c.open {
		u.client.Close()
	}
}
