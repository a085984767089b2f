// Package client sends and receives messages through tminus, or RocketMQ.
//
// One [Client] produces, consumes and administers. It finds the leader by
// itself and follows a failover:
//
//	c, err := client.New([]string{"127.0.0.1:9876"})
//	...
//	defer c.Close()
//
//	receipt, err := c.Send(ctx, "orders", body, client.After(30*time.Minute))
//
//	err = c.Consume(ctx, "orders", "billing", func(ctx context.Context, m *client.Message) error {
//		return charge(ctx, m.Body) // nil accepts; an error brings the message back later
//	})
//
// Until it is due, a delayed message can be listed, cancelled, moved or replaced:
//
//	_, err = c.Cancel(ctx, "orders", client.ByID(receipt.ID))
//	if errors.Is(err, client.ErrTooLate) {
//		// It has been delivered. Had err been nil, it never would be.
//	}
//
// # Three outcomes
//
// A call is done, refused or unknown. Every error from a Client's method
// matches exactly one of [ErrRefused] and [ErrUnknown], and most also match a
// cause such as [ErrInvalid]. A broker's own reply is available through
// [errors.As], as a [transport.ReplyError].
//
// # Time limits
//
// A call retries what a retry can fix until its context ends. With no
// deadline it gives up after 30 seconds, and in any case after 5 minutes.
// [Client.Consume] alone goes on until it is stopped.
package client

import (
	"context"
	"log/slog"
	"net"
	"strconv"
	"sync"

	"github.com/tminusmq/tminus/client/internal/link"
	"github.com/tminusmq/tminus/client/internal/produce"
	"github.com/tminusmq/tminus/internal/outcome"
	"github.com/tminusmq/tminus/transport/remoting"
)

// Client is a connection to a cluster. It is safe for concurrent use, and one
// is enough for a process.
type Client struct {
	logger   *slog.Logger
	dialer   remoting.Dialer
	network  *link.Network
	session  *link.Session // for all but consumers, which have their own
	producer *produce.Producer

	calls     sync.WaitGroup
	consumers sync.WaitGroup

	mu      sync.Mutex                    // guards the fields below, and adding to the wait groups
	groups  map[string]context.CancelFunc // stops the running consumer of each group
	closing bool                          // consumers are refused
	closed  bool                          // all calls are
}

// Option configures a [Client].
type Option interface{ applyToClient(*Client) }

type clientOption func(*Client)

func (o clientOption) applyToClient(c *Client) { o(c) }

// WithLogger sets where consumers report what no call can return: a broker that
// stays away, or a message that was given up on. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return clientOption(func(c *Client) { c.logger = logger })
}

// New returns a client of the cluster that has the given name servers, each as
// HOST:PORT. Every tminus node is one; the client learns of the rest from any
// of them. New connects to nothing, so the cluster may start later.
func New(servers []string, options ...Option) (*Client, error) {
	if len(servers) == 0 {
		return nil, outcome.Refuse(ErrInvalid, "no server is named; give at least one HOST:PORT")
	}
	for _, server := range servers {
		_, port, err := net.SplitHostPort(server)
		if number, _ := strconv.ParseUint(port, 10, 64); err != nil || number < 1 || number > 0xFFFF {
			return nil, outcome.Refuse(ErrInvalid, "the server %q is not one HOST:PORT, such as 127.0.0.1:9876", server)
		}
	}
	c := &Client{groups: map[string]context.CancelFunc{}}
	for _, option := range options {
		option.applyToClient(c)
	}
	if given := c.dialer.Credentials; (given.User == "") != (given.Secret == "") {
		return nil, outcome.Refuse(ErrInvalid, "credentials need both a user and a secret")
	}
	if c.logger == nil {
		c.logger = slog.Default()
	}
	c.network = link.NewNetwork(servers, c.dialer)
	c.session = c.network.NewSession(link.Events{})
	c.producer = produce.New(c.session)
	return c, nil
}

// Close stops the consumers, which finish their running handlers and commit.
// It then waits for every call that is under way, asynchronous sends included,
// and closes the connections. Later calls fail with [ErrClosed].
//
// A handler must not call Close, which would wait for that handler. It can
// cancel the context that was given to [Client.Consume].
func (c *Client) Close() {
	c.mu.Lock()
	c.closing = true
	for _, stop := range c.groups {
		stop()
	}
	c.mu.Unlock()
	c.consumers.Wait() // their handlers may still send

	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.calls.Wait()
	c.network.Close()
}

// enter counts a call for Close to wait for. The caller then owes c.calls.Done.
func (c *Client) enter() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errClosed
	}
	c.calls.Add(1)
	return nil
}

// retry carries out one call that is safe to repeat, and names it in its error.
func (c *Client) retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	err := c.enter()
	if err == nil {
		defer c.calls.Done()
		err = outcome.Retry(ctx, attempt)
	}
	return describe(what, err)
}
